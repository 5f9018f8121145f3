// Columns of a database, text and graphs.
#include <cstdint>
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// Each warp undoes the differences of a page of 256 values.
extern "C" __global__ void undo_deltas(const short* deltas, const int* firsts, int* out) {
  int lane = threadIdx.x % 32, base = firsts[THREAD / 32];
  for (int i = THREAD / 32 * 256 + lane, end = i + 256; i < end; i += 32) {
    int sum = deltas[i];
    for (int reach = 1; reach < 32; reach *= 2) {
      int other = __shfl_up_sync(~0u, sum, reach);
      if (lane >= reach) sum += other;
    }
    out[i] = base + sum;
    base += __shfl_sync(~0u, sum, 31);
  }
}

extern "C" __global__ void count_matches(const uint8_t* text, const uint8_t* pattern, int* count, int length) {
  int matched = 0;
  while (matched < length && text[THREAD + matched] == pattern[matched]) ++matched;
  if (matched == length) atomicAdd(count, 1);
}

extern "C" __global__ void mask_range(const double* values, unsigned* mask, double low, double high, int count) {
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) {
    unsigned bits = __ballot_sync(~0u, low <= values[i] && values[i] < high);
    if (i % 32 == 0) mask[i / 32] = bits;
  }
}

extern "C" __global__ void size_partitions(const uint64_t* keys, int* sizes, int count) {
  __shared__ int own[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) own[i] = 0;
  __syncthreads();
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) {
    uint64_t hash = (keys[i] ^ keys[i] >> 33) * 0xff51afd7ed558ccdull;
    atomicAdd(own + ((hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53ull >> 54), 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) atomicAdd(sizes + i, own[i]);
}

// A step of Floyd and Warshall. The pivot's row and column are passed apart.
extern "C" __global__ void via_pivot(int* distances, const int* row, const int* column, int n) {
  int i = blockIdx.y * n + THREAD, through = column[blockIdx.y] + row[THREAD];
  if (through < distances[i]) distances[i] = through;
}

extern "C" __global__ void count_words(const uint8_t* bases, int* counts, int letters) {
  int word = 0;
  for (int i = 0; i < letters; ++i) word = word << 2 | bases[THREAD + i];
  atomicAdd(counts + word, 1);
}
