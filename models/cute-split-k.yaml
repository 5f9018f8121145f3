# A 256x256x1024 GEMM in four slices of k, written with CuTe. Copy both files to start a kernel of your own.
version: 1
source: kernels/cute_split_k.cu
options: [-DNDEBUG]
buffers:
  a: {dtype: float16, shape: [256, 1024], init: {kind: integers, low: -4, high: 5, seed: 1}}
  b: {dtype: float16, shape: [256, 1024], init: {kind: integers, low: -4, high: 5, seed: 2}}
  partials: {dtype: float32, shape: [4, 256, 256]}
  d: {dtype: float32, shape: [256, 256]}
launches:
  - kernel: multiply_slices
    grid: [4, 4, 4]
    block: 128
    args: [{buffer: a}, {buffer: b}, {buffer: partials}, {int32: 256}, {int32: 256}, {int32: 1024}]
  - kernel: add_slices
    grid: 256
    block: 256
    args: [{buffer: partials}, {buffer: d}, {int32: 65536}, {int32: 4}]
