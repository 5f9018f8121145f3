// A pipe's latency, from one chain of dependent instructions, and its interval, from many chains and warps.
// A step is 256 instructions of the pipe PIPE. None reads two registers, so banks never conflict.
#include "bench.cuh"

__device__ void int_pipe(unsigned& x) { asm volatile("shf.l.wrap.b32 %0, %0, 0, %0;" : "+r"(x)); }
__device__ void imad_pipe(unsigned& x) { asm volatile("mad.lo.u32 %0, %0, %0, 12345;" : "+r"(x)); }
__device__ void fp32_pipe(float& x) { asm volatile("mul.rn.f32 %0, %0, 0fBF800001;" : "+f"(x)); }
__device__ void fp16_pipe(unsigned& x) { asm volatile("mul.rn.f16x2 %0, %0, %1;" : "+r"(x) : "r"(0xbc01bc01)); }
// The compiler sends every other paired multiply to the tensor cores, whose latency is longer.
__device__ void unpaired_pipe(short& x) { asm volatile("mul.rn.f16 %0, %0, %0;" : "+h"(x)); }
__device__ void fp64_pipe(double& x) { asm volatile("add.rn.f64 %0, %0, 0d3FF8000000000000;" : "+d"(x)); }
__device__ void sfu_pipe(float& x) { asm volatile("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x)); }

template <int CHAINS, class Value>
__device__ void run(void (*)(Value&), unsigned* report, int steps) {
  Value x[CHAINS], sum = 0;
  UNROLLED(chain, CHAINS) x[chain] = threadIdx.x + chain + 2;
  Stopwatch watch;
  EACH_STEP UNROLLED(i, 256) PIPE(x[i % CHAINS]);
  UNROLLED(chain, CHAINS) sum += x[chain];
  watch.stop(report, sum);
}

BENCHMARK(latency) { run<1>(PIPE, report, steps); }
BENCHMARK(interval) { run<8>(PIPE, report, steps); }
