binary: ../kernels/queries/records.sm_90.cubin
kernel: sum_discounts
grid: [1056, 1, 1]
block: [256, 1, 1]
buffers:
  dates: {dtype: int32, shape: [4194304], init: {kind: integers, low: 0, high: 1000, seed: 6053}}
  prices: {dtype: float32, shape: [4194304], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6054}}
  discounts: {dtype: uint8, shape: [4194304], init: {kind: integers, low: 0, high: 10, seed: 6055}}
  total: {dtype: float32, shape: [1], init: {kind: zeros}}
args: [{buffer: dates}, {buffer: prices}, {buffer: discounts}, {buffer: total}, {int32: 4194304}]
