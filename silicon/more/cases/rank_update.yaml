binary: ../kernels/numerics.sm_90.cubin
kernel: rank_update
grid: [16, 16, 1]
block: [256, 1, 1]
buffers:
  a: {dtype: float64, shape: [80, 1024], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6039}}
  b: {dtype: float64, shape: [80, 1024], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6040}}
  c: {dtype: float64, shape: [1024, 1024], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6041}}
args: [{buffer: a}, {buffer: b}, {buffer: c}, {int32: 1024}, {int32: 80}]
