binary: ../kernels/layers.sm_90.cubin
kernel: momentum_step
grid: [6144, 1, 1]
block: [256, 1, 1]
buffers:
  weights: {dtype: float32, shape: [1572864], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7013}}
  velocities: {dtype: float32, shape: [1572864], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7014}}
  gradients: {dtype: float32, shape: [1572864], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7015}}
args: [{buffer: weights}, {buffer: velocities}, {buffer: gradients}, {float32: 0.01}]
