binary: ../kernels/layers.sm_90.cubin
kernel: log_sum_exp
grid: [1024, 1, 1]
block: [128, 1, 1]
buffers:
  x: {dtype: float32, shape: [4096, 1000], init: {kind: uniform, low: -4.0, high: 4.0, seed: 7027}}
  out: {dtype: float32, shape: [4096], init: {kind: zeros}}
args: [{buffer: x}, {buffer: out}, {int32: 1000}]
