binary: ../kernels/imaging.sm_90.cubin
kernel: halve
grid: [30, 64, 1]
block: [32, 8, 1]
buffers:
  image: {dtype: float32, shape: [1024, 1920, 4], init: {kind: uniform, low: -1.0, high: 1.0, seed: 7008}}
  out: {dtype: float32, shape: [512, 960, 4], init: {kind: zeros}}
args: [{buffer: image}, {buffer: out}, {int32: 960}]
