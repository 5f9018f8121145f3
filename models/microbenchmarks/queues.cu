// The depth of the queues towards the LSU. In a step each warp makes BURST accesses with 32-way bank conflicts,
// and then a long chain of multiplies. The accesses that fit in the queues hide behind the chain, and each of the
// others adds its full time to the step.
#include "bench.cuh"

template <class Access>
__device__ void run(unsigned* report, int steps, Access access) {
  unsigned sum = 0;
  Stopwatch watch;
  EACH_STEP {
    __syncthreads();
    unsigned results[BURST];
    UNROLLED(i, BURST) results[i] = access(threadIdx.x % 32 * 32 + i);
    // The compiler moves no access past a clock read. The chain is no loop, since a branch would wait for them.
    float x = __uint_as_float(clock() + threadIdx.x);
    UNROLLED(i, 1536) asm volatile("mul.rn.f32 %0, %0, 0fBF800001;" : "+f"(x));
    UNROLLED(i, BURST) sum += results[i] ^ __float_as_uint(x);
  }
  watch.stop(report, sum);
}

BENCHMARK(shared_burst) {
  __shared__ volatile unsigned words[32 * 32 + BURST];
  run(report, steps, [](int word) { return words[word]; });
}

BENCHMARK(global_burst) {
  run(report, steps, [=](int word) { return __ldca((const unsigned*)data + word); });
}
