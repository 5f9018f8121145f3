binary: ../kernels/columns.sm_90.cubin
kernel: size_partitions
grid: [264, 1, 1]
block: [512, 1, 1]
buffers:
  keys: {dtype: int64, shape: [2097152], init: {kind: integers, low: 0, high: 1099511627776, seed: 7058}}
  sizes: {dtype: int32, shape: [1024], init: {kind: zeros}}
args: [{buffer: keys}, {buffer: sizes}, {int32: 2097152}]
