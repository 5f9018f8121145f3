// Physics, finance and linear algebra.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void verlet(const float3* now, float3* before, const float3* forces, float step) {
  float3 p = now[THREAD], q = before[THREAD], f = forces[THREAD];
  before[THREAD] = {2 * p.x - q.x + step * f.x, 2 * p.y - q.y + step * f.y, 2 * p.z - q.z + step * f.z};
}

// Entries are sorted by row. The last lane of each run adds its sum.
extern "C" __global__ void spmv_coo(const int* columns, const float* values, const float* x, float* y, int per_row) {
  int row = THREAD / per_row, lane = threadIdx.x % 32;
  float sum = values[THREAD] * x[columns[THREAD]];
  for (int reach = 1; reach < 32; reach *= 2) {
    float other = __shfl_up_sync(~0u, sum, reach);
    if (__shfl_up_sync(~0u, row, reach) == row && lane >= reach) sum += other;
  }
  if (__shfl_down_sync(~0u, row, 1) != row || lane == 31) atomicAdd(y + row, sum);
}

// Adds a coarse grid's correction to the fine one.
extern "C" __global__ void prolong(const double* coarse, double* fine, int side) {
  int x = THREAD, y = blockIdx.y * blockDim.y + threadIdx.y, pitch = side / 2 + 1;
  const double* p = coarse + y / 2 * pitch + x / 2;
  fine[y * side + x] += 0.25 * (p[0] + p[x & 1] + p[(y & 1) * pitch] + p[(y & 1) * pitch + (x & 1)]);
}

extern "C" __global__ void heston(float* payoffs, int steps, float dt) {
  unsigned state = THREAD * 2654435761u + 1;
  auto uniform = [&] { return state ^= state << 13, state ^= state >> 17, state ^= state << 5, (state >> 8 | 1) * 0x1p-24f; };
  float price = 0, variance = 0.04f, a, b;
  for (int step = 0; step < steps; ++step) {
    float radius = sqrtf(-2 * __logf(uniform()) * fmaxf(variance, 1e-6f) * dt);
    __sincosf(6.2831853f * uniform(), &a, &b);
    price += radius * a - 0.5f * variance * dt;
    variance += 2 * (0.04f - variance) * dt + 0.3f * radius * (0.7f * b - 0.7f * a);
  }
  payoffs[THREAD] = fmaxf(__expf(price) - 1, 0);
}

extern "C" __global__ void barycentric(const double* x, const double* nodes, const double* weights, const double* values, double* out, int count) {
  double above = 0, below = 0, own = x[THREAD];
  for (int i = 0; i < count; ++i) {
    double term = weights[i] / (own - nodes[i]);
    above += term * values[i], below += term;
  }
  out[THREAD] = above / below;
}

__device__ float2 times(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

// A radix-4 pass of Stockham's FFT, after those that made transforms of `done` points.
extern "C" __global__ void stockham(const float2* in, float2* out, int done) {
  int quarter = gridDim.x * blockDim.x, k = THREAD & done - 1;
  float2 v[4], turn;
  for (int i = 0; i < 4; ++i) {
    sincospif(-0.5f * i * k / done, &turn.y, &turn.x);
    v[i] = times(in[THREAD + i * quarter], turn);
  }
  float2 a = {v[0].x + v[2].x, v[0].y + v[2].y}, b = {v[0].x - v[2].x, v[0].y - v[2].y};
  float2 c = {v[1].x + v[3].x, v[1].y + v[3].y}, d = {v[1].y - v[3].y, v[3].x - v[1].x};
  out += 4 * (THREAD - k) + k;
  out[0] = {a.x + c.x, a.y + c.y}, out[done] = {b.x + d.x, b.y + d.y};
  out[2 * done] = {a.x - c.x, a.y - c.y}, out[3 * done] = {b.x - d.x, b.y - d.y};
}

// Each site of a lattice sums its four links times the colour vectors of the sites that they lead to.
extern "C" __global__ void hop_colours(const float2* links, const float2* vectors, float2* out, int bits) {
  int sites = gridDim.x * blockDim.x;
  float2 sum[3] = {};
  for (int way = 0; way < 4; ++way)
    for (int j = 0; j < 3; ++j) {
      float2 v = vectors[j * sites + (THREAD + (1 << bits * way) & sites - 1)];
      for (int i = 0; i < 3; ++i) {
        float2 term = times(links[(9 * way + 3 * i + j) * sites + THREAD], v);
        sum[i].x += term.x, sum[i].y += term.y;
      }
    }
  for (int i = 0; i < 3; ++i) out[i * sites + THREAD] = sum[i];
}

// The nearest of some boxes that each ray from the origin hits.
extern "C" __global__ void ray_boxes(const float4* rays, const float4* corners, int* hits, int count) {
  extern __shared__ float4 boxes[];
  for (int i = threadIdx.x; i < 2 * count; i += blockDim.x) boxes[i] = corners[i];
  __syncthreads();
  float4 ray = rays[THREAD];
  float x = 1 / ray.x, y = 1 / ray.y, z = 1 / ray.z, nearest = 1e30f;
  int hit = -1;
  for (int i = 0; i < count; ++i) {
    float4 a = boxes[2 * i], b = boxes[2 * i + 1];
    float in = fmaxf(fmaxf(fminf(a.x * x, b.x * x), fminf(a.y * y, b.y * y)), fminf(a.z * z, b.z * z));
    float out = fminf(fminf(fmaxf(a.x * x, b.x * x), fmaxf(a.y * y, b.y * y)), fmaxf(a.z * z, b.z * z));
    if (0 < in && in <= out && in < nearest) nearest = in, hit = i;
  }
  hits[THREAD] = hit;
}

// The (min, +) product, on 64x64 tiles of which a thread has 4x4.
extern "C" __global__ void __launch_bounds__(256) min_plus(const int* a, const int* b, int* c, int n, int k) {
  __shared__ int left[64][17], right[16][64];
  int t = threadIdx.x, x = t % 16, y = t / 16, best[4][4];
  for (int i = 0; i < 16; ++i) best[i / 4][i % 4] = 1 << 30;
  for (int first = 0; first < k; first += 16) {
    for (int i = t; i < 1024; i += 256) {
      left[i / 16][i % 16] = a[(blockIdx.y * 64 + i / 16) * k + first + i % 16];
      right[i / 64][i % 64] = b[(first + i / 64) * n + blockIdx.x * 64 + i % 64];
    }
    __syncthreads();
    for (int d = 0; d < 16; ++d)
      for (int i = 0; i < 16; ++i) best[i / 4][i % 4] = min(best[i / 4][i % 4], left[y + i / 4 * 16][d] + right[d][x + i % 4 * 16]);
    __syncthreads();
  }
  for (int i = 0; i < 16; ++i) c[(blockIdx.y * 64 + y + i / 4 * 16) * n + blockIdx.x * 64 + x + i % 4 * 16] = best[i / 4][i % 4];
}
