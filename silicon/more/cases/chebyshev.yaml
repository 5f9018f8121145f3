binary: ../kernels/numerics.sm_90.cubin
kernel: chebyshev
grid: [1536, 1, 1]
block: [256, 1, 1]
buffers:
  src: {dtype: float32, shape: [393216], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6033}}
  out: {dtype: float32, shape: [393216], init: {kind: zeros}}
constants:
  coefficients: {dtype: float32, shape: [256], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6034}}
args: [{buffer: src}, {buffer: out}, {int32: 80}]
