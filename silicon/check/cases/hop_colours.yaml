binary: ../kernels/simulations.sm_90.cubin
kernel: hop_colours
grid: [1024, 1, 1]
block: [128, 1, 1]
buffers:
  links: {dtype: float32, shape: [36, 131072, 2], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7045}}
  vectors: {dtype: float32, shape: [3, 131072, 2], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7046}}
  out: {dtype: float32, shape: [3, 131072, 2], init: {kind: zeros}}
args: [{buffer: links}, {buffer: vectors}, {buffer: out}, {int32: 4}]
