// The rate of one L2 slice's atomic unit. A step is four reductions by each warp, onto the same `size` words.
// They are of floats, which the compiler does not add up within the warp first.
#include "bench.cuh"

BENCHMARK(reduce) {
  float* word = (float*)data + threadIdx.x % size;
  Stopwatch watch;
  EACH_STEP UNROLLED(i, 4) atomicAdd(word, 1.0f);
  watch.stop(report);
}
