#include "corpus.cuh"

CHECK(nearf_exponentials, float, floats, expf(a), exp10f(a), expm1f(a), logf(a), log2f(a), log1pf(a), powf(a, b), cbrtf(a))
CHECK(nearf_trigonometry, float, floats, sinf(a), cosf(a), tanf(a), asinf(a), atan2f(a, b), sinpif(a), hypotf(a, b))
CHECK(nearf_others, float, floats, tanhf(a), coshf(a), asinhf(a), erff(a), erfcf(a), erfinvf(a), lgammaf(fabsf(a)))
CHECK(neard_exponentials, double, doubles, exp(a), log(a), log1p(a), pow(a, b), cbrt(a), rsqrt(a))
CHECK(neard_others, double, doubles, sin(a), cos(a), atan2(a, b), tanh(a), erf(a), hypot(a, b))
