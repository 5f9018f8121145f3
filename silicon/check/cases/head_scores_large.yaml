binary: ../kernels/layers.sm_90.cubin
kernel: head_scores
grid: [32, 48, 1]
block: [128, 1, 1]
buffers:
  q: {dtype: float16, shape: [48, 2048, 64], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7030}}
  k: {dtype: float16, shape: [48, 2048, 64], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7031}}
  scores: {dtype: float16, shape: [48, 2048, 2048], init: {kind: zeros}}
args: [{buffer: q}, {buffer: k}, {buffer: scores}, {int32: 2048}]
tags: [large]
