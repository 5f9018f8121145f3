binary: ../kernels/training.sm_90.cubin
kernel: argmax_rows
grid: [1536, 1, 1]
block: [256, 1, 1]
buffers:
  scores: {dtype: float32, shape: [1536, 4000], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6014}}
  out: {dtype: int32, shape: [1536], init: {kind: zeros}}
args: [{buffer: scores}, {buffer: out}, {int32: 4000}]
