// Attention of one new token over the cached keys and values, and its own. It is bound by reading the cache.
// qkv is [batch][3][heads][HEAD_SIZE], cache is [batch][heads][context][2][HEAD_SIZE], the grid (heads, batch).
#include "common.cuh"

constexpr int kThreads = 512;
constexpr int kLanes = HEAD_SIZE / 8;  // A team of lanes shares one key.
constexpr int kTeams = kThreads / kLanes;
constexpr int kAhead = 4;  // Keys that a team loads at once.

extern "C" __global__ void __launch_bounds__(kThreads) decode_attention(
    const half* __restrict__ qkv, half* y, const half* __restrict__ cache, int context) {
  int team = threadIdx.x / kLanes, column = threadIdx.x % kLanes * 8, width = gridDim.x * HEAD_SIZE;
  size_t head = size_t(blockIdx.y) * gridDim.x + blockIdx.x;
  qkv += size_t(blockIdx.y) * 3 * width + blockIdx.x * HEAD_SIZE + column;
  cache += head * context * 2 * HEAD_SIZE + column;

  // Each team keeps an online softmax over its own keys.
  Eight query = load8(qkv), output = {};
  float largest = -1e30f, total = 0;
  for (int first = 0; first <= context; first += kAhead * kTeams) {
    Eight keys[kAhead], values[kAhead];
#pragma unroll
    for (int j = 0; j < kAhead; ++j) {
      int position = first + j * kTeams + team;
      const half* key = position < context ? cache + size_t(position) * 2 * HEAD_SIZE : qkv + width;
      keys[j] = load8(key);
      values[j] = load8(key + (position < context ? HEAD_SIZE : width));
    }
#pragma unroll
    for (int j = 0; j < kAhead; ++j) {
      float score = rsqrtf(HEAD_SIZE) * warp_reduce<Sum, kLanes>(dot8(query, keys[j]));
      if (first + j * kTeams + team > context) score = -INFINITY;
      float before = largest;
      largest = fmaxf(largest, score);
      float factor = __expf(before - largest), weight = __expf(score - largest);
      total = total * factor + weight;
      for (int i = 0; i < 8; ++i) output.at[i] = output.at[i] * factor + weight * values[j].at[i];
    }
  }

  __shared__ float outputs[kTeams][HEAD_SIZE];
  float factor = __expf(largest - block_reduce<Max>(largest));
  factor = __fdividef(factor * kLanes, block_reduce<Sum>(total * factor));  // All of a team's lanes counted.
  for (int i = 0; i < 8; ++i) outputs[team][column + i] = factor * output.at[i];
  __syncthreads();
  if (threadIdx.x < HEAD_SIZE) {
    float result = 0;
    for (int each = 0; each < kTeams; ++each) result += outputs[each][threadIdx.x];
    y[head * HEAD_SIZE + threadIdx.x] = __float2half(result);
  }
}
