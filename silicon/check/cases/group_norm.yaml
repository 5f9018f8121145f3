binary: ../kernels/layers.sm_90.cubin
kernel: group_norm
grid: [512, 1, 1]
block: [512, 1, 1]
buffers:
  x: {dtype: float16, shape: [512, 10240], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7016}}
  y: {dtype: float16, shape: [512, 10240], init: {kind: zeros}}
args: [{buffer: x}, {buffer: y}, {int32: 5120}]
