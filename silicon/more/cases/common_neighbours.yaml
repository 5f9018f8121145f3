binary: ../kernels/queries/records.sm_90.cubin
kernel: common_neighbours
grid: [1536, 1, 1]
block: [128, 1, 1]
buffers:
  starts: {dtype: int32, shape: [40001], init: {kind: offsets, low: 4, high: 20, seed: 6048}}
  sorted: {dtype: int32, shape: [800000], init: {kind: offsets, low: 1, high: 4, seed: 6049}}
  edges: {dtype: int32, shape: [196608, 2], init: {kind: integers, low: 0, high: 40000, seed: 6050}}
  out: {dtype: int32, shape: [196608], init: {kind: zeros}}
args: [{buffer: starts}, {buffer: sorted}, {buffer: edges}, {buffer: out}]
