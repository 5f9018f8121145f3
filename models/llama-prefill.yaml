# One decoder layer the size of Llama-7B's, reading a prompt of `seq` tokens. Use the fast mode.
version: 1
parameters: {batch: 1, seq: 2048, hidden: 4096, heads: 32, feed_forward: 11008}
inputs:
  x: [batch, seq, hidden]
layers:
  - {name: norm_1, op: rms_norm}
  - {name: qkv, op: linear, features: 3 * hidden}
  - {name: rotary, op: rotary, heads: heads}
  - {name: attention, op: attention, heads: heads, causal: true}
  - {name: project, op: linear, features: hidden, add: x}
  - {name: norm_2, op: rms_norm}
  - {name: gate_and_up, op: linear, features: 2 * feed_forward}
  - {name: swiglu, op: swiglu}
  - {name: down, op: linear, features: hidden, add: project}
