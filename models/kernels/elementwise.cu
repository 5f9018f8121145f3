// Operations on single elements or neighbours. A thread writes eight of the `count` outputs.
#include "common.cuh"

__device__ size_t first_element() { return 8 * (size_t(blockIdx.x) * blockDim.x + threadIdx.x); }

__device__ float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }

// Writes y = apply(a, b), where b may be absent.
template <class Apply>
__device__ void map(const half* a, const half* b, half* y, Apply apply) {
  Eight values = load8(a), others = b ? load8(b) : Eight{};
  for (int i = 0; i < 8; ++i) values.at[i] = apply(values.at[i], others.at[i]);
  store8(y, values);
}

extern "C" __global__ void add(const half* x, half* y, const half* other, size_t count) {
  size_t i = first_element();
  if (i < count) map(x + i, other + i, y + i, Sum());
}

extern "C" __global__ void relu(const half* x, half* y, size_t count) {
  size_t i = first_element();
  if (i < count) map(x + i, nullptr, y + i, Max());
}

// The tanh form, written with tanh(u) = 2 sigmoid(2u) - 1.
extern "C" __global__ void gelu(const half* x, half* y, size_t count) {
  size_t i = first_element();
  auto apply = [](float v, float) { return v * sigmoid(1.5957691f * (v + 0.044715f * v * v * v)); };
  if (i < count) map(x + i, nullptr, y + i, apply);
}

// A row of x holds `width` gates and then `width` values.
extern "C" __global__ void swiglu(const half* x, half* y, unsigned width, size_t count) {
  size_t i = first_element();
  const half* gates = x + i + size_t(unsigned(i / 8) / (width / 8)) * width;
  auto apply = [](float gate, float value) { return gate * sigmoid(gate) * value; };
  if (i < count) map(gates, gates + width, y + i, apply);
}

// Turns neighbouring pairs of each query and key by their position's angles, and copies the values.
// A row of x is [3][heads][head_size], and one of `turns` is a cosine and a sine for each pair of a head.
extern "C" __global__ void rotary(
    const half* x, half* y, const half* turns, unsigned tokens, unsigned width, unsigned head_size, size_t count) {
  size_t i = first_element();
  if (i >= count) return;
  unsigned row = unsigned(i / 8) / (width / 8), column = i - size_t(row) * width;
  Eight values = load8(x + i);
  if (column < width / 3 * 2) {
    Eight turn = load8(turns + row % tokens * head_size + column % head_size);
    for (int j = 0; j < 8; j += 2) {
      float a = values.at[j], b = values.at[j + 1];
      values.at[j] = a * turn.at[j] - b * turn.at[j + 1];
      values.at[j + 1] = a * turn.at[j + 1] + b * turn.at[j];
    }
  }
  store8(y + i, values);
}
