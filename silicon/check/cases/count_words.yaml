binary: ../kernels/columns.sm_90.cubin
kernel: count_words
grid: [3072, 1, 1]
block: [256, 1, 1]
buffers:
  bases: {dtype: uint8, shape: [786441], init: {kind: integers, low: 0, high: 4, seed: 7062}}
  counts: {dtype: int32, shape: [262144], init: {kind: zeros}}
args: [{buffer: bases}, {buffer: counts}, {int32: 9}]
