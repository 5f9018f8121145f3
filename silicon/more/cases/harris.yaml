binary: ../kernels/vision.sm_90.cubin
kernel: harris
grid: [40, 60, 1]
block: [32, 8, 1]
buffers:
  image: {dtype: float32, shape: [964, 1284], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6002}}
  out: {dtype: float32, shape: [960, 1280], init: {kind: zeros}}
args: [{buffer: image}, {buffer: out}, {int32: 1280}]
