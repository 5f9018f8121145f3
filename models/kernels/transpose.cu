// Transposes a stack of matrices in 32x32 tiles, so that reads and writes both run along rows.
#include <cuda_fp16.h>

extern "C" __global__ void transpose(const half* x, half* y, int rows, int columns) {
  __shared__ half tile[32][34];  // The padding puts a column's elements in different banks.
  size_t matrix = size_t(blockIdx.z) * rows * columns;
  int top = 32 * blockIdx.y, left = 32 * blockIdx.x, lane = threadIdx.x;
  for (int i = threadIdx.y; i < 32; i += blockDim.y) {
    if (top + i < rows && left + lane < columns) tile[i][lane] = x[matrix + size_t(top + i) * columns + left + lane];
  }
  __syncthreads();
  for (int i = threadIdx.y; i < 32; i += blockDim.y) {
    if (left + i < columns && top + lane < rows) y[matrix + size_t(left + i) * rows + top + lane] = tile[lane][i];
  }
}
