binary: ../kernels/vision.sm_90.cubin
kernel: pixel_shuffle
grid: [8, 32, 48]
block: [32, 8, 1]
buffers:
  src: {dtype: float32, shape: [192, 128, 128], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6008}}
  out: {dtype: float32, shape: [48, 256, 256], init: {kind: zeros}}
args: [{buffer: src}, {buffer: out}, {int32: 128}]
