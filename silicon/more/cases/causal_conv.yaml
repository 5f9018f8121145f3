binary: ../kernels/training.sm_90.cubin
kernel: causal_conv
grid: [16, 64, 1]
block: [128, 1, 1]
buffers:
  x: {dtype: bfloat16, shape: [1536, 4096], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6015}}
  taps: {dtype: float32, shape: [4096, 4], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6016}}
  y: {dtype: bfloat16, shape: [1536, 4096], init: {kind: zeros}}
args: [{buffer: x}, {buffer: taps}, {buffer: y}, {int32: 2048}, {int32: 24}]
