#include "corpus.cuh"

#define F1(text) PTX1(float, text, "f", "f", a)
#define F2(text) PTX2(float, text, "f", "f", a, b)
#define F3(text) PTX3(float, text, "f", "f", a, b, c)
#define MODES(name, ...) name##_rn(__VA_ARGS__), name##_rz(__VA_ARGS__), name##_rd(__VA_ARGS__), name##_ru(__VA_ARGS__)

CHECK(i_float_add_multiply, float, floats, MODES(__fadd, a, b), MODES(__fmul, a, b))
CHECK(i_float_fma, float, floats, MODES(__fmaf, a, b, c), MODES(__fmaf, a, b, -__fmul_rn(a, b)))
CHECK(i_float_flush, float, floats, F2("add.ftz.f32"), F2("mul.ftz.f32"), F3("fma.rn.ftz.f32"), F2("add.sat.f32"),
      F3("fma.rn.sat.f32"), __saturatef(a), F2("min.ftz.f32"), __fmul_rn(a * 0.5f, b))
CHECK(f_divide, float, floats, MODES(__fdiv, a, b), MODES(__frcp, a))
CHECK(f_root, float, floats, MODES(__fsqrt, a), __frsqrt_rn(a), fmodf(a, b), remainderf(a, b), ldexpf(a, 7))
CHECK(f_order, float, floats, fminf(a, b), fmaxf(a, b), fabsf(a), copysignf(a, b), a < b ? c : -c,
      (float)(a >= b), fdimf(a, b), fmaxf(fminf(a, 1.f), -1.f))
CHECK(i_float_tests, float, floats, a < b, !(a >= b), a == b, a != b, isnan(a), isinf(a), a < b || a > b,
      PTX2(u32, "set.gt.u32.f32", "r", "f", a, b))
CHECK(f_whole, float, floats, floorf(a), ceilf(a), truncf(a), rintf(a), roundf(a), F1("cvt.rmi.ftz.f32.f32"))
CHECK(i_float_to_int, float, floats, MODES(__float2int, a), MODES(__float2uint, a))
CHECK(i_float_to_long, float, floats, MODES(__float2ll, a), __float2ull_rz(a), __float2ull_ru(a),
      PTX1(short, "cvt.rzi.s16.f32", "h", "f", a), PTX1(u32, "cvt.rni.u8.f32", "r", "f", a))
CHECK(i_narrow_integers, float, floats, PTX1(u32, "cvt.rzi.s8.f32", "r", "f", a), PTX1(u32, "cvt.rzi.u8.f32", "r", "f", a),
      PTX1(uint16_t, "cvt.rmi.u16.f32", "h", "f", a), PTX1(short, "cvt.rni.s16.f64", "h", "d", (double)a),
      PTX1(u32, "cvt.rpi.ftz.s32.f32", "r", "f", a))
CHECK(i_int_to_float, int, words, MODES(__int2float, a), MODES(__uint2float, a))
CHECK(i_small_to_float, u32, words, (float)(int8_t)a, (float)(uint8_t)(a >> 8), (float)(short)(a >> 16),
      (float)(uint16_t)a, (float)(int8_t)(a >> 24), (double)(int)a, (double)a, (double)(short)a)
CHECK(i_long_to_float, s64, wide, MODES(__ll2float, a), MODES(__ull2float, a))
CHECK(i_long_to_double, s64, wide, MODES(__ll2double, a), MODES(__ull2double, a))
CHECK(d_add_multiply, double, doubles, MODES(__dadd, a, b), MODES(__dmul, a, b))
CHECK(d_fma, double, doubles, MODES(__fma, a, b, c), MODES(__fma, a, b, -__dmul_rn(a, b)))
CHECK(d_divide, double, doubles, a / b, __ddiv_rz(a, b), 1 / a, __drcp_ru(a), sqrt(a), __dsqrt_rd(a), fmod(a, b))
CHECK(d_order, double, doubles, fmin(a, b), fmax(a, b), fabs(a), a < b ? c : -c, floor(a), ceil(a), rint(a), round(a))
CHECK(i_double_to_int, double, doubles, MODES(__double2int, a), __double2uint_rz(a), __double2ll_rn(a),
      __double2ull_rz(a), (a < b) + 2 * (a != c) + 4 * isnan(a))
CHECK(f_from_double, double, doubles, MODES(__double2float, a))
CHECK(d_from_float, float, floats, (double)a, (double)-fabsf(a), PTX1(double, "cvt.ftz.f64.f32", "d", "f", a))
CHECK(nearf_special, float, floats, F1("rcp.approx.f32"), F1("rsqrt.approx.f32"), F1("sqrt.approx.f32"),
      F1("ex2.approx.f32"), F1("lg2.approx.f32"), F1("ex2.approx.ftz.f32"), __fdividef(a, b), F2("div.full.f32"))
CHECK(nearf_fast_trigonometry, u32, words, 2 + __sinf(a % 1000 * 0.006f - 3), 2 + __cosf(a % 1000 * 0.006f - 3))
#if __CUDA_ARCH__ >= 750
CHECK(nearf_fast_tanh, float, floats, F1("tanh.approx.f32"))
#endif
#if __CUDA_ARCH__ >= 800
CHECK(i_float_keep_nan, float, floats, F2("min.NaN.f32"), F2("max.NaN.f32"), PTX1(u32, "cvt.rna.tf32.f32", "r", "f", a) >> 13)
#endif
#if __CUDA_ARCH__ >= 860
CHECK(i_float_xor_sign, float, floats, F2("min.xorsign.abs.f32"), F2("max.NaN.xorsign.abs.f32"))
#endif
#if __CUDA_ARCH__ >= 900
CHECK(i_to_tf32, float, floats, PTX1(u32, "cvt.rn.tf32.f32", "r", "f", a), PTX1(u32, "cvt.rz.relu.tf32.f32", "r", "f", a))
#endif
