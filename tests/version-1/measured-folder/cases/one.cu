extern "C" __global__ void one() {}
