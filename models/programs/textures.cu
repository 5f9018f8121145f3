// Textures and surfaces. Texel (x, y, z) of each image holds x + 10 y + 100 z.
#include <cmath>

#include "check.cuh"

constexpr int W = 8, H = 4, D = 6;
struct Objects { cudaTextureObject_t plain, smooth, wrapped, mirrored, bordered, row, volume, layers, cube, bytes; };

__global__ void sample(Objects t, const cudaTextureObject_t* by_lane, float* out) {
  out[32 + threadIdx.x] = tex2D<float>(by_lane[threadIdx.x % 2], 2.75f, 1.5f);
  if (threadIdx.x) return;
  *out++ = tex2D<float>(t.plain, 2.9f, 1.1f);
  *out++ = tex2D<float>(t.plain, -3, 9);
  *out++ = tex2D<float>(t.smooth, 2.75f, 2);
  *out++ = tex2D<float>(t.smooth, 2.8f, 0.5f);
  *out++ = tex2D<float>(t.wrapped, 1.2f, -0.1f);
  *out++ = tex2D<float>(t.mirrored, 1.2f, -0.3f);
  *out++ = tex2D<float>(t.bordered, 8.5f, 1);
  *out++ = tex1D<float>(t.row, 4);
  *out++ = tex3D<float>(t.volume, 1.5f, 2.5f, 3.25f);
  *out++ = tex2DLayered<float>(t.layers, 1, 2, 5);
  *out++ = texCubemap<float>(t.cube, -0.25f, -1, 0.75f);
  float4 four = tex2Dgather<float4>(t.plain, 2, 2);
  *out++ = four.x, *out++ = four.y, *out++ = four.z, *out++ = four.w;
  four = tex1Dfetch<float4>(t.bytes, 1);
  *out++ = four.y, *out++ = four.w;
  *out++ = tex1Dfetch<float4>(t.bytes, 2).x;
  *out++ = tex2Dgather<float4>(by_lane[0], 2, 2).y;
}
const float EXPECTED[] = {12, 30, 17.25f, 2 + 77 / 256.f, 31, 16, 0, 3.5f, 296, 521, 301, 21, 22, 12, 11, 0.2f, 1, 0, 22};

__global__ void negate(cudaSurfaceObject_t surface, float* out) {
  surf2Dwrite(-surf2Dread<float>(surface, 4 * threadIdx.x, threadIdx.y), surface, 4 * threadIdx.x, threadIdx.y);
  __syncthreads();
  out[0] = surf2Dread<float>(surface, 400, 1, cudaBoundaryModeClamp);
  out[1] = surf2Dread<float>(surface, 400, 1, cudaBoundaryModeZero);
}

