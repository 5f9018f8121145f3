version: 1
workloads: [chase]
config: variant.yaml
vary:
  l2.latency: [20, 200]
set:
  sm.count: 2
kernels: 1
mode: detailed
unknown_opcodes: error
out: results
