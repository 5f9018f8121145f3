# A 512x512x256 f16 GEMM on tensor cores.
version: 1
source: gemm.cu
grid: [8, 8]
block: 128
buffers:
  a: {dtype: float16, shape: [512, 256], init: {kind: integers, low: -3, high: 4, seed: 1}}
  b: {dtype: float16, shape: [512, 256], init: {kind: integers, low: -3, high: 4, seed: 2}}
  c: {dtype: float32, shape: [512, 512]}
args: [{buffer: a}, {buffer: b}, {buffer: c}, {int32: 512}, {int32: 256}]
