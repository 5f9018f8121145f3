binary: ../kernels/queries/records.sm_90.cubin
kernel: base64
grid: [5120, 1, 1]
block: [256, 1, 1]
buffers:
  bytes: {dtype: uint8, shape: [3932160], init: {kind: integers, low: 0, high: 256, seed: 6047}}
  text: {dtype: uint8, shape: [1310720, 4], init: {kind: zeros}}
args: [{buffer: bytes}, {buffer: text}]
