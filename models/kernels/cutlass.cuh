// What CUTLASS's kernels need in order to run with no host program.
#pragma once

// Workspaces start as zeros, so there is nothing to clear.
#define cudaMemsetAsync(...) cudaSuccess

#include "cutlass/cutlass.h"
#include "cutlass/gemm/gemm.h"
#include "cutlass/gemm/threadblock/threadblock_swizzle.h"

using namespace cutlass;
using BlockTile = gemm::GemmShape<TILE>;
using WarpTile = gemm::GemmShape<WARP_TILE>;
using Instruction = gemm::GemmShape<INSTRUCTION>;

// Blocks walk down bands of up to eight columns of tiles, so that a wave shares its operands in the L2.
using Bands = gemm::threadblock::GemmIdentityThreadblockSwizzle<8>;

// Narrows the bands until they divide the columns, which leaves no block without a tile.
template <class Params>
__device__ dim3 grid_in_bands(Params& params) {
  gemm::GemmCoord tiles = params.grid_tiled_shape;
  while (tiles.n() % (1 << params.swizzle_log_tile)) --params.swizzle_log_tile;
  return dim3(tiles.m() << params.swizzle_log_tile, tiles.n() >> params.swizzle_log_tile, tiles.k());
}

template <class Kernel>
__device__ typename Kernel::SharedStorage& shared_storage() {
  extern __shared__ __align__(128) char bytes[];
  return *reinterpret_cast<typename Kernel::SharedStorage*>(bytes);
}

// gpusim reads this from the cubin to size the launch.
#define EXPORT_SHARED_BYTES(Kernel) __constant__ int shared_bytes = sizeof(Kernel::SharedStorage)
