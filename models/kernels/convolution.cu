// y = max(floor, x * filters + c) as CUTLASS's implicit GEMM: the windows of x are gathered as tiles load.
// Tensors are f16 and NHWC, and the filters are [channels out][size][size][channels in].
#include "cutlass.cuh"
#include "cutlass/conv/kernel/default_conv2d_fprop.h"
#include "cutlass/epilogue/thread/linear_combination_relu.h"

using Nhwc = layout::TensorNHWC;
using Epilogue = epilogue::thread::LinearCombinationRelu<half_t, 8, float, float>;
using Convolution = conv::kernel::DefaultConv2dFprop<
    half_t, Nhwc, half_t, Nhwc, half_t, Nhwc, float, arch::OpClassTensorOp, ARCH, BlockTile, WarpTile, Instruction,
    Epilogue, Bands, STAGES, arch::OpMultiplyAdd, conv::IteratorAlgorithm::kOptimized>::Kernel;
EXPORT_SHARED_BYTES(Convolution);

extern "C" __global__ void __launch_bounds__(Convolution::kThreadCount) convolution(Convolution::Params params) {
  Convolution()(params, shared_storage<Convolution>());
}

struct Launches {
  dim3 grid;
  alignas(32) Convolution::Params convolution;
};
static_assert(sizeof(Launches) <= 1024, "the buffer for the launch is too small");

// One thread does the host's work. c may be null, and with ldc = 0 it is a bias.
extern "C" __global__ void set_up(
    Launches* out, half_t* x, half_t* y, half_t* filters, half_t* c, int ldc,
    int batch, int height, int width, int channels_in, int channels_out, int size, int stride, float floor) {
  int pad = size / 2;
  conv::Conv2dProblemSize problem(
      Tensor4DCoord(batch, height, width, channels_in), Tensor4DCoord(channels_out, size, size, channels_in),
      Tensor4DCoord(pad, pad, pad, pad), MatrixCoord(stride, stride), MatrixCoord(1, 1));
  Convolution::Params params(Convolution::Arguments(
      problem, {x, Nhwc::packed(problem.activation_extent())}, {filters, Nhwc::packed(problem.filter_extent())},
      {c, Nhwc(ldc, ldc * problem.Q, ldc * problem.Q * problem.P)}, {y, Nhwc::packed(problem.output_extent())},
      {1.0f, c ? 1.0f : 0.0f, floor}));
  out->grid = grid_in_bands(params);
  out->convolution = params;
}
