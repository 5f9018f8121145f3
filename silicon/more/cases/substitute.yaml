binary: ../kernels/numerics.sm_90.cubin
kernel: substitute
grid: [1536, 1, 1]
block: [128, 1, 1]
buffers:
  matrices: {dtype: float32, shape: [6144, 32, 32], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6035}}
  sides: {dtype: float32, shape: [6144, 32], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6036}}
args: [{buffer: matrices}, {buffer: sides}]
