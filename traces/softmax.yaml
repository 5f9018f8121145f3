# Softmax over 1024 rows of 256.
version: 1
source: softmax.cu
grid: 256
block: [32, 4]
buffers:
  in: {dtype: float32, shape: [1024, 256], init: {kind: uniform, low: -4, high: 4, seed: 1}}
  out: {dtype: float32, shape: [1024, 256]}
args: [{buffer: in}, {buffer: out}]
