// Blocks that wait for each other through global memory.

// The block that draws the last ticket adds up every block's part. Nobody polls.
extern "C" __global__ void last_block(const int* in, volatile int* parts, unsigned* tickets, int* out) {
  if (threadIdx.x) return;
  parts[blockIdx.x] = in[blockIdx.x];
  __threadfence();
  if (atomicInc(tickets, gridDim.x) == gridDim.x - 1)
    for (int k = 0; k < gridDim.x; ++k) *out += parts[k];
}

// A status holds a value times 4, plus 1 for a block's own part or 2 for the sum of all up to it.
extern "C" __global__ void look_back(const int* in, volatile int* status, unsigned* unused, int* out) {
  if (threadIdx.x) return;
  int own = in[blockIdx.x], before = 0;
  status[blockIdx.x] = 4 * own + 1;
  for (int k = blockIdx.x - 1; k >= 0; --k) {
    int seen;
    do seen = status[k]; while (!seen);
    before += seen >> 2;
    if (seen & 2) break;
  }
  status[blockIdx.x] = 4 * (before + own) + 2;
  out[blockIdx.x] = before + own;
}

// Each round, every block takes its right-hand neighbour's value.
extern "C" __global__ void grid_barrier(const int* in, int* values, unsigned* arrived, int* out) {
  int value = in[blockIdx.x];
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {
    values[round * gridDim.x + blockIdx.x] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(arrived, 1);
      while (*(volatile unsigned*)arrived < (round + 1) * gridDim.x) {}
    }
    __syncthreads();
    value = values[round * gridDim.x + (blockIdx.x + 1) % gridDim.x];
  }
  out[blockIdx.x] = value;
}

// Blocks take turns, as in serial split-K: one thread polls and the block votes.
extern "C" __global__ void semaphore(const int* in, volatile int* turn, unsigned* unused, int* out) {
  int seen = -1;
  while (__syncthreads_and(seen != blockIdx.x))
    if (threadIdx.x == 0) seen = *turn;
  if (threadIdx.x == 0) {
    out[blockIdx.x] = in[blockIdx.x] + (blockIdx.x ? out[blockIdx.x - 1] : 0);
    __threadfence();
    *turn = blockIdx.x + 1;
  }
}

extern "C" __global__ void mutex(const int* in, int* unused, unsigned* lock, volatile int* out) {
  if (threadIdx.x) return;
  while (atomicCAS(lock, 0, 1)) {}
  *out = *out + in[blockIdx.x];
  __threadfence();
  atomicExch(lock, 0);
}

extern "C" __global__ void never_released(const int* in, volatile int* flag, unsigned* count, int* out) {
  atomicAdd(count, 1);
  while (!*flag) {}
}
