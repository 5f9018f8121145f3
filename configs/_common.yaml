# What the presets share. It is not a whole GPU.
#
# Sources, here and in the presets:
#   [spec]   NVIDIA's whitepapers and the CUDA occupancy headers
#   [Huerta] Huerta et al., "Dissecting and Modeling the Architecture of Modern GPU Cores", MICRO 2025
#   [Jia]    Jia et al., arXiv:1903.07486 (V100 and T4)
#   [Sun]    Sun et al., arXiv:2206.02874 (tensor cores)
#   [Luo]    Luo et al., arXiv:2402.13499 (A100, RTX 4090, H800)
#   [RRZE]   RRZE-HPC/gpu-benches
#   [ptxas]  the stall counts in compiled code
#   [H100]   our own measurements of an H100 SXM; on other chips they stand in for unknown values
#   [JEDEC]  typical timings of the memory type
#   [TSMC]   its page on N5, which takes 30% less power than N7
#   [Micron] its comparison of memories: 7.5 pJ a bit for GDDR6, 7.25 for GDDR6X and 6 for HBM2E, taken for the H100's
#   [guess]  not published and not measured
version: 1

sm:
  tensor_clock_ratio: 1     # [guess] no drop unless one was measured
  subcores: 4               # [spec]
  scheduler: oldest-block   # [H100]
  dependences: auto
  registers: 65536          # [spec]
  register_unit: 256        # [spec]
  register_banks: 2         # [Huerta], [Jia]
  predicate_latency: 13     # [ptxas]
  jump_latency: 11          # [H100]
  barrier_latency: 22       # [H100] 20 for four warps, 28 for eight

pipes:
  int: {latency: 4, interval: 2}                  # [Jia]; 16 lanes [spec]
  imad: {latency: 4, interval: 2, shares: fp32}   # [ptxas]; runs on 16 of the FP32 lanes
  sfu: {latency: 17, interval: 8, queue: 2}       # [H100]; 4 lanes [spec]
  uniform: {latency: 4, interval: 2}              # [guess] as the integer pipe
  branch: {latency: 5, interval: 2}               # [ptxas]

fetch:
  l1_size: 128KiB           # [Jia]
  l1_latency: 22            # [H100]
  miss_latency: 52          # [H100]
  cold_latency: 450         # [H100]
  prefetch: 8               # [Huerta]

constant:
  size: 2KiB                # [Jia]
  latency: 28               # [Huerta], [Jia]
  miss_latency: 79          # [Huerta]
  interval: 8               # [H100]

mio:
  queue: 6                  # [H100] 14 with the slots below
  lg_queue: 8               # [H100] 16 with the slots below
  lsu_slots: 8              # about 30 for the SM, in cicuvc/nvidia-sass-document
  lg_slots: 8               # [H100] loads that hit pass at one a cycle
  operand_interval: 2       # same source
  read_latency: 8           # [Huerta]
  return_bytes: 64          # [Huerta]
  transit: 11               # [guess] half of the shortest round trip
  special_latency: 24       # [guess] as a shared-memory load

l1:
  ways: 16                  # [guess] with hashed sets, more ways change little
  replacement: lru          # [guess]
  texture_latency: 80       # [guess]
  data_queue: 32            # [H100] fitted to the stalls of loads that hit
  write_buffer: 28          # [H100] 28 lines merge and 32 do not
  write_linger: 50          # [H100] stores 100 cycles apart do not merge
  miss_queue: 32            # [guess]
  tags_per_cycle: 4         # [spec] Nsight Compute's description of the tag stage
  banks: 4                  # [H100]
  outstanding: 2048         # [H100] as many as it has lines

crossbar:
  request_slots: 96         # [guess] enough to cover the return of their credits
  sm_request_bytes: 32      # [H100]
  sm_reply_bytes: 64        # [guess] half the H100's

l2:
  ways: 16                  # [Jia]
  replacement: lru          # [guess]
  hash: mix                 # The real hash is unpublished.
  interleave: 512B          # [H100]
  atomic_interval: 1.12     # [H100]
  atomic_latency: 3         # [H100]
  coalescing: 1             # [spec] only Hopper has a request coalescer
  partitions: 1
  fabric_latency: 100       # Only used with more than one partition.
  fabric_bytes: 20          # [H100] reads of far lines give 23, a copy 18
  prefetch_copies: true     # [guess] as a load does
  between_kernels: warm
  host_copies: fill

dram:
  model: fr-fcfs
  banks: 16                 # [JEDEC]
  interleave: 512B          # [guess]
  queue: 64                 # [guess]
  requests_per_slice: 256   # [guess]
  activate: 14ns            # [JEDEC]
  precharge: 14ns           # [JEDEC]
  row_cycle: 45ns           # [JEDEC]
  activate_interval: 4.5ns  # [JEDEC]; with it, random reads get two thirds of the peak, as on an [H100]
  turnaround: 10ns          # [JEDEC]
  refresh_interval: 3900ns  # [JEDEC]
  refresh_time: 260ns       # [JEDEC] for 4 Gb in a pseudo-channel

launch:
  overhead: 1985ns          # [H100] as Nsight Compute sees it
  overlap: 0.75             # [H100] a graph's empty kernels take 0.78 us each
  block_interval: 1.2       # [H100]
  queued_blocks: 5          # [H100]
  block_latency: 250        # [H100]
  warp_interval: 4          # [H100]
  overlap_streams: false

# The H100's, from `gpusim tune --from silicon/power/h100.measurements.json`. Other presets scale them, and say how.
power:
  activity: 1               # The microbenchmarks' data: floats uniform from -1 to 1, and random integers.
  reference:                # [H100]
    sm_clock: 1965MHz
    l2_clock: 1700MHz
    sm_count: 132
    l1_size: 256KiB
    l2_size: 50MiB
    l2_array_share: 0.5     # [guess]
  voltage:
    slope: 0.94             # [H100] tensor loads at the power limit
    floor: 0.67             # An RTX 2060 idles at 0.718 V and peaks at 1.068 V, in TechPowerUp's review.
  static:                   # [H100] 123 W at rest, and 76 W with no context. Each half's split is a [guess]
    board: 18.5W
    dram: 5.52W
    sm: 0.326W
    sram: 0.372W
  energy:                   # [H100]
    launch: 10.3uJ
    block: 5.03nJ
    instruction: 137pJ
    move: 6.16pJ
    int: 10.7pJ
    imad: 12.8pJ
    fp32_add: 7.37pJ
    fp32: 11.9pJ
    fp16: 18.8pJ
    fp64_add: 24.5pJ
    fp64: 42.8pJ
    sfu: 17.2pJ
    mma_f16: 1.9pJ
    mma_bf16: 1.74pJ
    mma_tf32: 3.17pJ
    mma_f64: 18.7pJ
    mma_fp8: 0.943pJ
    mma_s8: 0.604pJ
    mma_register: 74pJ
    mma_wavefront: 749pJ
    lsu_lane: 6.55pJ
    global_lane: 3pJ
    lsu_byte: 1.24pJ
    l1_byte: 1.06pJ
    wavefront: 122pJ
    l1_sector: 36.4pJ
    l2_request: 334pJ
    l2_read: 1.03nJ
    l2_write: 948pJ
    l2_atomic: 1.28nJ
    dram_read: 73.9pJ
    dram_write: 58.6pJ
    dram_activate: 2.19nJ
  data_share:               # [H100]
    arithmetic: 0.78
    tensor: 0.88
    l1: 0.28
    l2: 0.42
    dram: 0.24
