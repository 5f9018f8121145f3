// C = A * B^T on tensor cores: f16 in, f32 out. A block of four warps makes a 64x64 tile of C.
#include <mma.h>
using namespace nvcuda::wmma;

constexpr int TILE = 64, DEPTH = 32, PITCH = DEPTH + 8;  // The padding avoids bank conflicts.

extern "C" __global__ void gemm(const half* a, const half* b, float* c, int n, int k) {
  __shared__ __align__(32) half left[TILE][PITCH], right[TILE][PITCH];
  int row = threadIdx.x / 64 * 32, column = threadIdx.x / 32 % 2 * 32;
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto& sum : sums) fill_fragment(sum, 0);
  for (int start = 0; start < k; start += DEPTH) {
    for (int r = threadIdx.x / 4, at = threadIdx.x % 4 * 8; r < TILE; r += 32) {
      *(uint4*)&left[r][at] = *(const uint4*)&a[(blockIdx.y * TILE + r) * k + start + at];
      *(uint4*)&right[r][at] = *(const uint4*)&b[(blockIdx.x * TILE + r) * k + start + at];
    }
    __syncthreads();
    for (int step = 0; step < DEPTH; step += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
      fragment<matrix_b, 16, 16, 16, half, col_major> columns[2];
      for (int i = 0; i < 2; ++i) {
        load_matrix_sync(rows[i], &left[row + 16 * i][step], PITCH);
        load_matrix_sync(columns[i], &right[column + 16 * i][step], PITCH);
      }
      for (int i = 0; i < 4; ++i) mma_sync(sums[i], rows[i / 2], columns[i % 2], sums[i]);
    }
    __syncthreads();
  }
  c += (blockIdx.y * TILE + row) * n + blockIdx.x * TILE + column;
  for (int i = 0; i < 4; ++i) store_matrix_sync(c + i / 2 * 16 * n + i % 2 * 16, sums[i], n, mem_row_major);
}
