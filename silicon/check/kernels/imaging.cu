// Steps of image pipelines.
#include <cstdint>
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)

// Keeps a gradient only where it is the largest along its direction.
extern "C" __global__ void thin_edges(const float* size, const uint8_t* direction, float* out, int width) {
  int pitch = width + 2, i = (ROW + 1) * pitch + THREAD + 1, way = direction[ROW * width + THREAD];
  int step = way == 0 ? 1 : pitch + way - 2;
  float own = size[i];
  out[ROW * width + THREAD] = own >= size[i - step] && own >= size[i + step] ? own : 0;
}

extern "C" __global__ void equalise(const uchar4* image, const uint8_t* curve, uchar4* out, int count) {
  __shared__ uint8_t table[256];
  table[threadIdx.x] = curve[threadIdx.x];
  __syncthreads();
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) {
    uchar4 p = image[i];
    out[i] = {table[p.x], table[p.y], table[p.z], table[p.w]};
  }
}

extern "C" __global__ void overlay(uchar4* canvas, const uchar4* sprite, int pitch, int width, int left, int top) {
  uchar4 over = sprite[ROW * width + THREAD], *at = canvas + (top + ROW) * pitch + left + THREAD, under = *at;
  auto mix = [&](int a, int b) { return (uint8_t)((a * over.w + b * (255 - over.w) + 127) / 255); };
  *at = {mix(over.x, under.x), mix(over.y, under.y), mix(over.z, under.z), 255};
}

extern "C" __global__ void halve(const float4* image, float4* out, int width) {
  const float4* p = image + 4 * ROW * width + 2 * THREAD;
  float4 a = p[0], b = p[1], c = p[2 * width], d = p[2 * width + 1];
  out[ROW * width + THREAD] = {(a.x + b.x + c.x + d.x) / 4, (a.y + b.y + c.y + d.y) / 4, (a.z + b.z + c.z + d.z) / 4, (a.w + b.w + c.w + d.w) / 4};
}

// One pass of jump flooding: the nearest of the seeds that nine pixels know.
extern "C" __global__ void flood(const short2* seeds, short2* out, int side, int jump) {
  int x = THREAD, y = ROW, least = 1 << 30;
  short2 best = {};
  for (int v = y - jump; v <= y + jump; v += jump)
    for (int u = x - jump; u <= x + jump; u += jump)
      if (u >= 0 && v >= 0 && u < side && v < side) {
        short2 seed = seeds[v * side + u];
        int distance = (seed.x - x) * (seed.x - x) + (seed.y - y) * (seed.y - y);
        if (distance < least) least = distance, best = seed;
      }
  out[y * side + x] = best;
}

__constant__ float phases[16][6];
extern "C" __global__ void lanczos_rows(const float* image, float* out, int width, int pitch, float scale) {
  float at = THREAD * scale, sum = 0;
  int first = at, phase = (at - first) * 16;
  for (int tap = 0; tap < 6; ++tap) sum += phases[phase][tap] * image[blockIdx.y * pitch + first + tap];
  out[blockIdx.y * width + THREAD] = sum;
}

extern "C" __global__ void erode(const uint8_t* image, uint8_t* out, int width) {
  __shared__ uint8_t tile[20][36];
  for (int i = threadIdx.y * 32 + threadIdx.x; i < 720; i += 512)
    tile[i / 36][i % 36] = image[(blockIdx.y * 16 + i / 36) * (width + 4) + blockIdx.x * 32 + i % 36];
  __syncthreads();
  int least = 255;
  for (int i = 0; i < 25; ++i) least = min(least, tile[threadIdx.y + i / 5][threadIdx.x + i % 5]);
  out[ROW * width + THREAD] = least;
}
