binary: ../kernels/layers.sm_90.cubin
kernel: head_scores
grid: [8, 48, 1]
block: [128, 1, 1]
buffers:
  q: {dtype: float16, shape: [48, 512, 64], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7028}}
  k: {dtype: float16, shape: [48, 512, 64], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7029}}
  scores: {dtype: float16, shape: [48, 512, 512], init: {kind: zeros}}
args: [{buffer: q}, {buffer: k}, {buffer: scores}, {int32: 512}]
