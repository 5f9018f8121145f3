#include "corpus.cuh"

constexpr u32 ALL = 0xffffffff;

CHECK(i_shuffle, u32, words, __shfl_sync(ALL, a, b), __shfl_up_sync(ALL, a, 3), __shfl_down_sync(ALL, a, 5, 8),
      __shfl_xor_sync(ALL, a, 6, 4), __shfl_sync(ALL, a, 2, 16), __shfl_up_sync(ALL, a, b & 7, 16),
      __shfl_down_sync(ALL, (u64)a * b, 17))
CHECK(i_vote, u32, words, __ballot_sync(ALL, a & 1), __any_sync(ALL, a == 1), __all_sync(ALL, a != 1),
      __uni_sync(ALL, a == 1), __match_any_sync(ALL, a & 3), __match_any_sync(ALL, (u64)(a & 1) << 40),
      [&] { int same; return __match_all_sync(ALL, I < 40, &same) + 3 * same; }())
CHECK(i_block_vote, u32, words, __syncthreads_count(a & 1), __syncthreads_and(I != 3), __syncthreads_or(I == 70))
#define SPECIAL(name) [] { u32 d; asm("mov.u32 %0, %%" name ";" : "=r"(d)); return d; }()
CHECK(i_special, u32, words, SPECIAL("laneid"), SPECIAL("lanemask_lt"), SPECIAL("lanemask_ge"), SPECIAL("lanemask_eq"),
      SPECIAL("nctaid.x"), SPECIAL("ntid.x"), SPECIAL("dynamic_smem_size"), SPECIAL("nsmid"))
#if __CUDA_ARCH__ >= 800
CHECK(i_reduce, u32, words, __reduce_add_sync(ALL, a), __reduce_min_sync(ALL, (int)a), __reduce_max_sync(ALL, a),
      __reduce_and_sync(ALL, a | 0xf0f0), __reduce_or_sync(ALL, a & b & c & 0xf0f), __reduce_xor_sync(ALL, a),
      __reduce_add_sync(threadIdx.x & 16 ? 0xffff0000 : 0xffff, a))
#endif

KERNEL(i_collatz) {
  u32 steps = 0;
  for (u64 n = in->words[0][I] % 60 + 1; n != 1; ++steps) n = n & 1 ? 3 * n + 1 : n / 2;
  put(out, steps, __shfl_xor_sync(ALL, steps, 1));
}

KERNEL(i_nested_exits) {
  u32 a = in->words[0][I], total = 0;
  for (u32 j = 0; j < a % 7; ++j) {
    for (u32 k = 0; k < 9; ++k) {
      u32 value = in->words[1][(I + j * k) % N];
      if (value % 5 == 0) continue;
      if (value % 11 == 1) break;
      if (value % 37 == 2) goto done;
      if (value % 53 == 3) return;
      total += value;
    }
    OUT(1) += total;
  }
done:
  OUT(0) = total + 1;
}

KERNEL(i_switch) {
  u32 a = in->words[0][I];
#pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    switch (in->words[1][(I + k) % N] % 11) {
      case 0: a += in->words[2][k]; break;
      case 1: a /= in->words[2][I] | 1; break;
      case 2: OUT(1) = a;
      case 3: a ^= 0x55; break;
      case 4: a = __brev(a); OUT(2) = a; break;
      case 5: a = a * a + in->wide[0][I]; break;
      case 6: OUT(3) += a; break;
      case 7: a %= k + 3; break;
      case 8: a -= in->halves[0][a % N]; break;
      case 9: OUT(4) ^= a; break;
      default: a = ~a;
    }
  }
  OUT(0) = a;
}

KERNEL(i_jump_table) {
  u32 a = in->words[0][I];
  asm volatile("{ targets: .branchtargets A, B, C; brx.idx %1, targets;"
               "A: add.u32 %0, %0, 1; bra D; B: mul.lo.u32 %0, %0, 3; bra D; C: not.b32 %0, %0; D: }"
               : "+r"(a) : "r"(in->words[1][I] % 3));
  OUT(0) = a;
}

__device__ __noinline__ u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) + 1; }
CHECK(i_recursion, u32, words, fibonacci(a % 7))

__device__ __noinline__ u32 twice(u32 x) { return 2 * x; }
__device__ __noinline__ u32 square(u32 x) { return x * x; }
__device__ u32 (*functions[])(u32) = {twice, square, fibonacci};
CHECK(i_function_pointers, u32, words, functions[a % 3](b % 6), (a & 8 ? twice : square)(b))

struct Shape { virtual __device__ u32 area(u32 side) const { return side * side; } };
struct Triangle : Shape { __device__ u32 area(u32 side) const override { return side * side / 2; } };
__device__ __noinline__ u32 measure(const Shape& shape, u32 side) { return shape.area(side); }
CHECK(i_virtual_calls, u32, words, a & 1 ? measure(Shape(), b) : measure(Triangle(), b))

// Both sides of a branch meet at shuffles that name the whole warp.
KERNEL(i_divergent_shuffle) {
  u32 a = in->words[0][I];
  if (a & 1) {
    OUT(1) = a;
    a = __shfl_xor_sync(ALL, a / 3, 1);
  } else {
    a = __shfl_xor_sync(ALL, a + in->words[1][I], 1);
    OUT(2) = a;
  }
  u32 members = __ballot_sync(ALL, a & 2);
  if (a & 2) OUT(3) = __shfl_sync(members, a, __ffs(members) - 1) + __ballot_sync(members, a & 4);
  OUT(0) = a;
}

KERNEL(i_divergent_votes) {
  u32 a = in->words[0][I];
  if (a & 4) {
    OUT(0) = __ballot_sync(ALL, in->words[1][I] & 1);
    __syncwarp();
    OUT(1) = __match_any_sync(ALL, a % 3);
    asm volatile("barrier.sync 0;" ::: "memory");
  } else {
    OUT(2) = __ballot_sync(ALL, a & 8) + in->wide[0][I];
    __syncwarp();
    OUT(3) = __match_any_sync(ALL, a % 5);
    asm volatile("barrier.sync 0;" ::: "memory");
    OUT(4) = 1;
  }
}

KERNEL(i_named_barriers) {
  __shared__ u32 slot[32];
  for (int k = 0; k < 4; ++k) {
    if (threadIdx.x >= 32) {
      if (k) asm volatile("bar.sync 2, 64;" ::: "memory");
      slot[threadIdx.x - 32] = in->words[k % 3][I];
      asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      OUT(k) = slot[31 - threadIdx.x];
      if (k < 3) asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  asm volatile("bar.sync %0, %1;" ::"r"(3 + threadIdx.x / 32), "r"(blockDim.x / 2) : "memory");
}

KERNEL(i_barrier_after_exits) {
  __shared__ u32 values[64];
  if (threadIdx.x >= 40 + blockIdx.x) return;
  values[threadIdx.x] = in->words[0][I];
  __syncthreads();
  OUT(0) = values[39 - threadIdx.x % 40];
}

KERNEL(i_shared_flag) {
  __shared__ volatile u32 ready, value;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x == 63) {
    value = in->words[0][I];
    __threadfence_block();
    ready = 1;
  }
  while (!ready) __nanosleep(20);
  OUT(0) = value;
}

KERNEL(i_lock_within_a_warp) {
  u32* lock = (u32*)&out[N];
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  *(volatile u64*)out = *(volatile u64*)out + I;
  __threadfence();
  atomicExch(lock, 0);
}
