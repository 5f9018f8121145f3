binary: ../kernels/layers.sm_90.cubin
kernel: unpool
grid: [3136, 1, 1]
block: [256, 1, 1]
buffers:
  dy: {dtype: float32, shape: [64, 56, 56], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7018}}
  dx: {dtype: float32, shape: [64, 112, 112], init: {kind: zeros}}
args: [{buffer: dy}, {buffer: dx}, {int32: 56}]
