binary: ../kernels/imaging.sm_90.cubin
kernel: thin_edges
grid: [60, 135, 1]
block: [32, 8, 1]
buffers:
  size: {dtype: float32, shape: [1082, 1922], init: {kind: uniform, low: 0.0, high: 1.0, seed: 7000}}
  direction: {dtype: uint8, shape: [1080, 1920], init: {kind: integers, low: 0, high: 4, seed: 7001}}
  out: {dtype: float32, shape: [1080, 1920], init: {kind: zeros}}
args: [{buffer: size}, {buffer: direction}, {buffer: out}, {int32: 1920}]
