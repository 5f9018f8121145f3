binary: ../kernels/imaging.sm_90.cubin
kernel: lanczos_rows
grid: [5, 720, 1]
block: [256, 1, 1]
buffers:
  image: {dtype: float32, shape: [720, 1728], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7010}}
  out: {dtype: float32, shape: [720, 1280], init: {kind: zeros}}
constants:
  phases: {dtype: float32, shape: [16, 6], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7011}}
args: [{buffer: image}, {buffer: out}, {int32: 1280}, {int32: 1728}, {float32: 1.3125}]
