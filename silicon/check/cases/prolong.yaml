binary: ../kernels/simulations.sm_90.cubin
kernel: prolong
grid: [40, 160, 1]
block: [32, 8, 1]
buffers:
  coarse: {dtype: float64, shape: [641, 641], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7038}}
  fine: {dtype: float64, shape: [1280, 1280], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7039}}
args: [{buffer: coarse}, {buffer: fine}, {int32: 1280}]
