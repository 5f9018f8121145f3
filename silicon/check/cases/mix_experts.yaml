binary: ../kernels/layers.sm_90.cubin
kernel: mix_experts
grid: [2048, 1, 1]
block: [256, 1, 1]
buffers:
  rows: {dtype: bfloat16, shape: [4096, 2048], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7019}}
  places: {dtype: int32, shape: [4096], init: {kind: permutation, seed: 7020}}
  gates: {dtype: float32, shape: [2048, 2], init: {kind: uniform, low: 0.0, high: 1.0, seed: 7021}}
  out: {dtype: bfloat16, shape: [2048, 2048], init: {kind: zeros}}
args: [{buffer: rows}, {buffer: places}, {buffer: gates}, {buffer: out}, {int32: 1024}]
