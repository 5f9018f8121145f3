# A random sparse matrix of 16,384 rows, each with 1 to 32 entries, times a vector.
version: 1
source: kernels/spmv.cu
grid: 512
block: 256
buffers:
  starts: {dtype: int32, shape: 16385, init: {kind: offsets, low: 1, high: 33, seed: 1}}
  columns: {dtype: int32, shape: 524288, init: {kind: integers, low: 0, high: 16384, seed: 2}}
  values: {dtype: float32, shape: 524288, init: {kind: uniform, low: -1, high: 1, seed: 3}}
  x: {dtype: float32, shape: 16384, init: {kind: uniform, low: -1, high: 1, seed: 4}}
  y: {dtype: float32, shape: 16384}
args: [{buffer: starts}, {buffer: columns}, {buffer: values}, {buffer: x}, {buffer: y}, {int32: 16384}]
