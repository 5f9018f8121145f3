binary: ../kernels/columns.sm_90.cubin
kernel: undo_deltas
grid: [1280, 1, 1]
block: [256, 1, 1]
buffers:
  deltas: {dtype: int16, shape: [2621440], init: {kind: integers, low: 0, high: 100, seed: 7053}}
  firsts: {dtype: int32, shape: [10240], init: {kind: integers, low: 0, high: 10000, seed: 7054}}
  out: {dtype: int32, shape: [2621440], init: {kind: zeros}}
args: [{buffer: deltas}, {buffer: firsts}, {buffer: out}]
