// RMS normalisation of rows of 4,096 halves: a block of 256 threads for each row.
#include <cuda_fp16.h>

struct alignas(16) Eight { half2 pair[4]; };
constexpr int THREADS = 256, PIECES = 2, COLS = THREADS * PIECES * 8;

extern "C" __global__ void rms_norm(const Eight* __restrict__ x, const Eight* __restrict__ gain, Eight* y) {
  __shared__ float partial[THREADS / 32];
  int t = threadIdx.x, first = blockIdx.x * THREADS * PIECES;
  Eight held[PIECES];
  float squares = 0;
  for (int p = 0; p < PIECES; ++p) {
    held[p] = x[first + p * THREADS + t];
    for (half2 pair : held[p].pair) {
      float2 v = __half22float2(pair);
      squares += v.x * v.x + v.y * v.y;
    }
  }
  for (int step = 16; step; step /= 2) squares += __shfl_xor_sync(~0u, squares, step);
  if (t % 32 == 0) partial[t / 32] = squares;
  __syncthreads();
  float total = 0;
  for (float each : partial) total += each;
  half2 scale = __float2half2_rn(rsqrtf(total / COLS + 1e-6f));
  for (int p = 0; p < PIECES; ++p) {
    Eight g = gain[p * THREADS + t];
    for (int i = 0; i < 4; ++i) held[p].pair[i] = held[p].pair[i] * scale * g.pair[i];
    y[first + p * THREADS + t] = held[p];
  }
}
