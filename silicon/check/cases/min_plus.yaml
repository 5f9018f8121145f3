binary: ../kernels/simulations.sm_90.cubin
kernel: min_plus
grid: [16, 16, 1]
block: [256, 1, 1]
buffers:
  a: {dtype: int32, shape: [1024, 64], init: {kind: integers, low: 0, high: 1000, seed: 7049}}
  b: {dtype: int32, shape: [64, 1024], init: {kind: integers, low: 0, high: 1000, seed: 7050}}
  c: {dtype: int32, shape: [1024, 1024], init: {kind: zeros}}
args: [{buffer: a}, {buffer: b}, {buffer: c}, {int32: 1024}, {int32: 64}]
