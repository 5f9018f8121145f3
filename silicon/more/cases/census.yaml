binary: ../kernels/vision.sm_90.cubin
kernel: census
grid: [20, 180, 1]
block: [64, 4, 1]
buffers:
  image: {dtype: uint8, shape: [724, 1284], init: {kind: integers, low: 0, high: 256, seed: 6006}}
  out: {dtype: uint32, shape: [720, 1280], init: {kind: zeros}}
args: [{buffer: image}, {buffer: out}, {int32: 1280}]
