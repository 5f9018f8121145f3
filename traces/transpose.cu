// Transposes 32x32 tiles through shared memory. With PADDING 0, reading a column is a 32-way bank conflict.
extern "C" __global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][32 + PADDING];
  int x = blockIdx.x * 32, y = blockIdx.y * 32;
  for (int r = threadIdx.y; r < 32; r += 8) tile[r][threadIdx.x] = in[(y + r) * n + x + threadIdx.x];
  __syncthreads();
  for (int r = threadIdx.y; r < 32; r += 8) out[(x + r) * n + y + threadIdx.x] = tile[threadIdx.x][r];
}
