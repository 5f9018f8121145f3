// y = A x for a matrix in compressed sparse rows. Eight lanes share a row, so its entries load together.
extern "C" __global__ void spmv(
    const int* __restrict__ starts, const int* __restrict__ columns, const float* __restrict__ values,
    const float* __restrict__ x, float* y, int rows) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 8, lane = threadIdx.x % 8;
  float sum = 0;
  if (row < rows) {
    for (int i = starts[row] + lane; i < starts[row + 1]; i += 8) sum += values[i] * x[columns[i]];
  }
  for (int distance = 4; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (row < rows && lane == 0) y[row] = sum;
}
