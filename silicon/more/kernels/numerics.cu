// Physics and linear algebra.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
__constant__ float coefficients[256];

extern "C" __global__ void cholesky4(double* matrices, int count) {
  double a[4][4];
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j <= i; ++j) a[i][j] = matrices[(i * (i + 1) / 2 + j) * count + THREAD] + 5 * (i == j);
#pragma unroll
  for (int i = 0; i < 4; ++i)
#pragma unroll
    for (int j = 0; j <= i; ++j) {
      for (int k = 0; k < j; ++k) a[i][j] -= a[i][k] * a[j][k];
      matrices[(i * (i + 1) / 2 + j) * count + THREAD] = a[i][j] = i == j ? sqrt(a[i][i]) : a[i][j] / a[j][j];
    }
}

extern "C" __global__ void fluid_density(const float4* particles, const short* neighbours, float* out, int count) {
  float4 own = particles[THREAD + 512];
  float sum = 0;
  for (int k = 0; k < 24; ++k) {
    float4 p = particles[THREAD + neighbours[k * count + THREAD]];
    float gap = 1 - (p.x - own.x) * (p.x - own.x) - (p.y - own.y) * (p.y - own.y) - (p.z - own.z) * (p.z - own.z);
    if (gap > 0) sum += p.w * gap * gap * gap;
  }
  out[THREAD] = sum;
}

extern "C" __global__ void weno5(const double* u, double* flux) {
  double v[5], sum = 0, total = 0;
  for (int k = 0; k < 5; ++k) v[k] = u[THREAD + k];
  double slopes[] = {v[0] - 4 * v[1] + 3 * v[2], v[1] - v[3], 3 * v[2] - 4 * v[3] + v[4]};
  double guesses[] = {2 * v[0] - 7 * v[1] + 11 * v[2], 5 * v[2] - v[1] + 2 * v[3], 2 * v[2] + 5 * v[3] - v[4]};
  for (int k = 0; k < 3; ++k) {
    double bend = v[k] - 2 * v[k + 1] + v[k + 2], rough = 1e-6 + 13. / 12 * bend * bend + slopes[k] * slopes[k] / 4;
    double weight = (k == 0 ? 0.1 : k == 1 ? 0.6 : 0.3) / (rough * rough);
    sum += weight * guesses[k], total += weight;
  }
  flux[THREAD] = sum / (6 * total);
}

extern "C" __global__ void chebyshev(const float* in, float* out, int degree) {
  float x = in[THREAD], near = 0, far = 0;
  for (int k = degree; k > 0; --k) {
    float next = 2 * x * near - far + coefficients[k];
    far = near, near = next;
  }
  out[THREAD] = x * near - far + coefficients[0];
}

extern "C" __global__ void substitute(const float* matrices, float* sides) {
  const float* a = matrices + THREAD / 32 * 1024 + threadIdx.x % 32;
  float x = sides[THREAD];
  for (int k = 0; k < 32; ++k) {
    float known = __shfl_sync(~0u, x, k);
    if (threadIdx.x % 32 > k) x -= 0.1f * a[32 * k] * known;
  }
  sides[THREAD] = x;
}

extern "C" __global__ void oscillators(const float* phases, float* out, int count) {
  __shared__ float tile[256];
  float own = phases[THREAD], pull = 0;
  for (int first = 0; first < count; first += 256) {
    tile[threadIdx.x] = phases[first + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 256; ++k) pull += __sinf(tile[k] - own);
    __syncthreads();
  }
  out[THREAD] = own + pull / count;
}

// C -= A B^T on 64x64x16 tiles, with 4x4 sums in each thread.
extern "C" __global__ void __launch_bounds__(256) rank_update(const double* a, const double* b, double* c, int n, int k) {
  __shared__ double left[16][64], right[16][64];
  int x = threadIdx.x % 16, y = threadIdx.x / 16;
  double sums[4][4] = {};
  for (int k0 = 0; k0 < k; k0 += 16) {
    for (int i = threadIdx.x; i < 1024; i += 256)
      left[i / 64][i % 64] = a[(k0 + i / 64) * n + blockIdx.y * 64 + i % 64], right[i / 64][i % 64] = b[(k0 + i / 64) * n + blockIdx.x * 64 + i % 64];
    __syncthreads();
    for (int d = 0; d < 16; ++d)
      for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += left[d][y + i / 4 * 16] * right[d][x + i % 4 * 16];
    __syncthreads();
  }
  for (int i = 0; i < 16; ++i) c[(blockIdx.y * 64 + y + i / 4 * 16) * n + blockIdx.x * 64 + x + i % 4 * 16] -= sums[i / 4][i % 4];
}
