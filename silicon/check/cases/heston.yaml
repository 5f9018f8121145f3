binary: ../kernels/simulations.sm_90.cubin
kernel: heston
grid: [1024, 1, 1]
block: [128, 1, 1]
buffers:
  payoffs: {dtype: float32, shape: [131072], init: {kind: zeros}}
args: [{buffer: payoffs}, {int32: 16}, {float32: 0.0625}]
