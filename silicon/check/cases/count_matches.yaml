binary: ../kernels/columns.sm_90.cubin
kernel: count_matches
grid: [6144, 1, 1]
block: [256, 1, 1]
buffers:
  text: {dtype: uint8, shape: [1572872], init: {kind: integers, low: 0, high: 4, seed: 7055}}
  pattern: {dtype: uint8, shape: [8], init: {kind: integers, low: 0, high: 4, seed: 7056}}
  count: {dtype: int32, shape: [1], init: {kind: zeros}}
args: [{buffer: text}, {buffer: pattern}, {buffer: count}, {int32: 8}]
