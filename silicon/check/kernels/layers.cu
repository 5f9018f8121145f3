// Layers and optimisers.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdint>
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__device__ float warp_sum(float v) {
  for (int reach = 16; reach; reach /= 2) v += __shfl_xor_sync(~0u, v, reach);
  return v;
}

extern "C" __global__ void momentum_step(float* weights, float* velocities, float* gradients, float rate) {
  float velocity = 0.9f * velocities[THREAD] + gradients[THREAD];
  velocities[THREAD] = velocity;
  weights[THREAD] -= rate * velocity;
  gradients[THREAD] = 0;
}

extern "C" __global__ void group_norm(const half2* x, half2* y, int pairs) {
  __shared__ float2 parts[16];
  x += blockIdx.x * pairs, y += blockIdx.x * pairs;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < pairs; i += 512) {
    float2 v = __half22float2(x[i]);
    sum += v.x + v.y, squares += v.x * v.x + v.y * v.y;
  }
  sum = warp_sum(sum), squares = warp_sum(squares);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = {sum, squares};
  __syncthreads();
  float2 part = parts[threadIdx.x % 16];
  float mean = warp_sum(part.x) / (4 * pairs), scale = rsqrtf(warp_sum(part.y) / (4 * pairs) - mean * mean + 1e-5f);
  for (int i = threadIdx.x; i < pairs; i += 512) {
    float2 v = __half22float2(x[i]);
    y[i] = __floats2half2_rn((v.x - mean) * scale, (v.y - mean) * scale);
  }
}

// The gradient of a 3x3 average with stride 2.
extern "C" __global__ void unpool(const float* dy, float* dx, int side) {
  int x = THREAD % (2 * side), y = THREAD / (2 * side) % (2 * side), plane = THREAD / (4 * side * side);
  float sum = 0;
  for (int v = y / 2; v <= min((y + 1) / 2, side - 1); ++v)
    for (int u = x / 2; u <= min((x + 1) / 2, side - 1); ++u) sum += dy[(plane * side + v) * side + u] / 9;
  dx[THREAD] = sum;
}

extern "C" __global__ void mix_experts(const __nv_bfloat162* rows, const int2* places, const float2* gates, __nv_bfloat162* out, int pairs) {
  int2 place = places[blockIdx.x];
  float2 gate = gates[blockIdx.x];
  for (int i = threadIdx.x; i < pairs; i += blockDim.x) {
    float2 a = __bfloat1622float2(rows[place.x * pairs + i]), b = __bfloat1622float2(rows[place.y * pairs + i]);
    out[blockIdx.x * pairs + i] = __floats2bfloat162_rn(gate.x * a.x + gate.y * b.x, gate.x * a.y + gate.y * b.y);
  }
}

extern "C" __global__ void unpack_codes(const unsigned* codes, const float* scales, const float* book, uint4* out) {
  __shared__ float values[16];
  if (threadIdx.x < 16) values[threadIdx.x] = book[threadIdx.x];
  __syncthreads();
  unsigned word = codes[THREAD];
  float scale = scales[THREAD / 8];
  half2 pairs[4];
  for (int i = 0; i < 4; ++i) pairs[i] = __floats2half2_rn(scale * values[word >> 8 * i & 15], scale * values[word >> 8 * i + 4 & 15]);
  out[THREAD] = *(uint4*)pairs;
}

extern "C" __global__ void gelu_gradient(const float* x, const float* dy, float* dx, float* bias, int width, int rows) {
  float sum = 0;
  for (int row = 0, i = blockIdx.y * rows * width + THREAD; row < rows; ++row, i += width) {
    float v = x[i], slope = 0.5f * (1 + erff(0.70710678f * v)) + 0.39894228f * v * expf(-0.5f * v * v);
    sum += dx[i] = slope * dy[i];
  }
  atomicAdd(bias + THREAD, sum);
}

// A warp for each row.
extern "C" __global__ void log_sum_exp(const float* x, float* out, int width) {
  float most = -1e30f, sum = 0;
  for (int i = threadIdx.x % 32; i < width; i += 32) {
    float v = x[THREAD / 32 * width + i], next = fmaxf(most, v);
    sum = sum * __expf(most - next) + __expf(v - next), most = next;
  }
  float all = most;
  for (int reach = 16; reach; reach /= 2) all = fmaxf(all, __shfl_xor_sync(~0u, all, reach));
  sum = warp_sum(sum * __expf(most - all));
  if (threadIdx.x % 32 == 0) out[THREAD / 32] = all + __logf(sum);
}

// Q K^T for heads of 64. A warp keeps 16 queries, and takes the keys from shared memory, 64 at a time.
extern "C" __global__ void __launch_bounds__(128) head_scores(const half* q, const half* k, half* scores, int tokens) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half keys[64][72];
  int row = blockIdx.y * tokens + blockIdx.x * 64 + threadIdx.x / 32 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> queries[4];
  for (int d = 0; d < 4; ++d) load_matrix_sync(queries[d], q + row * 64 + 16 * d, 64);
  for (int first = 0; first < tokens; first += 64) {
    for (int i = threadIdx.x; i < 512; i += 128) *(uint4*)&keys[i / 8][i % 8 * 8] = ((const uint4*)k)[(blockIdx.y * tokens + first) * 8 + i];
    __syncthreads();
    for (int n = 0; n < 64; n += 16) {
      fragment<accumulator, 16, 16, 16, half> sum;
      fill_fragment(sum, 0);
      for (int d = 0; d < 4; ++d) {
        fragment<matrix_b, 16, 16, 16, half, col_major> key;
        load_matrix_sync(key, &keys[n][16 * d], 72);
        mma_sync(sum, queries[d], key, sum);
      }
      store_matrix_sync(scores + (size_t)row * tokens + first + n, sum, tokens, mem_row_major);
    }
    __syncthreads();
  }
}
