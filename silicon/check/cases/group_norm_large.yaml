binary: ../kernels/layers.sm_90.cubin
kernel: group_norm
grid: [4096, 1, 1]
block: [512, 1, 1]
buffers:
  x: {dtype: float16, shape: [4096, 32768], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7017}}
  y: {dtype: float16, shape: [4096, 32768], init: {kind: zeros}}
args: [{buffer: x}, {buffer: y}, {int32: 16384}]
tags: [large]
