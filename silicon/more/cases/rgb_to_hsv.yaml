binary: ../kernels/vision.sm_90.cubin
kernel: rgb_to_hsv
grid: [5120, 1, 1]
block: [256, 1, 1]
buffers:
  src: {dtype: uint8, shape: [1310720, 4], init: {kind: integers, low: 0, high: 256, seed: 6001}}
  out: {dtype: float32, shape: [1310720, 4], init: {kind: zeros}}
args: [{buffer: src}, {buffer: out}]
