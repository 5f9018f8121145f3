binary: ../kernels/training.sm_90.cubin
kernel: wmma_shared
grid: [16, 16, 1]
block: [256, 1, 1]
buffers:
  a: {dtype: float16, shape: [2048, 384], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6025}}
  b: {dtype: float16, shape: [384, 2048], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6026}}
  c: {dtype: float32, shape: [2048, 2048], init: {kind: zeros}}
args: [{buffer: a}, {buffer: b}, {buffer: c}, {int32: 2048}, {int32: 384}]
