binary: ../kernels/numerics.sm_90.cubin
kernel: fluid_density
grid: [1536, 1, 1]
block: [128, 1, 1]
buffers:
  particles: {dtype: float32, shape: [197632, 4], init: {kind: uniform, low: -1.0, high: 1.0, seed: 6030}}
  neighbours: {dtype: int16, shape: [24, 196608], init: {kind: integers, low: 0, high: 1024, seed: 6031}}
  out: {dtype: float32, shape: [196608], init: {kind: zeros}}
args: [{buffer: particles}, {buffer: neighbours}, {buffer: out}, {int32: 196608}]
