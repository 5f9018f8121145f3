#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "corpus.cuh"

__constant__ short table[8] = {3, -1, 4, -1, 5, -9, 2, 6};
__constant__ double weights[4] = {0.5, 1.5, -2.5, 8};
__device__ u32 primes[6] = {2, 3, 5, 7, 11, 13};
__device__ u32* into_primes = primes + 2;

CHECK(i_variables, u32, words, (int)table[a % 8], weights[b % 4], (int)table[blockIdx.x], weights[2] * (c % 9),
      primes[a % 6], into_primes[b % 3], "a string"[c % 8])
CHECK(i_widths, u32, words, (int)((const int8_t*)in)[a % 999], (u32)((const uint8_t*)in)[a % 999],
      (int)((const short*)in)[b % 499], (u32)((const uint16_t*)in)[b % 499], ((const uint4*)in)[c % 99].w,
      __ldg(&in->words[0][a % N]) + __ldcg(&in->words[0][b % N]) + __ldcs(&in->words[0][c % N]),
      __ldlu(&in->wide[0][a % N]), __ldcv(&in->wide[0][b % N]))

KERNEL(i_stores) {
  u32 a = in->words[0][I];
  ((uint8_t*)out)[I * 3] = a;
  ((uint16_t*)(out + N))[I * 3] = a;
  ((uint4*)(out + 2 * N))[N - 1 - I] = make_uint4(a, ~a, I, 7);
  __stcg(&OUT(4), a);
  __stcs(&OUT(5), a);
  __stwt(&OUT(6), a);
  asm volatile("prefetch.global.L2 [%0];" ::"l"(in));
}

KERNEL(i_shared_widths) {
  extern __shared__ uint4 dynamic[];
  __shared__ int8_t bytes[64];
  u32 a = in->words[0][I];
  bytes[threadIdx.x] = a;
  dynamic[threadIdx.x] = make_uint4(a, a * 3, a * 5, a * 7);
  __syncthreads();
  put(out, (int)bytes[a % 64], ((u64*)dynamic)[a % 128], (int)((short*)dynamic)[a % 512], dynamic[blockIdx.x].y);
}

KERNEL(i_local_array) {
  uint16_t counts[24] = {};
  for (int k = 0; k < 20; ++k) counts[in->words[0][(I + k) % N] % 24] += k;
  put(out, counts[I % 24], counts[in->words[1][I] % 24]);
}

__device__ __noinline__ u32 swap_in(u32* anywhere, u32 value) {
  u32 old = *anywhere;
  *anywhere = value;
  return old + __isShared(anywhere) + 2 * __isLocal(anywhere) + 4 * __isGlobal(anywhere);
}
__device__ __noinline__ void add_to(u32* anywhere, u32 value) { atomicAdd(anywhere, value); }

__device__ __noinline__ int element(const short* anywhere, u32 index) { return anywhere[index]; }
extern "C" __global__ void i_pointers_to_constants(const __grid_constant__ u64 in, u64* out) {
  put(out, element(table, I % 8), element((const short*)&in, I % 4) == (short)(in >> I % 4 * 16), element((short*)in, I));
}

KERNEL(i_generic) {
  __shared__ u32 shared[64];
  u32 a = in->words[0][I], local[2] = {10, 20};
  shared[threadIdx.x] = 30;
  u32* places[] = {&shared[threadIdx.x], &local[a >> 4 & 1], (u32*)&OUT(4)};
  u32 old = swap_in(places[a % 3], a);
  add_to(places[a & 2], 5);
  put(out, old, local[0], local[1], shared[threadIdx.x]);
}

// Only the totals are kept, which do not depend on the order of the threads.
template <class Words, class Wide> __device__ void update(const Inputs* in, Words* words, Wide* wide) {
  u32 a = in->words[0][I], k = a % 4;
  u64 big = in->wide[0][I];
  atomicAdd(words + k, a), atomicSub(words + 4 + k, 1), atomicMax(words + 8 + k, a), atomicXor(words + 12, a);
  atomicMin((int*)words + 13, (int)a), atomicOr(words + 14, 1 << a % 20), atomicAnd(words + 14, ~0u);
  atomicInc(words + 15, 9), atomicDec(words + 16, 9), atomicAdd(words + 17 + k, 1);
  atomicAdd((float*)words + 21, a % 9), atomicAdd((half2*)words + 22, __floats2half2_rn(k, 1));
  atomicAdd((half*)(words + 23) + k, __float2half(1)), atomicCAS((unsigned short*)(words + 25) + k, 0, 5);
  atomicAdd(wide + k, big), atomicMax((s64*)wide + 4, (s64)big), atomicAdd((double*)wide + 5, a % 9);
  atomicCAS(wide + 6, 0, 1ull << 40), atomicExch(wide + 7, 77);
#if __CUDA_ARCH__ >= 800
  atomicAdd((nv_bfloat162*)words + 28, __floats2bfloat162_rn(k & 1, 1));
#endif
}

