binary: ../kernels/training.sm_90.cubin
kernel: wmma_shared
grid: [32, 32, 1]
block: [256, 1, 1]
buffers:
  a: {dtype: float16, shape: [4096, 2560], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6027}}
  b: {dtype: float16, shape: [2560, 4096], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6028}}
  c: {dtype: float32, shape: [4096, 4096], init: {kind: zeros}}
args: [{buffer: a}, {buffer: b}, {buffer: c}, {int32: 4096}, {int32: 2560}]
tags: [large]
