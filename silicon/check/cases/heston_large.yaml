binary: ../kernels/simulations.sm_90.cubin
kernel: heston
grid: [8192, 1, 1]
block: [128, 1, 1]
buffers:
  payoffs: {dtype: float32, shape: [1048576], init: {kind: zeros}}
args: [{buffer: payoffs}, {int32: 128}, {float32: 0.0078125}]
tags: [large]
