binary: ../kernels/simulations.sm_90.cubin
kernel: stockham
grid: [2048, 1, 1]
block: [256, 1, 1]
buffers:
  src: {dtype: float32, shape: [2097152, 2], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7044}}
  out: {dtype: float32, shape: [2097152, 2], init: {kind: zeros}}
args: [{buffer: src}, {buffer: out}, {int32: 64}]
