#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include "corpus.cuh"

namespace cg = cooperative_groups;

KERNEL(i_tiles) {
  auto block = cg::this_thread_block();
  auto tile = cg::tiled_partition<8>(block);
  u32 a = in->words[0][I];
  put(out, cg::reduce(tile, a, cg::plus<u32>()), cg::inclusive_scan(tile, a), tile.ballot(a & 1), tile.shfl(a, 3));
#if __CUDA_ARCH__ >= 800
  OUT(4) = cg::reduce(cg::tiled_partition<64>(block), a, cg::greater<u32>());
#endif
  auto same = cg::labeled_partition(cg::tiled_partition<32>(block), a % 3);
  put(out + 5 * N, same.size(), same.thread_rank(), cg::reduce(same, a, cg::bit_xor<u32>()));
}

KERNEL(i_group_copy) {
  __shared__ u32 values[64];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, values, in->words[blockIdx.x], sizeof values);
  cg::wait(block);
  OUT(0) = values[63 - threadIdx.x];
}

KERNEL(i_grid_sync) {
  auto grid = cg::this_grid();
  OUT(0) = in->words[0][I];
  for (int row = 1; row < 4; ++row) {
    grid.sync();
    OUT(row) = out[(row - 1) * N + (I + 70) % N] + row;
  }
}

KERNEL(i_cub) {
  using Sort = cub::BlockRadixSort<u32, 64, 2>;
  using Scan = cub::BlockScan<u32, 64>;
  using Reduce = cub::BlockReduce<u64, 64>;
  __shared__ Sort::TempStorage sorting;
  __shared__ Scan::TempStorage scanning;
  __shared__ Reduce::TempStorage reducing;
  u32 keys[2] = {in->words[0][I], in->words[1][I]}, before;
  Scan(scanning).ExclusiveSum(keys[0], before);
  u64 total = Reduce(reducing).Sum(in->wide[0][I]);
  Sort(sorting).Sort(keys);
  put(out, keys[0], keys[1], before, threadIdx.x ? 0 : total);
}