KERNEL(i_global_atomics) {
  update(in, (u32*)out, out + N);
  out[2 * N + atomicAdd(out + N + 8, 1)] = 1;
#if __CUDA_ARCH__ >= 900
  atomicAdd((float2*)(out + 3 * N), make_float2(1, I));
  atomicAdd((float4*)(out + 4 * N), make_float4(1, 2, I, 4));
#endif
}

KERNEL(i_shared_atomics) {
  __shared__ u32 words[64];
  __shared__ u64 wide[64];
  words[threadIdx.x] = wide[threadIdx.x] = 0;
  __syncthreads();
  update(in, words, wide);
  __syncthreads();
  put(out, words[threadIdx.x], wide[threadIdx.x]);
}

#if __CUDA_ARCH__ >= 800
KERNEL(i_async_copies) {
  __shared__ uint4 tiles[4][64];
  for (auto& tile : tiles) tile[threadIdx.x] = make_uint4(9, 9, 9, 9);
  auto to = [&](int k) { return (u32)__cvta_generic_to_shared(&tiles[k][threadIdx.x]); };
  u32 a = in->words[0][I];
  const uint4* from = (const uint4*)in + a % 100;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to(0)), "l"(from), "r"(a % 17) : "memory");
  asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to(1)), "l"(from), "r"(a % 9) : "memory");
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to(2)), "l"(from) : "memory");
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to(3)), "l"(from), "r"(a & 16) : "memory");
  asm volatile("cp.async.commit_group; cp.async.wait_group 0;" ::: "memory");
  for (int k = 0; k < 4; ++k) ((uint4*)out)[k * N + I] = tiles[k][threadIdx.x];
}

KERNEL(i_memory_barrier_object) {
  __shared__ u64 barrier;
  __shared__ u32 values[64], copied[64];
  u32 at = __cvta_generic_to_shared(&barrier);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(at) : "memory");
  __syncthreads();
  for (int k = 0; k < 4; ++k) {
    u64 state;
    if (k % 2 == 0) {
      values[threadIdx.x] = in->words[k][I];
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.mbarrier.arrive.shared.b64 [%2];"
                   ::"r"((u32)__cvta_generic_to_shared(&copied[threadIdx.x])), "l"(&in->halves[k][I]), "r"(at) : "memory");
    } else {
      put(out + (k - 1) * N, values[63 - threadIdx.x], copied[63 - threadIdx.x]);
    }
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(at) : "memory");
    for (u32 done = 0; !done;)
      asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(done) : "r"(at), "l"(state) : "memory");
  }
}
#endif

#if __CUDA_ARCH__ >= 750
KERNEL(i_matrix_moves) {
  __shared__ uint4 rows[64];
  rows[threadIdx.x] = ((const uint4*)in->wide)[I];
  __syncthreads();
  u32 at = __cvta_generic_to_shared(&rows[threadIdx.x * 5 % 64]), r[8];
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(r[0]) : "r"(at) : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(r[1]), "=r"(r[2]) : "r"(at) : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[3]), "=r"(r[4]), "=r"(r[5]), "=r"(r[6]) : "r"(at) : "memory");
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(r[7]) : "r"(r[0]));
  put(out, r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]);
}
#endif

#if __CUDA_ARCH__ >= 900
KERNEL(i_matrix_stores) {
  __shared__ uint4 rows[2][64];
  rows[1][threadIdx.x] = {};
  __syncthreads();
  u32 a = in->words[0][I], at = __cvta_generic_to_shared(&rows[0][threadIdx.x * 5 % 64]);
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %1};" ::"r"(at), "r"(a), "r"(~a), "r"(I) : "memory");
  asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0+1024], {%1, %2};" ::"r"(at), "r"(a), "r"(I) : "memory");
  __syncthreads();
  for (int k = 0; k < 2; ++k) ((uint4*)out)[k * N + I] = rows[k][threadIdx.x];
}
#endif
