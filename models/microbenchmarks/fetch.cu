// Instruction fetch. A step is JUMPS taken branches, each over more code than a prefetch covers. Few of them
// stay in the L0 cache, more stay in the SM's cache, and many miss both.
#include "bench.cuh"

BENCHMARK(jump) {
  float x = threadIdx.x + size;
  Stopwatch watch;
  EACH_STEP UNROLLED(i, JUMPS) {
    if (x == -1 - i) UNROLLED(skipped, 78) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
  }
  watch.stop(report, x);
}
