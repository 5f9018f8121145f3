# A bottleneck block from ResNet-50's second stage, for inference: each batch norm is folded into a bias.
# The last convolution takes the shortcut in place of one.
version: 1
parameters: {batch: 1, size: 56, channels: 256}
inputs:
  x: [batch, size, size, channels]
layers:
  - {name: squeeze, op: convolution, features: channels / 4, size: 1, bias: true, relu: true}
  - {name: spatial, op: convolution, features: channels / 4, size: 3, bias: true, relu: true}
  - {name: expand, op: convolution, features: channels, size: 1, add: x, relu: true}
