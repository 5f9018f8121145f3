// Shared memory and barriers.
#include "bench.cuh"

// A step is 64 dependent loads of a word that holds its own address.
BENCHMARK(latency) {
  __shared__ unsigned words[32];
  unsigned at = words[threadIdx.x] = shared_address(&words[threadIdx.x]);
  Stopwatch watch;
  EACH_STEP UNROLLED(i, 64) asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(at));
  watch.stop(report, at);
}

// A step is 16 loads of 16 bytes by each thread, free of conflicts.
BENCHMARK(bandwidth) {
  __shared__ uint4 rows[16][32];
  unsigned sum = 0;
  Stopwatch watch;
  EACH_STEP UNROLLED(i, 16) {
    uint4 v;
    asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(shared_address(&rows[i][threadIdx.x % 32])));
    sum ^= v.x ^ v.y ^ v.z ^ v.w;
  }
  watch.stop(report, sum);
}

// A step is 64 barriers.
BENCHMARK(barrier) {
  Stopwatch watch;
  EACH_STEP UNROLLED(i, 64) asm volatile("bar.sync 0;");
  watch.stop(report);
}
