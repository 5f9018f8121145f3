binary: ../kernels/simulations.sm_90.cubin
kernel: ray_boxes
grid: [768, 1, 1]
block: [128, 1, 1]
shared_bytes: 1536
buffers:
  rays: {dtype: float32, shape: [98304, 4], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7047}}
  corners: {dtype: float32, shape: [96, 4], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7048}}
  hits: {dtype: int32, shape: [98304], init: {kind: zeros}}
args: [{buffer: rays}, {buffer: corners}, {buffer: hits}, {int32: 48}]
