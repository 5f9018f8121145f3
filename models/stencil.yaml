# A five-point stencil on a 512x1024 grid.
version: 1
source: kernels/stencil.cu
grid: [32, 64]
block: [32, 8]
buffers:
  before: {dtype: float32, shape: [512, 1024], init: {kind: uniform, low: 0, high: 1}}
  after: {dtype: float32, shape: [512, 1024]}
args: [{buffer: before}, {buffer: after}, {int32: 512}, {int32: 1024}]
