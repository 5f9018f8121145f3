# One encoder layer of BERT-base.
version: 1
parameters: {batch: 1, seq: 128, hidden: 768, heads: 12, feed_forward: 3072}
inputs:
  x: [batch, seq, hidden]
layers:
  - {name: qkv, op: linear, features: 3 * hidden, bias: true}
  - {name: attention, op: attention, heads: heads}
  - {name: project, op: linear, features: hidden, bias: true}
  - {name: residual_1, op: add, add: x}
  - {name: norm_1, op: layer_norm}
  - {name: up, op: linear, features: feed_forward, bias: true}
  - {name: gelu, op: gelu}
  - {name: down, op: linear, features: hidden, bias: true}
  - {name: residual_2, op: add, add: norm_1}
  - {name: norm_2, op: layer_norm}
