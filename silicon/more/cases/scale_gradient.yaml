binary: ../kernels/training.sm_90.cubin
kernel: scale_gradient
grid: [8, 96, 1]
block: [256, 1, 1]
buffers:
  x: {dtype: float16, shape: [1536, 4096], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6012}}
  dy: {dtype: float16, shape: [1536, 4096], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6013}}
  sums: {dtype: float32, shape: [4096], init: {kind: zeros}}
args: [{buffer: x}, {buffer: dy}, {buffer: sums}, {int32: 2048}, {int32: 16}]
