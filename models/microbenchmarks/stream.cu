// Bandwidth beyond the L1. In a step each thread moves PIECES times 16 bytes, and no two threads share any.
// The addresses repeat after `size` steps, a power of two.
#include "bench.cuh"

__device__ uint4* piece(char* data, int step, int size, int i) {
  return (uint4*)data + (((step & (size - 1)) * gridDim.x + blockIdx.x) * PIECES + i) * blockDim.x + threadIdx.x;
}

BENCHMARK(read) {
  unsigned sum = 0;
  Stopwatch watch;
  EACH_STEP {
    uint4 v[PIECES];
    UNROLLED(i, PIECES) v[i] = __ldcg(piece(data, step, size, i));
    UNROLLED(i, PIECES) sum ^= v[i].x ^ v[i].y ^ v[i].z ^ v[i].w;
  }
  watch.stop(report, sum);
}

BENCHMARK(write) {
  unsigned noise = (blockIdx.x * blockDim.x + threadIdx.x + 1) * 2654435761u;
  Stopwatch watch;
  EACH_STEP UNROLLED(i, PIECES) __stcg(piece(data, step, size, i), {noise, noise * 3, noise * 5, noise * 7});
  watch.stop(report);
}
