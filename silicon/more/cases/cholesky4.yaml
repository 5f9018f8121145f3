binary: ../kernels/numerics.sm_90.cubin
kernel: cholesky4
grid: [2048, 1, 1]
block: [128, 1, 1]
buffers:
  matrices: {dtype: float64, shape: [10, 262144], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6029}}
args: [{buffer: matrices}, {int32: 262144}]
