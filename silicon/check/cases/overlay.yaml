binary: ../kernels/imaging.sm_90.cubin
kernel: overlay
grid: [20, 256, 1]
block: [64, 4, 1]
buffers:
  canvas: {dtype: uint8, shape: [1440, 2560, 4], init: {kind: integers, low: 0, high: 256, seed: 7006}}
  sprite: {dtype: uint8, shape: [1024, 1280, 4], init: {kind: integers, low: 0, high: 256, seed: 7007}}
args: [{buffer: canvas}, {buffer: sprite}, {int32: 2560}, {int32: 1280}, {int32: 300}, {int32: 200}]
