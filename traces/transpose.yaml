# A 512x512 transpose with bank conflicts. PADDING: 1 removes them.
version: 1
source: transpose.cu
defines: {PADDING: 0}
grid: [16, 16]
block: [32, 8]
buffers:
  in: {dtype: float32, shape: [512, 512], init: {kind: arange}}
  out: {dtype: float32, shape: [512, 512]}
args: [{buffer: in}, {buffer: out}, {int32: 512}]
