binary: ../kernels/numerics.sm_90.cubin
kernel: weno5
grid: [3072, 1, 1]
block: [256, 1, 1]
buffers:
  u: {dtype: float64, shape: [786436], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6032}}
  flux: {dtype: float64, shape: [786432], init: {kind: zeros}}
args: [{buffer: u}, {buffer: flux}]
