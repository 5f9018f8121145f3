binary: ../kernels/queries/records.sm_90.cubin
kernel: merge_path
grid: [2048, 1, 1]
block: [128, 1, 1]
buffers:
  a: {dtype: int32, shape: [1048576], init: {kind: offsets, low: 0, high: 9, seed: 6045}}
  b: {dtype: int32, shape: [1048576], init: {kind: offsets, low: 0, high: 9, seed: 6046}}
  out: {dtype: int32, shape: [2097152], init: {kind: zeros}}
args: [{buffer: a}, {buffer: b}, {buffer: out}, {int32: 1048576}]
