binary: ../kernels/columns.sm_90.cubin
kernel: mask_range
grid: [2112, 1, 1]
block: [256, 1, 1]
buffers:
  values: {dtype: float64, shape: [3145728], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7057}}
  mask: {dtype: uint32, shape: [98304], init: {kind: zeros}}
args: [{buffer: values}, {buffer: mask}, {float64: -0.25}, {float64: 0.5}, {int32: 3145728}]
