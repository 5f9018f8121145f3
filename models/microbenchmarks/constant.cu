// The constant cache: LDC follows a ring of BYTES bytes, a 64-byte line at a time. A step is 64 loads.
#include "bench.cuh"

struct Ring {
  unsigned next[BYTES / 4] = {};  // In bytes.
  constexpr Ring() {
    for (int word = 0; word < BYTES / 4; ++word) next[word] = (4 * word + 64) % BYTES;
  }
};
__constant__ Ring ring;

template <int CHAINS>
__device__ void run(unsigned* report, int steps) {
  // These start alike in a warp's lanes, but the compiler cannot know it, and so keeps off the uniform datapath.
  unsigned at[CHAINS], sum = 0;
  UNROLLED(chain, CHAINS) at[chain] = 4 * (threadIdx.x / 32 % 2 + 2 * chain);
  Stopwatch watch;
  EACH_STEP UNROLLED(i, 64) at[i % CHAINS] = *(const unsigned*)((const char*)ring.next + at[i % CHAINS]);
  UNROLLED(chain, CHAINS) sum += at[chain];
  watch.stop(report, sum);
}

BENCHMARK(latency) { run<1>(report, steps); }
BENCHMARK(interval) { run<4>(report, steps); }
