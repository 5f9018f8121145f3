binary: ../kernels/numerics.sm_90.cubin
kernel: rank_update
grid: [40, 40, 1]
block: [256, 1, 1]
buffers:
  a: {dtype: float64, shape: [512, 2560], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6042}}
  b: {dtype: float64, shape: [512, 2560], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6043}}
  c: {dtype: float64, shape: [2560, 2560], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6044}}
args: [{buffer: a}, {buffer: b}, {buffer: c}, {int32: 2560}, {int32: 512}]
tags: [large]
