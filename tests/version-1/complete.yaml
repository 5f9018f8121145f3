version: 1
name: complete
compute_capability: 70
sm:
  count: 80
  gpcs: 6
  clock: 1380MHz
  tensor_clock_ratio: 1.0
  subcores: 4
  scheduler: gty
  dependences: auto
  max_warps: 64
  max_blocks: 32
  registers: 65536
  register_unit: 256
  register_banks: 2
  predicate_latency: 13
  jump_latency: 11
  barrier_latency: 22
pipes:
  int:
    latency: 4
    interval: 2
    queue: 0
    shares: null
  imad:
    latency: 4
    interval: 2
    queue: 0
    shares: fp32
  fp32:
    latency: 4
    interval: 2
    queue: 0
    shares: null
  fp16:
    latency: 6
    interval: 2
    queue: 0
    shares: null
  fp64:
    latency: 8
    interval: 4
    queue: 0
    shares: null
  sfu:
    latency: 14
    interval: 8
    queue: 4
    shares: null
  uniform:
    latency: 4
    interval: 2
    queue: 0
    shares: null
  branch:
    latency: 5
    interval: 2
    queue: 0
    shares: null
tensor:
  f16_f16:
    m8n8k4:
      latency: 8
      interval: 8.0
  f16_f32:
    m8n8k4:
      latency: 8
      interval: 8.0
fetch:
  l0_size: 12KiB
  l1_size: 128KiB
  l1_latency: 22
  miss_latency: 52
  cold_latency: 450
  prefetch: 8
constant:
  size: 2KiB
  latency: 27
  miss_latency: 89
  interval: 8
mio:
  queue: 6
  lg_queue: 12
  lsu_slots: 8
  lg_slots: 4
  operand_interval: 2
  read_latency: 8
  interval: 1
  return_bytes: 64.0
  special_latency: 24
shared:
  carveouts: [0B, 8KiB, 16KiB, 32KiB, 64KiB, 96KiB]
  reserved: 0B
  unit: 256B
  latency: 19
l1:
  size: 128KiB
  ways: 16
  replacement: lru
  latency: 28
  texture_latency: 80
  tags_per_cycle: 4
  bytes_per_cycle: 128.0
  data_queue: 64
  write_buffer: 16
  write_linger: 50
  miss_queue: 32
  outstanding: 1024
crossbar:
  latency: 60
  request_slots: 96
  sm_request_bytes: 32.0
  sm_reply_bytes: 64.0
  gpc_request_bytes: 256.0
  gpc_reply_bytes: 300.0
l2:
  size: 6MiB
  slices: 64
  partitions: 1
  ways: 16
  replacement: lru
  hash: mix
  interleave: 512B
  clock: 1380MHz
  latency: 60
  bytes_per_clock: 32.0
  atomic_interval: 1.12
  atomic_latency: 3.0
  coalescing: 1
  fill_size: 64B
  fabric_latency: 100
  fabric_bytes: 20.0
  between_kernels: warm
  host_copies: fill
dram:
  model: fr-fcfs
  channels: 64
  channel_bits: 64
  clock: 877MHz
  banks: 16
  row_size: 1KiB
  interleave: 512B
  queue: 64
  requests_per_slice: 256
  latency: 125ns
  activate: 14ns
  precharge: 14ns
  row_cycle: 45ns
  activate_interval: 4.5ns
  turnaround: 10ns
  refresh_interval: 3900ns
  refresh_time: 223ns
launch:
  overhead: 3900
  block_interval: 1.2
  queued_blocks: 5
  block_latency: 250
  warp_interval: 4
  overlap_streams: false
