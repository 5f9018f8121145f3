# RMS normalisation of 2,048 rows of 4,096 halves.
binary: ../kernels/rms_norm.sm_90.cubin
kernel: rms_norm
grid: [2048, 1, 1]
block: [256, 1, 1]
shared_bytes: 0
buffers:
  x: {dtype: float16, shape: [2048, 4096], init: {kind: uniform, low: -1.0, high: 1.0, seed: 120}}
  gain: {dtype: float16, shape: [4096], init: {kind: uniform, low: 0.5, high: 1.5, seed: 121}}
  y: {dtype: float16, shape: [2048, 4096], init: {kind: zeros}}
args:
  - {buffer: x}
  - {buffer: gain}
  - {buffer: y}
tags: [normalization, fp16, barrier]
