binary: ../kernels/queries/records.sm_90.cubin
kernel: viterbi
grid: [528, 1, 1]
block: [64, 1, 1]
buffers:
  moves: {dtype: float32, shape: [64, 64], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6051}}
  emitted: {dtype: float32, shape: [528, 12, 64], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6052}}
  choices: {dtype: uint8, shape: [528, 12, 64], init: {kind: zeros}}
args: [{buffer: moves}, {buffer: emitted}, {buffer: choices}, {int32: 12}]
