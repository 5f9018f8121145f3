binary: ../kernels/vision.sm_90.cubin
kernel: integrate_columns
grid: [8, 32, 1]
block: [128, 1, 1]
buffers:
  image: {dtype: uint8, shape: [32, 160, 1024], init: {kind: integers, low: 0, high: 256, seed: 6007}}
  out: {dtype: uint32, shape: [32, 160, 1024], init: {kind: zeros}}
args: [{buffer: image}, {buffer: out}, {int32: 1024}, {int32: 160}]
