// Softmax over rows of 256, one warp a row.
extern "C" __global__ void softmax(const float* in, float* out) {
  int first = (blockIdx.x * blockDim.y + threadIdx.y) * 256 + threadIdx.x;
  float values[8], largest = -INFINITY, total = 0;
  for (int i = 0; i < 8; ++i) largest = fmaxf(largest, values[i] = in[first + 32 * i]);
  for (int lanes = 16; lanes; lanes /= 2) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, lanes));
  for (float& value : values) total += value = __expf(value - largest);
  for (int lanes = 16; lanes; lanes /= 2) total += __shfl_xor_sync(~0u, total, lanes);
  for (int i = 0; i < 8; ++i) out[first + 32 * i] = __fdividef(values[i], total);
}
