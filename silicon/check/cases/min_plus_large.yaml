binary: ../kernels/simulations.sm_90.cubin
kernel: min_plus
grid: [32, 32, 1]
block: [256, 1, 1]
buffers:
  a: {dtype: int32, shape: [2048, 1024], init: {kind: integers, low: 0, high: 1000, seed: 7051}}
  b: {dtype: int32, shape: [1024, 2048], init: {kind: integers, low: 0, high: 1000, seed: 7052}}
  c: {dtype: int32, shape: [2048, 2048], init: {kind: zeros}}
args: [{buffer: a}, {buffer: b}, {buffer: c}, {int32: 2048}, {int32: 1024}]
tags: [large]
