binary: ../kernels/vision.sm_90.cubin
kernel: roi_pool
grid: [100, 49, 1]
block: [256, 1, 1]
buffers:
  features: {dtype: float32, shape: [80, 80, 256], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6009}}
  corners: {dtype: int32, shape: [100, 2], init: {kind: integers, low: 0, high: 59, seed: 6010}}
  out: {dtype: float32, shape: [100, 49, 256], init: {kind: zeros}}
args: [{buffer: features}, {buffer: corners}, {buffer: out}, {int32: 80}]
