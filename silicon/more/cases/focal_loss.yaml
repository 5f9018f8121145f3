binary: ../kernels/training.sm_90.cubin
kernel: focal_loss
grid: [3200, 1, 1]
block: [256, 1, 1]
buffers:
  logits: {dtype: float32, shape: [819200], init: {kind: uniform, low: -4.0, high: 4.0, seed: 6019}}
  labels: {dtype: int32, shape: [10240], init: {kind: integers, low: 0, high: 80, seed: 6020}}
  out: {dtype: float32, shape: [819200], init: {kind: zeros}}
args: [{buffer: logits}, {buffer: labels}, {buffer: out}]
