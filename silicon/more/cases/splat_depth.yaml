binary: ../kernels/vision.sm_90.cubin
kernel: splat_depth
grid: [4096, 1, 1]
block: [256, 1, 1]
buffers:
  points: {dtype: float32, shape: [1048576, 4], init: {kind: uniform, low: -0.99, high: 0.99, seed: 6011}}
  depths: {dtype: uint32, shape: [1024, 1024], init: {kind: full, value: 2147483648}}
args: [{buffer: points}, {buffer: depths}, {int32: 1024}]
