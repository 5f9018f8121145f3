// Cameras and images.
#include <cstdint>
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)

extern "C" __global__ void demosaic(const uint16_t* raw, ushort4* out, int width) {
  const uint16_t* p = raw + (ROW + 1) * (width + 2) + THREAD + 1;
  int w = width + 2, own = *p, across = (p[-1] + p[1]) / 2, down = (p[-w] + p[w]) / 2;
  int corners = (p[-w - 1] + p[-w + 1] + p[w - 1] + p[w + 1]) / 4;
  bool is_green = (THREAD ^ ROW) & 1, is_red_row = ROW & 1;
  int first = is_green ? across : own, second = is_green ? down : corners, green = is_green ? own : (across + down) / 2;
  out[ROW * width + THREAD] = make_ushort4(is_red_row ? first : second, green, is_red_row ? second : first, 0);
}

extern "C" __global__ void rgb_to_hsv(const uchar4* in, float4* out) {
  uchar4 c = in[THREAD];
  float r = c.x / 255.f, g = c.y / 255.f, b = c.z / 255.f, most = fmaxf(r, fmaxf(g, b)), range = most - fminf(r, fminf(g, b)), hue = 0;
  if (range > 0) hue = most == r ? (g - b) / range : most == g ? 2 + (b - r) / range : 4 + (r - g) / range;
  out[THREAD] = {hue < 0 ? hue + 6 : hue, most > 0 ? range / most : 0, most, c.w / 255.f};
}

extern "C" __global__ void harris(const float* image, float* out, int width) {
  __shared__ float dx[18][35], dy[18][35];
  int w = width + 4;
  for (int i = threadIdx.y * 32 + threadIdx.x; i < 18 * 34; i += 256) {
    const float* p = image + (blockIdx.y * 16 + i / 34 + 1) * w + blockIdx.x * 32 + i % 34 + 1;
    dx[i / 34][i % 34] = p[1] - p[-1], dy[i / 34][i % 34] = p[w] - p[-w];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < 16; y += 8) {
    float xx = 0, xy = 0, yy = 0;
    for (int k = 0; k < 9; ++k) {
      float u = dx[y + k / 3][threadIdx.x + k % 3], v = dy[y + k / 3][threadIdx.x + k % 3];
      xx += u * u, xy += u * v, yy += v * v;
    }
    out[(blockIdx.y * 16 + y) * width + THREAD] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
  }
}

extern "C" __global__ void follow_flow(const float* image, const float2* flow, float* out, int width) {
  float2 move = flow[ROW * width + THREAD];
  float x = THREAD + 8 + move.x, y = ROW + 8 + move.y, u = x - floorf(x), v = y - floorf(y);
  const float* p = image + (int)y * (width + 16) + (int)x;
  out[ROW * width + THREAD] = (1 - v) * (p[0] + u * (p[1] - p[0])) + v * (p[width + 16] + u * (p[width + 17] - p[width + 16]));
}

extern "C" __global__ void census(const uint8_t* image, unsigned* out, int width) {
  const uint8_t* p = image + (ROW + 2) * (width + 4) + THREAD + 2;
  unsigned code = 0;
  for (int y = -2; y <= 2; ++y)
    for (int x = -2; x <= 2; ++x) code = 2 * code + (p[y * (width + 4) + x] < *p);
  out[ROW * width + THREAD] = code;
}

extern "C" __global__ void integrate_columns(const uint8_t* image, unsigned* out, int width, int height) {
  unsigned sum = 0;
  for (int y = 0, i = blockIdx.y * height * width + THREAD; y < height; ++y, i += width) out[i] = sum += image[i];
}

extern "C" __global__ void pixel_shuffle(const float* in, float* out, int side) {
  int plane = blockIdx.z * 4 + ROW % 2 * 2 + THREAD % 2;
  out[(blockIdx.z * 2 * side + ROW) * 2 * side + THREAD] = in[(plane * side + ROW / 2) * side + THREAD / 2];
}

extern "C" __global__ void roi_pool(const float* features, const int2* corners, float* out, int side) {
  int2 corner = corners[blockIdx.x];
  const float* p = features + ((corner.y + blockIdx.y / 7 * 3) * side + corner.x + blockIdx.y % 7 * 3) * blockDim.x + threadIdx.x;
  float most = -1e30f;
  for (int k = 0; k < 9; ++k) most = fmaxf(most, p[(k / 3 * side + k % 3) * blockDim.x]);
  out[(blockIdx.x * 49 + blockIdx.y) * blockDim.x + threadIdx.x] = most;
}

extern "C" __global__ void splat_depth(const float4* points, unsigned* depths, int side) {
  float4 p = points[THREAD];
  float z = p.z + 3;
  atomicMin(depths + int((p.y / z + 0.5f) * side) * side + int((p.x / z + 0.5f) * side), __float_as_uint(z));
}
