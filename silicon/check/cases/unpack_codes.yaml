binary: ../kernels/layers.sm_90.cubin
kernel: unpack_codes
grid: [4096, 1, 1]
block: [256, 1, 1]
buffers:
  codes: {dtype: uint8, shape: [1048576, 4], init: {kind: integers, low: 0, high: 256, seed: 7022}}
  scales: {dtype: float32, shape: [131072], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7023}}
  book: {dtype: float32, shape: [16], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7024}}
  out: {dtype: float16, shape: [1048576, 8], init: {kind: zeros}}
args: [{buffer: codes}, {buffer: scales}, {buffer: book}, {buffer: out}]
