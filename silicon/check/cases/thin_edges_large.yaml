binary: ../kernels/imaging.sm_90.cubin
kernel: thin_edges
grid: [256, 768, 1]
block: [32, 8, 1]
buffers:
  size: {dtype: float32, shape: [6146, 8194], init: {kind: uniform, low: 0.0, high: 1.0, seed: 7002}}
  direction: {dtype: uint8, shape: [6144, 8192], init: {kind: integers, low: 0, high: 4, seed: 7003}}
  out: {dtype: float32, shape: [6144, 8192], init: {kind: zeros}}
args: [{buffer: size}, {buffer: direction}, {buffer: out}, {int32: 8192}]
tags: [large]
