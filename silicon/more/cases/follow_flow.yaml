binary: ../kernels/vision.sm_90.cubin
kernel: follow_flow
grid: [60, 135, 1]
block: [32, 8, 1]
buffers:
  image: {dtype: float32, shape: [1096, 1936], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6004}}
  flow: {dtype: float32, shape: [1080, 1920, 2], init: {kind: uniform, low: -3.0, high: 3.0, seed: 6005}}
  out: {dtype: float32, shape: [1080, 1920], init: {kind: zeros}}
args: [{buffer: image}, {buffer: flow}, {buffer: out}, {int32: 1920}]