cudaResourceDesc image(cudaExtent extent, unsigned flags = 0) {
  static float texels[D][H][W];
  for (int i = 0; i < D * H * W; ++i) texels[i / W / H][i / W % H][i % W] = i % W + i / W % H * 10 + i / W / H * 100;
  cudaResourceDesc resource = {cudaResourceTypeArray};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  OK(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {texels, W * 4, W, H}, copy.dstArray = resource.res.array.array, copy.kind = cudaMemcpyHostToDevice;
  copy.extent = {extent.width, extent.height + !extent.height, extent.depth + !extent.depth};
  OK(cudaMemcpy3D(&copy));
  return resource;
}

cudaTextureObject_t texture(cudaResourceDesc resource, bool smooth = false,
                            cudaTextureAddressMode edge = cudaAddressModeClamp, bool normalised = false) {
  cudaTextureDesc how = {{edge, edge, edge}, smooth ? cudaFilterModeLinear : cudaFilterModePoint};
  how.normalizedCoords = normalised;
  if (resource.resType == cudaResourceTypeLinear) how.readMode = cudaReadModeNormalizedFloat;
  cudaTextureObject_t made;
  OK(cudaCreateTextureObject(&made, &resource, &how, nullptr));
  return made;
}

// Each texel of level n holds 8 n + its x.
__global__ void by_level(cudaTextureObject_t nearest, cudaTextureObject_t blended, float* out) {
  const float details[] = {-1, 0.25f, 0.75f, 1.5f, 9};
  out[threadIdx.x] = tex2DLod<float>(nearest, 0.6f, 0.5f, details[threadIdx.x]);
  out[5 + threadIdx.x] = tex2DLod<float>(blended, 0.6f, 0.5f, details[threadIdx.x]);
}

void mipmaps(float* out) {
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {W, H, 0}, 3));
  for (int n = 0; n < 3; ++n) {
    float texels[H][W];
    cudaArray_t level;
    for (int i = 0; i < H * W; ++i) texels[i / W][i % W] = 8 * n + i % W;
    OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, n));
    OK(cudaMemcpy2DToArray(level, 0, 0, texels, W * 4, W * 4 >> n, H >> n, cudaMemcpyHostToDevice));
  }
  cudaTextureDesc how = {};
  cudaTextureObject_t nearest, blended;
  how.normalizedCoords = 1, how.maxMipmapLevelClamp = 2;
  OK(cudaCreateTextureObject(&nearest, &resource, &how, nullptr));
  how.mipmapFilterMode = cudaFilterModeLinear, how.mipmapLevelBias = 0.25f, how.maxMipmapLevelClamp = 1.875f;
  OK(cudaCreateTextureObject(&blended, &resource, &how, nullptr));
  by_level<<<1, 5>>>(nearest, blended, out);
  OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
  OK(cudaDeviceSynchronize());
  const float expected[] = {4, 4, 10, 17, 17, 4, 7, 10, 15.25f, 16.125f};  // The levels give 4, 10 and 17.
  int wrong = 0;
  for (int i = 0; i < 10; ++i)
    if (out[i] != expected[i]) wrong += printf("level %d gives %f, not %f\n", i, out[i], expected[i]);
  EXPECT(!wrong);
}

int main() {
  cudaResourceDesc plane = image({W, H, 0}, cudaArrayTextureGather), bytes = {cudaResourceTypeLinear};
  unsigned char values[] = {0, 0, 0, 0, 0, 51, 0, 255};
  bytes.res.linear = {nullptr, cudaCreateChannelDesc<uchar4>(), 8};
  OK(cudaMalloc(&bytes.res.linear.devPtr, 8));
  OK(cudaMemcpy(bytes.res.linear.devPtr, values, 8, cudaMemcpyHostToDevice));
  Objects t = {texture(plane), texture(plane, true), texture(plane, false, cudaAddressModeWrap, true),
               texture(plane, false, cudaAddressModeMirror, true), texture(plane, false, cudaAddressModeBorder),
               texture(image({W, 0, 0}), true), texture(image({W, H, D}), true),
               texture(image({W, H, D}, cudaArrayLayered)),
               texture(image({H, H, 6}, cudaArrayCubemap), false, cudaAddressModeClamp, true), texture(bytes)};
  auto* by_lane = managed<cudaTextureObject_t>(2);
  float *out = managed<float>(64), back[H][W];
  by_lane[0] = t.plain, by_lane[1] = t.smooth;
  sample<<<1, 32>>>(t, by_lane, out);
  OK(cudaDeviceSynchronize());
  int wrong = 0;
  for (int i = 0; i < 19; ++i)
    if (!(fabs(out[i] - EXPECTED[i]) < 1e-5)) wrong += printf("fetch %d gives %f, not %f\n", i, out[i], EXPECTED[i]);
  EXPECT(!wrong && out[62] == 12 && out[63] == 12.25f);

  cudaSurfaceObject_t surface;
  cudaResourceDesc canvas = image({W, H, 0}, cudaArraySurfaceLoadStore);
  OK(cudaCreateSurfaceObject(&surface, &canvas));
  negate<<<1, dim3(W, H)>>>(surface, out);
  OK(cudaMemcpy2DFromArray(back, W * 4, canvas.res.array.array, 0, 0, W * 4, H, cudaMemcpyDeviceToHost));
  EXPECT(back[3][5] == -35 && out[0] == -17 && out[1] == 0);
  OK(cudaDestroySurfaceObject(surface));
  OK(cudaFreeArray(canvas.res.array.array));
  mipmaps(out);
  return passed();
}
