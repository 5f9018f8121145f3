binary: ../kernels/training.sm_90.cubin
kernel: append_pages
grid: [3072, 1, 1]
block: [256, 1, 1]
buffers:
  tokens: {dtype: float16, shape: [3072, 2048], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6021}}
  slots: {dtype: int32, shape: [4096], init: {kind: permutation, seed: 6022}}
  cache: {dtype: float16, shape: [4096, 2048], init: {kind: zeros}}
args: [{buffer: tokens}, {buffer: slots}, {buffer: cache}]
