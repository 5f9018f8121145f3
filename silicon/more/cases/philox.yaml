binary: ../kernels/queries/records.sm_90.cubin
kernel: philox
grid: [1056, 1, 1]
block: [256, 1, 1]
buffers:
  out: {dtype: uint32, shape: [1572864, 4], init: {kind: zeros}}
args: [{buffer: out}, {int32: 1572864}]
