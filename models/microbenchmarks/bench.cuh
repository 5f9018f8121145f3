// What the microbenchmarks share.
//
// Each kernel repeats one step. The tuner runs it with two numbers of steps and takes the difference, so that
// launching, cold caches and the stopwatch cancel. Capitals that no file defines come from the tuner.
#pragma once

// `report` has a word for each block's cycles, and then room for results. `size` means what each kernel says.
#define BENCHMARK(name) extern "C" __global__ void name(unsigned* report, char* data, int steps, int size)
#define EACH_STEP _Pragma("unroll 1") for (int step = 0; step < steps; ++step)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define TEXT_OF(tokens) #tokens
#define TEXT(macro) TEXT_OF(macro)

// Times a block on a real GPU. The simulator's own cycle count is used in its place.
struct Stopwatch {
  unsigned start;

  __device__ Stopwatch() {
    __syncthreads();
    start = clock();
  }

  // A store that all but never happens keeps the compiler from dropping the work that led to the result.
  __device__ void stop(unsigned* report, unsigned result = 0) {
    if (result == 12345) report[gridDim.x] = result;
    __syncthreads();
    if (threadIdx.x == 0) report[blockIdx.x] = clock() - start;
  }
};

__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }
