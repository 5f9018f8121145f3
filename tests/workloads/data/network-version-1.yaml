# Every op and key of version 1. Later releases must read this file unchanged.
version: 1
parameters: {tokens: 16, hidden: 64}
inputs:
  image: [1, 8, 8, 8]
  token: [1, 1, 3 * hidden]
  x: [1, tokens, hidden]
layers:
  - {name: qkv, op: linear, features: 3 * hidden, bias: true}
  - {name: rotary, op: rotary, heads: 2}
  - {name: attention, op: attention, heads: 2, causal: true}
  - {name: project, op: linear, features: hidden, add: x}
  - {name: layer_norm, op: layer_norm}
  - {name: rms_norm, op: rms_norm}
  - {name: add, op: add, add: x}
  - {name: relu, op: relu}
  - {name: gelu, op: gelu}
  - {name: swiglu, op: swiglu}
  - {name: transpose, op: transpose}
  - {name: softmax, op: softmax}
  - {name: sum, op: sum}
  - {name: decode, op: decode_attention, input: token, heads: 2, context: tokens - 1}
  - {name: convolution, op: convolution, input: image, features: (hidden + 32) / 6, size: 3, stride: 2, relu: true}
