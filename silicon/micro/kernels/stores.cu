// Stores beside the loads of the same lines.

#define ROUNDS unsigned *data, unsigned *out, int lanes, int distance, int rounds
#define FOR_EACH_ROUND                                                                   \
  unsigned lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32, sum = 0, value; \
  unsigned* p = data + (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 64 + lane;         \
  if (lane < lanes) _Pragma("unroll 1") for (int round = 0; round < rounds; ++round, p += warps * 64, sum += value)
#define LOAD(kind) asm volatile("ld.global" kind ".u32 %0, [%1];" : "=r"(value) : "l"(p) : "memory")
#define STORE(word) asm volatile("st.global.u32 [%0], %1;" ::"l"(p + distance), "r"(word) : "memory")
#define KERNEL(name, ...)                     \
  extern "C" __global__ void name(ROUNDS) {   \
    FOR_EACH_ROUND { __VA_ARGS__; }           \
    if (sum == 1) *out = sum;                 \
  }

// The first `lanes` of each warp load from a new line in each round, and store `distance` words further on.
KERNEL(load_then_store, LOAD(""); STORE(0))
KERNEL(bypass_then_store, LOAD(".cg"); STORE(0))
KERNEL(load_then_add, LOAD(""); atomicAdd(p + distance, lane * 2))
KERNEL(store_then_load, STORE(0); LOAD(""))
KERNEL(store_loaded, LOAD(""); STORE(value))

// A column of 32x8 tiles of a plane `width` words wide, from `start` on. `reach` is that of a star of neighbours.
template <int reach>
__device__ void march(const float* __restrict__ now, float* other, int width, int plane, int start, int apart, int depth) {
  int i = (blockIdx.z * depth + 2) * plane + (blockIdx.y * 8 + threadIdx.x / 32 + 2) * width + blockIdx.x * 32 + threadIdx.x % 32 + start;
#pragma unroll 1
  for (int end = i + depth * plane; i < end; i += plane) {
    float sum = now[i] - other[i];
#pragma unroll
    for (int r = 1; r <= reach; ++r)
      sum += now[i - r] + now[i + r] + now[i - r * width] + now[i + r * width] + now[i - r * plane] + now[i + r * plane];
    other[i + apart] = sum;
  }
}
extern "C" __global__ void march0(const float* now, float* other, int width, int plane, int start, int apart, int depth) {
  march<0>(now, other, width, plane, start, apart, depth);
}
extern "C" __global__ void march2(const float* now, float* other, int width, int plane, int start, int apart, int depth) {
  march<2>(now, other, width, plane, start, apart, depth);
}
