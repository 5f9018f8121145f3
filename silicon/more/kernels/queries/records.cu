// Tables, graphs and codes.
#include <cstdint>
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void philox(uint4* out, int count) {
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) {
    uint4 c = {unsigned(i), 0, 0, 0};
    for (unsigned round = 0, u = 1, v = 2; round < 10; ++round, u += 0x9e3779b9, v += 0xbb67ae85)
      c = {__umulhi(0xcd9e8d57, c.z) ^ c.y ^ u, 0xcd9e8d57 * c.z, __umulhi(0xd2511f53, c.x) ^ c.w ^ v, 0xd2511f53 * c.x};
    out[i] = c;
  }
}

extern "C" __global__ void merge_path(const int* a, const int* b, int* out, int count) {
  int diagonal = THREAD * 8, i = max(0, diagonal - count);
  for (int end = min(diagonal, count); i < end;)
    if (int middle = (i + end) / 2; a[middle] <= b[diagonal - 1 - middle]) i = middle + 1;
    else end = middle;
  for (int k = 0, j = diagonal - i; k < 8; ++k) out[diagonal + k] = j >= count || (i < count && a[i] <= b[j]) ? a[i++] : b[j++];
}

extern "C" __global__ void base64(const uint8_t* bytes, uchar4* text) {
  unsigned word = bytes[3 * THREAD] << 16 | bytes[3 * THREAD + 1] << 8 | bytes[3 * THREAD + 2];
  auto letter = [&](int shift) -> uint8_t {
    unsigned v = word >> shift & 63;
    return v < 26 ? 'A' + v : v < 52 ? 'a' + v - 26 : v < 62 ? '0' + v - 52 : v == 62 ? '+' : '/';
  };
  text[THREAD] = {letter(18), letter(12), letter(6), letter(0)};
}

extern "C" __global__ void common_neighbours(const int* starts, const int* sorted, const int2* edges, int* out) {
  int2 edge = edges[THREAD];
  int i = starts[edge.x], j = starts[edge.y], count = 0, first = sorted[i] - sorted[j];
  for (int end = starts[edge.x + 1], other = starts[edge.y + 1]; i < end && j < other;) {
    int gap = sorted[i] - sorted[j] - first;
    count += gap == 0, i += gap <= 0, j += gap >= 0;
  }
  out[THREAD] = count;
}

extern "C" __global__ void viterbi(const float* moves, const float* emitted, uint8_t* choices, int steps) {
  __shared__ float scores[2][64];
  scores[0][threadIdx.x] = 0;
  for (int step = 0; step < steps; ++step) {
    __syncthreads();
    float best = -1e30f;
    int choice = 0, i = (blockIdx.x * steps + step) * 64 + threadIdx.x;
    for (int from = 0; from < 64; ++from)
      if (float v = scores[step % 2][from] + moves[from * 64 + threadIdx.x]; v > best) best = v, choice = from;
    scores[1 - step % 2][threadIdx.x] = best + emitted[i], choices[i] = choice;
  }
}

extern "C" __global__ void sum_discounts(const int* dates, const float* prices, const uint8_t* discounts, float* total, int count) {
  float sum = 0;
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x)
    if (dates[i] < 400 && discounts[i] > 4) sum += prices[i] * discounts[i];
  for (int reach = 16; reach; reach /= 2) sum += __shfl_down_sync(~0u, sum, reach);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
