binary: ../kernels/imaging.sm_90.cubin
kernel: equalise
grid: [1056, 1, 1]
block: [256, 1, 1]
buffers:
  image: {dtype: uint8, shape: [2621440, 4], init: {kind: integers, low: 0, high: 256, seed: 7004}}
  curve: {dtype: uint8, shape: [256], init: {kind: integers, low: 0, high: 256, seed: 7005}}
  out: {dtype: uint8, shape: [2621440, 4], init: {kind: zeros}}
args: [{buffer: image}, {buffer: curve}, {buffer: out}, {int32: 2621440}]
