binary: ../kernels/simulations.sm_90.cubin
kernel: barycentric
grid: [1280, 1, 1]
block: [128, 1, 1]
buffers:
  x: {dtype: float64, shape: [163840], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7040}}
  nodes: {dtype: float64, shape: [20], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7041}}
  weights: {dtype: float64, shape: [20], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7042}}
  values: {dtype: float64, shape: [20], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7043}}
  out: {dtype: float64, shape: [163840], init: {kind: zeros}}
args: [{buffer: x}, {buffer: nodes}, {buffer: weights}, {buffer: values}, {buffer: out}, {int32: 20}]
