// An example of bringing your own kernel: D = A B' written with CUTLASS 3's CuTe, with parallel split-K.
// A is [m][k] and B is [n][k], in f16. m and n are multiples of 64, and k of 32 times the slices.
#include <cute/tensor.hpp>
using namespace cute;

// Block (x, y, z) multiplies slice z of k for one 64x64 tile, into partials[z][m][n]. It needs sm_75 or later.
extern "C" __global__ void __launch_bounds__(128) multiply_slices(
    const half_t* a, const half_t* b, float* partials, int m, int n, int k) {
  auto operand_tile = Shape<_64, _32>{};
  auto by_rows = [](auto* data, int rows, int columns) {
    return make_tensor(make_gmem_ptr(data), make_shape(rows, columns), LayoutRight{});
  };
  Tensor tiles_a = local_tile(by_rows(a, m, k), operand_tile, make_coord(blockIdx.x, _));
  Tensor tiles_b = local_tile(by_rows(b, n, k), operand_tile, make_coord(blockIdx.y, _));
  Tensor tile_d = local_tile(
      by_rows(partials + size_t(blockIdx.z) * m * n, m, n), Shape<_64, _64>{}, make_coord(blockIdx.x, blockIdx.y));

  // Rows are padded to 40 halves against bank conflicts.
  __shared__ uint4 bytes_a[64 * 5], bytes_b[64 * 5];
  auto padded = make_layout(operand_tile, Stride<Int<40>, _1>{});
  Tensor shared_a = make_tensor(make_smem_ptr(reinterpret_cast<half_t*>(bytes_a)), padded);
  Tensor shared_b = make_tensor(make_smem_ptr(reinterpret_cast<half_t*>(bytes_b)), padded);

  // 32x4 threads copy 16 bytes each, and 2x2 warps multiply.
  auto loader = make_tiled_copy(
      Copy_Atom<UniversalCopy<uint128_t>, half_t>{}, Layout<Shape<_32, _4>, Stride<_4, _1>>{}, Layout<Shape<_1, _8>>{});
  auto mma = make_tiled_mma(SM75_16x8x8_F32F16F16F32_TN{}, Layout<Shape<_2, _2>>{});
  auto my_load = loader.get_slice(threadIdx.x);
  auto my_mma = mma.get_slice(threadIdx.x);

  Tensor sums = my_mma.partition_fragment_C(tile_d);
  clear(sums);
  int steps = size<2>(tiles_a) / gridDim.z;
  for (int step = blockIdx.z * steps; step < (blockIdx.z + 1) * steps; ++step) {
    copy(loader, my_load.partition_S(tiles_a(_, _, step)), my_load.partition_D(shared_a));
    copy(loader, my_load.partition_S(tiles_b(_, _, step)), my_load.partition_D(shared_b));
    __syncthreads();
    gemm(mma, my_mma.partition_A(shared_a), my_mma.partition_B(shared_b), sums);
    __syncthreads();
  }
  copy(sums, my_mma.partition_C(tile_d));
}

extern "C" __global__ void add_slices(const float* partials, float* d, int elements, int slices) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int slice = 0; slice < slices; ++slice) sum += partials[slice * elements + i];
  d[i] = sum;
}
