binary: ../kernels/imaging.sm_90.cubin
kernel: flood
grid: [24, 96, 1]
block: [32, 8, 1]
buffers:
  seeds: {dtype: int16, shape: [768, 768, 2], init: {kind: integers, low: 0, high: 768, seed: 7009}}
  out: {dtype: int16, shape: [768, 768, 2], init: {kind: zeros}}
args: [{buffer: seeds}, {buffer: out}, {int32: 768}, {int32: 16}]
