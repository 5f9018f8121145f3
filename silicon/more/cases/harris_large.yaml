binary: ../kernels/vision.sm_90.cubin
kernel: harris
grid: [192, 320, 1]
block: [32, 8, 1]
buffers:
  image: {dtype: float32, shape: [5124, 6148], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6003}}
  out: {dtype: float32, shape: [5120, 6144], init: {kind: zeros}}
args: [{buffer: image}, {buffer: out}, {int32: 6144}]
tags: [large]
