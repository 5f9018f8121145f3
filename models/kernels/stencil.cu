// One Jacobi step of the heat equation: each inner point becomes the mean of its four neighbours.
extern "C" __global__ void stencil(const float* __restrict__ before, float* after, int rows, int columns) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const float* at = before + size_t(row) * columns + column;
  bool is_edge = row == 0 || column == 0 || row == rows - 1 || column == columns - 1;
  after[at - before] = is_edge ? *at : 0.25f * (at[-columns] + at[columns] + at[-1] + at[1]);
}
