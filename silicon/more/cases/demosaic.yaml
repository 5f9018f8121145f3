binary: ../kernels/vision.sm_90.cubin
kernel: demosaic
grid: [60, 135, 1]
block: [32, 8, 1]
buffers:
  raw: {dtype: uint16, shape: [1082, 1922], init: {kind: integers, low: 0, high: 4096, seed: 6000}}
  out: {dtype: uint16, shape: [1080, 1920, 4], init: {kind: zeros}}
args: [{buffer: raw}, {buffer: out}, {int32: 1920}]
