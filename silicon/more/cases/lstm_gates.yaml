binary: ../kernels/training.sm_90.cubin
kernel: lstm_gates
grid: [4, 1024, 1]
block: [256, 1, 1]
buffers:
  gates: {dtype: float32, shape: [1024, 4, 1024], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6023}}
  cells: {dtype: float32, shape: [1024, 1024], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6024}}
  hidden: {dtype: float32, shape: [1024, 1024], init: {kind: zeros}}
args: [{buffer: gates}, {buffer: cells}, {buffer: hidden}, {int32: 1024}]
