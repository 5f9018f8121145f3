# Every key of version 1 but `binary`, which silicon/cases use. Later releases must read this file unchanged.
version: 1
source: scale.cu
includes: [headers]
defines: {FACTOR: 10}
options: [--use_fast_math]
arch: sm_80
block: 1
shared_bytes: 16
instruction_limit: 1000
tags: [frozen]
buffers:
  values: {file: values.npy}
  plan: {dtype: uint8, shape: 16, init: {kind: zeros}}
  grid: {dtype: uint32, shape: [2]}
  ramp: {dtype: bfloat16, shape: [2, 2], init: {kind: arange, start: 1, step: 0.5}}
  uniform: {dtype: float64, shape: 4, init: {kind: uniform, low: -1, high: 1, seed: 1}}
  integers: {dtype: int8, shape: 4, init: {kind: integers, low: -9, high: 9, seed: 2}}
  offsets: {dtype: int64, shape: 4, init: {kind: offsets, low: 2, high: 3}}
  permutation: {dtype: uint16, shape: 4, init: {kind: permutation, seed: 3}}
  cycle: {dtype: int32, shape: 2, init: {kind: cycle}}
launches:
  - {kernel: set_up, grid: 1, timed: false, args: [{buffer: plan}, {buffer: grid, offset: 4}, {buffer: values}]}
  - kernel: scale
    label: first
    standalone: false
    grid: {bytes_of: grid, offset: 4, size: 4}
    args: [{bytes_of: plan, offset: 0, size: 16}]
  - kernel: scale
    grid: [1, 1]
    constants: {bias: {dtype: int32, shape: 1, init: {kind: full, value: 100}}}
    args: [{struct: [{buffer: values, offset: 4}, {int32: 2}]}]
