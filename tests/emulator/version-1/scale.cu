#include "step.h"
struct Plan { int* values; int factor; };
__constant__ int bias;
__global__ void set_up(Plan* plan, unsigned* grid, int* values) { *plan = {values, FACTOR}; *grid = 3; }
__global__ void scale(Plan p) { p.values[blockIdx.x] = p.values[blockIdx.x] * p.factor + STEP + bias; }
