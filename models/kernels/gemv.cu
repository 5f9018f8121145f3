// y = x W' + c for ROWS rows of x, too few to fill a tensor-core tile. A warp streams one row of W.
#include "common.cuh"

// c may be null. With ldc = 0 it is a bias.
extern "C" __global__ void gemv(
    const half* __restrict__ x, half* y, const half* __restrict__ weights, const half* c, int ldc, int n, int k) {
  int feature = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (feature >= n) return;
  float sums[ROWS] = {};
#pragma unroll 4
  for (int i = 8 * lane; i < k; i += 8 * 32) {
    Eight w = load8(weights + size_t(feature) * k + i);
    for (int row = 0; row < ROWS; ++row) sums[row] += dot8(w, load8(x + row * k + i));
  }
  for (int row = 0; row < ROWS; ++row) {
    float total = warp_reduce<Sum>(sums[row]);
    if (lane == 0) y[row * n + feature] = __float2half(total + (c ? __half2float(c[row * ldc + feature]) : 0));
  }
}
