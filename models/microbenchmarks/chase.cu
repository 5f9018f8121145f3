// Load latency: one thread follows a ring of `size` nodes, STRIDE bytes apart. A step is 32 loads.
// A node holds the low half of the next one's address, so no arithmetic lies between two loads.
#include "bench.cuh"

// Atomics leave each line in its home slice alone, where a store would also leave a copy in the writer's half.
BENCHMARK(link) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node < size) atomicExch((unsigned*)(data + node * STRIDE), (size_t)(data + (node + HOP) % size * STRIDE));
}

#define FOLLOW(load)                                                                                    \
  unsigned low = (size_t)data + threadIdx.x, high = (size_t)data >> 32;                                 \
  if (threadIdx.x == 0) {                                                                               \
    EACH_STEP UNROLLED(i, 32)                                                                           \
      asm volatile("{.reg .b64 at; mov.b64 at, {%0, %1}; " load " %0, [at];}" : "+r"(low) : "r"(high)); \
  }

BENCHMARK(past_l1) {
  Stopwatch watch;
  FOLLOW("ld.global.cg.u32");
  watch.stop(report, low);
}

// The whole block reads the ring first, so the chase hits if the ring fits.
BENCHMARK(through_l1) {
  unsigned sum = 0;
  for (int node = threadIdx.x; node < size; node += blockDim.x) sum += __ldca((unsigned*)(data + node * STRIDE));
  report[gridDim.x + threadIdx.x] = sum;
  Stopwatch watch;
  FOLLOW("ld.global.ca.u32");
  watch.stop(report, low);
}
