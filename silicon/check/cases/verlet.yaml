binary: ../kernels/simulations.sm_90.cubin
kernel: verlet
grid: [2560, 1, 1]
block: [256, 1, 1]
buffers:
  now: {dtype: float32, shape: [655360, 3], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7032}}
  before: {dtype: float32, shape: [655360, 3], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7033}}
  forces: {dtype: float32, shape: [655360, 3], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7034}}
args: [{buffer: now}, {buffer: before}, {buffer: forces}, {float32: 0.01}]
