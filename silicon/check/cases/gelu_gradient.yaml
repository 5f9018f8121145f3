binary: ../kernels/layers.sm_90.cubin
kernel: gelu_gradient
grid: [12, 64, 1]
block: [256, 1, 1]
buffers:
  x: {dtype: float32, shape: [512, 3072], init: {kind: uniform, low: -3.0, high: 3.0, seed: 7025}}
  dy: {dtype: float32, shape: [512, 3072], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7026}}
  dx: {dtype: float32, shape: [512, 3072], init: {kind: zeros}}
  bias: {dtype: float32, shape: [3072], init: {kind: zeros}}
args: [{buffer: x}, {buffer: dy}, {buffer: dx}, {buffer: bias}, {int32: 3072}, {int32: 8}]
