binary: ../kernels/simulations.sm_90.cubin
kernel: spmv_coo
grid: [4096, 1, 1]
block: [256, 1, 1]
buffers:
  columns: {dtype: int32, shape: [1048576], init: {kind: integers, low: 0, high: 100000, seed: 7035}}
  values: {dtype: float32, shape: [1048576], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7036}}
  x: {dtype: float32, shape: [100000], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7037}}
  y: {dtype: float32, shape: [95326], init: {kind: zeros}}
args: [{buffer: columns}, {buffer: values}, {buffer: x}, {buffer: y}, {int32: 11}]
