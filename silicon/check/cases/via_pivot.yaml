binary: ../kernels/columns.sm_90.cubin
kernel: via_pivot
grid: [6, 1536, 1]
block: [256, 1, 1]
buffers:
  distances: {dtype: int32, shape: [1536, 1536], init: {kind: integers, low: 0, high: 1000, seed: 7059}}
  row: {dtype: int32, shape: [1536], init: {kind: integers, low: 0, high: 1000, seed: 7060}}
  column: {dtype: int32, shape: [1536], init: {kind: integers, low: 0, high: 1000, seed: 7061}}
args: [{buffer: distances}, {buffer: row}, {buffer: column}, {int32: 1536}]
