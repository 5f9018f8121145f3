// The cost of starting blocks and kernels. The host times these.
#include "bench.cuh"

BENCHMARK(empty) {}

// Keeps the GPU busy for `steps` cycles while the host queues what is to be timed.
BENCHMARK(spin) {
  for (long long start = clock64(); clock64() - start < steps;) {}
}
