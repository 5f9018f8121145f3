// Layers and losses.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void scale_gradient(const half2* x, const half2* dy, float2* sums, int pairs, int rows) {
  float2 sum = {};
  for (int row = blockIdx.y * rows, end = row + rows; row < end; ++row) {
    float2 a = __half22float2(x[row * pairs + THREAD]), b = __half22float2(dy[row * pairs + THREAD]);
    sum.x += a.x * b.x, sum.y += a.y * b.y;
  }
  atomicAdd(&sums[THREAD].x, sum.x), atomicAdd(&sums[THREAD].y, sum.y);
}

extern "C" __global__ void argmax_rows(const float* scores, int* out, int width) {
  __shared__ float values[256];
  __shared__ int places[256];
  int t = threadIdx.x, place = 0;
  float best = -1e30f;
  for (int x = t; x < width; x += 256)
    if (float v = scores[blockIdx.x * width + x]; v > best) best = v, place = x;
  values[t] = best, places[t] = place;
  for (int reach = 128; reach; reach /= 2) {
    __syncthreads();
    if (t < reach && values[t + reach] > values[t]) values[t] = values[t + reach], places[t] = places[t + reach];
  }
  if (t == 0) out[blockIdx.x] = places[0];
}

extern "C" __global__ void causal_conv(const __nv_bfloat162* x, const float4* taps, __nv_bfloat162* y, int pairs, int steps) {
  float4 u = taps[2 * THREAD], v = taps[2 * THREAD + 1];
  float2 past[3] = {};
  for (int step = 0, i = blockIdx.y * steps * pairs + THREAD; step < steps; ++step, i += pairs) {
    float2 now = __bfloat1622float2(x[i]);
    float a = u.x * now.x + u.y * past[0].x + u.z * past[1].x + u.w * past[2].x;
    float b = v.x * now.y + v.y * past[0].y + v.z * past[1].y + v.w * past[2].y;
    y[i] = __floats2bfloat162_rn(__fdividef(a, 1 + __expf(-a)), __fdividef(b, 1 + __expf(-b)));
    past[2] = past[1], past[1] = past[0], past[0] = now;
  }
}

extern "C" __global__ void focal_loss(const float* logits, const int* labels, float* out) {
  float p = 1 / (1 + expf(-logits[THREAD]));
  float right = labels[THREAD / 80] == THREAD % 80 ? p : 1 - p;
  out[THREAD] = -0.25f * powf(1 - right, 1.5f) * logf(right);
}

extern "C" __global__ void append_pages(const uint4* tokens, const int* slots, uint4* cache) {
  int slot = slots[blockIdx.x], head = threadIdx.x / 16, piece = threadIdx.x % 16;
  cache[((slot / 16 * 16 + head) * 16 + piece) * 16 + slot % 16] = tokens[THREAD];
}

extern "C" __global__ void lstm_gates(const float* gates, float* cells, float* hidden, int width) {
  const float* g = gates + blockIdx.y * 4 * width + THREAD;
  auto sigmoid = [](float v) { return 1 / (1 + expf(-v)); };
  int i = blockIdx.y * width + THREAD;
  cells[i] = sigmoid(g[width]) * cells[i] + sigmoid(g[0]) * tanhf(g[2 * width]);
  hidden[i] = sigmoid(g[3 * width]) * tanhf(cells[i]);
}

// C = A B on 128x128x32 tiles in padded shared memory. Each of eight warps has 32x64 of it.
extern "C" __global__ void __launch_bounds__(256) wmma_shared(const half* a, const half* b, float* c, int n, int k) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half left[128][40], right[32][136];
  int t = threadIdx.x, row = t / 64 * 32, column = t / 32 % 2 * 64;
  fragment<accumulator, 16, 16, 16, float> sums[2][4];
  for (int i = 0; i < 8; ++i) fill_fragment(sums[i / 4][i % 4], 0);
  for (int k0 = 0; k0 < k; k0 += 32) {
    for (int i = t; i < 512; i += 256) {
      *(uint4*)&left[i / 4][i % 4 * 8] = *(const uint4*)(a + (blockIdx.y * 128 + i / 4) * k + k0 + i % 4 * 8);
      *(uint4*)&right[i / 16][i % 16 * 8] = *(const uint4*)(b + (k0 + i / 16) * n + blockIdx.x * 128 + i % 16 * 8);
    }
    __syncthreads();
    for (int d = 0; d < 32; d += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> x[2];
      fragment<matrix_b, 16, 16, 16, half, row_major> y;
      for (int i = 0; i < 2; ++i) load_matrix_sync(x[i], &left[row + 16 * i][d], 40);
      for (int j = 0; j < 4; ++j) {
        load_matrix_sync(y, &right[d][column + 16 * j], 136);
        for (int i = 0; i < 2; ++i) mma_sync(sums[i][j], x[i], y, sums[i][j]);
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 8; ++i)
    store_matrix_sync(c + (blockIdx.y * 128 + row + i / 4 * 16) * n + blockIdx.x * 128 + column + i % 4 * 16, sums[i / 4][i % 4], n, mem_row_major);
}
