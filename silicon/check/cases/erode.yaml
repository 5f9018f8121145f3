binary: ../kernels/imaging.sm_90.cubin
kernel: erode
grid: [40, 45, 1]
block: [32, 16, 1]
buffers:
  image: {dtype: uint8, shape: [724, 1284], init: {kind: integers, low: 0, high: 256, seed: 7012}}
  out: {dtype: uint8, shape: [720, 1280], init: {kind: zeros}}
args: [{buffer: image}, {buffer: out}, {int32: 1280}]
