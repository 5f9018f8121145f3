// The program of h100.capture. Each kernel gets at its data in another way.
// nvcc -arch=sm_90 h100.cu && gpusim capture --out h100.capture --profiled -- ./a.out
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

#include <thread>

constexpr int N = 4096;
__constant__ float weights[4];
__device__ int calls;
struct View { short stride; const float* data; };

__global__ void warm_up(float* x) { x[blockIdx.x * 256 + threadIdx.x] += 1; }

__global__ void weigh(View in, float* out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  out[i] = weights[i % 4] * in.data[i * in.stride];
  if (!i) ++calls;
}

__global__ void follow(float** rows) { rows[1][threadIdx.x] = 2 * rows[0][threadIdx.x]; }

// The GPU adds in another order than the emulator, and its exponential is approximate.
__global__ void add_up(const float* x, float* sum) { atomicAdd(sum, __expf(-x[blockIdx.x * 256 + threadIdx.x] / N)); }

__global__ void __cluster_dims__(2) ranks(int* host) { host[blockIdx.x] = __clusterRelativeBlockRank() + calls; }

__global__ void tell_time(long long* time) { *time = clock64(); }

int main() {
  float *x, *y, *far, *unused, *sum, **rows, host[N], some[] = {1, 2, 3, 4};
  int* pinned;
  long long* time;
  cudaStream_t stream;
  for (int i = 0; i < N; ++i) host[i] = i;
  cudaMalloc(&x, sizeof host), cudaMalloc(&y, sizeof host), cudaMalloc(&rows, 16), cudaMalloc(&sum, 4);
  cudaMalloc(&unused, 8 << 20), cudaMallocHost(&pinned, 16), cudaMallocManaged(&time, 8);
  cudaStreamCreate(&stream), cudaMallocAsync(&far, sizeof host, stream);
  cudaMemcpy(x, host, sizeof host, cudaMemcpyDefault);
  warm_up<<<N / 256, 256>>>(x);

  cudaProfilerStart(), nvtxRangePushA("step");
  cudaMemcpyToSymbol(weights, some, sizeof some);
  weigh<<<N / 256, 256>>>({1, x}, y);
  float* both[] = {y, far};
  cudaMemcpy(rows, both, sizeof both, cudaMemcpyHostToDevice);
  follow<<<1, 64, 0, stream>>>(rows);
  cudaMemset(sum, 0, 4);
  std::thread([&] { nvtxRangePushA("sum"), add_up<<<N / 256, 256>>>(y, sum), nvtxRangePop(); }).join();
  nvtxRangePop();
  ranks<<<4, 1>>>(pinned);
  tell_time<<<1, 1>>>(time);

  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  warm_up<<<1, 256, 0, stream>>>(x);
  cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&ready, graph), cudaGraphLaunch(ready, stream);
  cudaProfilerStop();
  warm_up<<<1, 256>>>(x);
  cudaMemcpy(host, x, 4, cudaMemcpyDefault);
  printf("%g %d, %s\n", host[0], pinned[3], cudaGetErrorName(cudaGetLastError()));
}
