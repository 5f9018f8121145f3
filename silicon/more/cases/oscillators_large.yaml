binary: ../kernels/numerics.sm_90.cubin
kernel: oscillators
grid: [1024, 1, 1]
block: [256, 1, 1]
buffers:
  phases: {dtype: float32, shape: [262144], init: {kind: uniform, low: -3.0, high: 3.0, seed: 6038}}
  out: {dtype: float32, shape: [262144], init: {kind: zeros}}
args: [{buffer: phases}, {buffer: out}, {int32: 4096}]
tags: [large]
