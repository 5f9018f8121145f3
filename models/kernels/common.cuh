// Eight halves as one 16-byte access, and reductions over a warp or a block.
#pragma once
#include <cuda_fp16.h>

struct Eight {
  float at[8];
};

__device__ inline Eight load8(const half* from) {
  uint4 bits = *reinterpret_cast<const uint4*>(from);
  Eight values;
  for (int i = 0; i < 8; ++i) values.at[i] = __half2float(reinterpret_cast<half*>(&bits)[i]);
  return values;
}

__device__ inline void store8(half* to, const Eight& values) {
  uint4 bits;
  for (int i = 0; i < 4; ++i) {
    reinterpret_cast<half2*>(&bits)[i] = __floats2half2_rn(values.at[2 * i], values.at[2 * i + 1]);
  }
  *reinterpret_cast<uint4*>(to) = bits;
}

__device__ inline float dot8(const Eight& a, const Eight& b) {
  float sum = 0;
  for (int i = 0; i < 8; ++i) sum += a.at[i] * b.at[i];
  return sum;
}

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Over each aligned group of `lanes` lanes. Every lane gets the result.
template <class Combine, int lanes = 32>
__device__ float warp_reduce(float value) {
  for (int distance = lanes / 2; distance; distance /= 2) {
    value = Combine()(value, __shfl_xor_sync(~0u, value, distance));
  }
  return value;
}

template <class Combine>
__device__ float block_reduce(float value) {
  __shared__ float of_warp[32];
  value = warp_reduce<Combine>(value);
  __syncthreads();  // An earlier call may still be reading.
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
#pragma unroll 1
  for (int warp = 1; warp < blockDim.x / 32; ++warp) value = Combine()(value, of_warp[warp]);
  return value;
}
