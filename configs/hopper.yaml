# NVIDIA H100 SXM 80GB (GH100). The source tags are explained in _common.yaml.
extends: _common.yaml
name: hopper
compute_capability: 9.0

sm:
  count: 132                # [spec]
  gpcs: 8                   # [spec]
  clock: 1965MHz            # [H100] under load; the limit is 1980
  tensor_clock_ratio: 0.91  # [H100]
  accumulator_stall: 2      # [H100]
  max_warps: 64             # [spec]
  max_blocks: 32            # [spec]

pipes:
  fp32: {latency: 4, interval: 1}                   # [ptxas]; 32 lanes [spec]
  fp16: {latency: 4, interval: 1, shares: fp32}     # [H100]; twice the FP32 rate [spec]
  fp64: {latency: 8, interval: 2}                   # [ptxas]; 16 lanes [spec]

tensor:                     # [H100]. mma.sync stays below the peak, which is wgmma's. Sparse ones are [Luo]'s
  f16_f16: &f16
    m16n8k8: {latency: 16, interval: 4}
    m16n8k16: {latency: 24, interval: 6}
    m16n8k16_sparse: {latency: 16, interval: 6}
    m16n8k32_sparse: {latency: 24, interval: 8}
    m64n256k16: &wgmma {latency: 152, interval: 128}
    m64n256k32_sparse: *wgmma
  f16_f32: *f16
  bf16_f32: *f16
  tf32_f32:
    m16n8k4: {latency: 16, interval: 4}
    m16n8k8: {latency: 24, interval: 6}
    m16n8k8_sparse: {latency: 16, interval: 6}
    m16n8k16_sparse: {latency: 24, interval: 8}
    m64n256k8: *wgmma
    m64n256k16_sparse: *wgmma
  f64_f64:
    m8n8k4: {latency: 26, interval: 16}
    m16n8k4: {latency: 34, interval: 16}
    m16n8k8: {latency: 50, interval: 32}
    m16n8k16: {latency: 82, interval: 64}
  s8_s32:
    m8n8k16: {latency: 14, interval: 4}
    m16n8k16: {latency: 16, interval: 4}
    m16n8k32: {latency: 24, interval: 6}
    m16n8k32_sparse: {latency: 16, interval: 6}
    m16n8k64_sparse: {latency: 24, interval: 8}
    m64n256k32: *wgmma
    m64n256k64_sparse: *wgmma
  fp8_f16: &fp8 {m64n256k32: *wgmma, m64n256k64_sparse: *wgmma}
  fp8_f32: *fp8
  b1_s32: {m16n8k256: {latency: 24, interval: 6}, m64n256k256: *wgmma}  # [guess]

fetch:
  l0_size: 16KiB            # [H100]
  l1_size: 32KiB            # [H100]
  prefetch: 4               # [H100] code from the GPC's cache comes at 17 cycles a line

constant:
  miss_latency: 70          # [H100]
  tags: 5                   # [H100] five warps can walk through a table apart, and eight cannot
  index_latency: 55         # [H100]

mio:
  interval: 1               # [H100]
  mma_slots: 4              # [H100] fitted to the stalls of two warpgroups

shared:
  carveouts: [0B, 8KiB, 16KiB, 32KiB, 64KiB, 100KiB, 132KiB, 164KiB, 196KiB, 228KiB]   # [spec]
  reserved: 1KiB            # [spec]
  unit: 128B                # [spec]
  headroom: 2               # [H100]
  latency: 23               # [H100]

l1:
  size: 256KiB              # [spec]
  reserved: 6KiB            # [H100] the smallest L1 has some 176 lines on their way
  latency: 31               # [H100]
  bytes_per_cycle: 128      # [spec]

tma:
  latency: 24               # [H100] without the instructions around it, which take 150 more
  line_interval: 1          # [H100]
  copy_interval: 32         # [guess] a thread cannot issue copies that fast
  queue: 8                  # [H100]
  outstanding: 512          # [H100] at least: 64 KiB from DRAM are under way at once

cluster:
  groups: [18, 16, 18, 16, 16, 16, 16, 8, 2, 2, 2, 2]   # [H100]
  latency: 76               # [Luo] a load from another block takes 180
  bytes_per_cycle: 20       # [H100]
  gpc_bytes_per_cycle: 160  # [H100]

crossbar:
  latency: 74               # [H100]
  read_bytes: 16            # [H100] an SM sends two a cycle
  gpc_request_bytes: 290    # [H100]
  sm_reply_bytes: 128       # [H100]
  gpc_reply_bytes: 660      # [H100] with four GPCs reading. With all eight, the L2 is the limit

l2:
  size: 50MiB               # [spec]
  slices: 80                # [spec]
  partitions: 2             # [spec]
  clock: 1700MHz            # [H100]
  latency: 64               # [H100]
  bytes_per_clock: 56       # [H100] what all SMs get from it, of 64 in the [spec]
  array_bytes: 128          # [H100] the peak of Nsight Compute's lts__d_sectors
  dirty_share: 0.5          # [H100] it keeps 22 MB of a stream of stores
  partial_share: 0.125      # [H100] and 6 MB of partly written lines
  coalescing: 4             # [H100] where all SMs read the same lines, the L2 counts about a quarter
  coalescer_entries: 32     # [H100] fitted to the sectors that GEMMs read
  fill_size: 64B            # [H100]
  prefetch_copies: false    # [H100] a load after a prefetch still crosses the fabric
  fabric_latency: 45        # [H100]
  fence_latency: 140        # [H100]

dram:
  channels: 160             # [spec] five HBM3 stacks, 3,352 GB/s
  channel_bits: 32
  clock: 2619MHz
  banks: 64                 # [JEDEC]
  row_size: 1KiB            # [JEDEC]
  row_timeout: 20ns         # [guess] scattered accesses gain little from rows that others have opened
  latency: 137ns            # [H100]

launch:
  block_scheduler: roomiest-by-gpc   # [H100]

host:
  link_gb_per_s: 52         # [guess] PCIe 5
  device_memory_gib: 79     # [H100]

power:
  limit: 700W               # [spec]
