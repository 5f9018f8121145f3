#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "corpus.cuh"

#define H1(text) PTX1(uint16_t, text, "h", "h", (uint16_t)a)
#define TO_PAIR(text) PTX2(u32, text, "r", "f", a, b)
#define MODES(name, x) name##_rn(x), name##_rz(x), name##_rd(x), name##_ru(x)

CHECK(i_half2, half2, halves, __hadd2_rn(a, b), __hsub2_rn(a, b), __hmul2_rn(a, b), __hfma2(a, b, c), __hfma2_sat(a, b, c),
      __hfma2(__lowhigh2highlow(a), __high2half2(b), __low2half2(c)), __hfma2(a, __floats2half2_rn(1.5f, -3.f), c),
      __hadd2_rn(__habs2(a), __hneg2(b)))
CHECK(i_half, half, halves, __hadd_rn(a, b), __hmul_rn(a, b), __hfma(a, b, c), __hmul_sat(a, b), a < b, __hneu(a, b),
      __hisnan(a), __hgt(a, b) ? c : a)
CHECK(i_half2_tests, half2, halves, __hlt2(a, b), __hgeu2(a, b), __heq2_mask(a, b), __hble2(a, b), __hmax2(a, b),
      __hmin2(a, b), __hisnan2(a))
CHECK(i_half_flush, u32, halves, R2("add.ftz.f16x2"), R2("mul.ftz.f16x2"), R3("fma.rn.ftz.f16x2"))
CHECK(f_from_half, half2, halves, __low2float(a), __high2float(a), __low2float(a) * __high2float(b))
CHECK(i_half_to_int, half, halves, MODES(__half2int, a), __half2short_rz(a), __half2ull_rz(a), hfloor(a), hrint(a))
CHECK(i_to_half, float, floats, MODES(__float2half, a), __floats2half2_rn(a, b), __float2bfloat16_rn(a),
      __float2bfloat16_rz(a), __floats2bfloat162_rn(a, b))
CHECK(i_int_to_half, int, words, MODES(__int2half, a >> 15), __short2half_rn(a), __ull2half_rn(a))
CHECK(h_from_double, double, doubles, __double2half(a))
CHECK(nearh_library, half2, halves, h2exp(a), h2log(a), h2sqrt(a), h2rcp(a), __h2div(a, b), h2rsqrt(a))
#if __CUDA_ARCH__ >= 750
CHECK(nearh_special, u32, halves, R1("ex2.approx.f16x2"), R1("tanh.approx.f16x2"), H1("tanh.approx.f16"))
#endif
#if __CUDA_ARCH__ >= 800
CHECK(i_bfloat2, nv_bfloat162, bfloats, __hadd2_rn(a, b), __hmul2_rn(a, b), __hfma2(a, b, c), __hfma2_relu(a, b, c),
      __hmax2(a, b), __hmin2_nan(a, b), __hfma2(a, __floats2bfloat162_rn(1.5f, -3.f), c), __hlt2(a, b))
CHECK(i_bfloat, nv_bfloat16, bfloats, __hadd_rn(a, b), __hfma(a, b, c), a < b, __bfloat162int_rz(a), __bfloat162float(a) > 1)
CHECK(i_int_to_bfloat, int, words, MODES(__int2bfloat16, a))
CHECK(i_half_rectify, half2, halves, __hfma2_relu(a, b, c), __hmax2_nan(a, b))
CHECK(i_pack_floats, float, floats, TO_PAIR("cvt.rz.f16x2.f32"), TO_PAIR("cvt.rn.relu.f16x2.f32"),
      TO_PAIR("cvt.rz.bf16x2.f32"), TO_PAIR("cvt.rn.relu.bf16x2.f32"), TO_PAIR("cvt.rn.satfinite.f16x2.f32"))
#endif
#if __CUDA_ARCH__ >= 890
CHECK(i_to_fp8, float, floats, PTX2(uint16_t, "cvt.rn.satfinite.e4m3x2.f32", "h", "f", a, b),
      PTX2(uint16_t, "cvt.rn.satfinite.e5m2x2.f32", "h", "f", a, b),
      PTX2(uint16_t, "cvt.rn.satfinite.relu.e4m3x2.f32", "h", "f", a, b),
      PTX2(uint16_t, "cvt.rn.satfinite.e4m3x2.f32", "h", "f", b, c) |
          PTX2(uint16_t, "cvt.rn.satfinite.e4m3x2.f32", "h", "f", c, a) << 16)
CHECK(i_half_to_fp8, u32, halves, PTX1(uint16_t, "cvt.rn.satfinite.e4m3x2.f16x2", "h", "r", a),
      PTX1(uint16_t, "cvt.rn.satfinite.e5m2x2.f16x2", "h", "r", a))
CHECK(i_from_fp8, u32, words, PTX1(u32, "cvt.rn.f16x2.e4m3x2", "r", "h", (uint16_t)a),
      PTX1(u32, "cvt.rn.f16x2.e5m2x2", "r", "h", (uint16_t)(a >> 16)))
#endif
