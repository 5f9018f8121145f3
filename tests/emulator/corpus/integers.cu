#include "corpus.cuh"

CHECK(i_add, u32, words, a + b + c, a - b - c, -a + 5, a * b + c, a * 12 - b, (a << 3) + b, (a >> 5) + b, b - (a << 4))
CHECK(i_divide, u32, words, a / (b | 1), a % (b | 1), a / 7, a % 10, a / (b % 100 + 1), __umulhi(a, b), __umul24(a, b))
CHECK(i_signed, int, words, a / (b | 2), a % (b | 2), a / 7, a % 10, a / 16, __mulhi(a, b), abs(a), (a >> 7) + b)
CHECK(i_order, int, words, min(a, b), max(a, b), min((u32)a, (u32)b), max(max(a, b), c), a < b ? c : 7,
      (a < b) + 2 * (a >= c) + 4 * ((u32)a > (u32)c), (a < b) != (b < c), min(max(a, -5), 9))
CHECK(i_logic, u32, words, a & b | ~c, a ^ b ^ c, a & b | b & c | a & c, ~(a | b), a & 0xff00 | b & 0xff,
      (a & 4) ? b : c, (a & b) != 0, ~a & (b ^ c))
CHECK(i_shift, u32, words, a << (b & 31), a >> (b & 31), (int)a >> (b & 31), __funnelshift_l(a, b, c),
      __funnelshift_r(a, b, c), __funnelshift_lc(a, b, c & 63), __funnelshift_rc(a, b, c & 63), R2("shr.s32"))
CHECK(i_bits, u32, words, __popc(a), __clz(a), __ffs(a), __brev(a), R1("bfind.s32"), R1("bfind.shiftamt.u32"),
      R2("shl.b32"), __fns(a, b & 31, 2))
CHECK(i_fields, u32, words, PTX3(u32, "bfe.u32", "r", "r", a, b & 31, c & 63),
      PTX3(u32, "bfe.s32", "r", "r", a, b & 31, c & 63), a & ((1u << (b & 31)) - 1), (int)(a << 20) >> 24,
      PTX2(u32, "bmsk.clamp.b32", "r", "r", a & 63, b & 63), R2("bmsk.wrap.b32"), R2("szext.wrap.s32"),
      PTX2(u32, "szext.clamp.u32", "r", "r", a, b & 63))
CHECK(i_permute, u32, words, R3("prmt.b32"), __byte_perm(a, b, 0x5140), R3("prmt.b32.f4e"), R3("prmt.b32.b4e"),
      R3("prmt.b32.rc8"), R3("prmt.b32.ecl"), R3("prmt.b32.ecr"), R3("prmt.b32.rc16"))
CHECK(i_small, int, words, (int8_t)a * (int8_t)b, (short)a / ((short)b | 2), (uint8_t)a % ((uint8_t)b | 1),
      max((short)a, (short)b), (int)(int8_t)(a >> 8), (uint16_t)(a * b), abs((short)a), __mul24(a, b))
CHECK(i_dot, u32, words, R3("dp4a.s32.s32"), R3("dp4a.u32.u32"), R3("dp4a.u32.s32"), R3("dp2a.lo.s32.s32"),
      R3("dp2a.hi.u32.s32"), __sad(a, b, c), __usad(a, b, c), __hadd((int)a, (int)b))
CHECK(i_simd, u32, words, __vadd4(a, b), __vabsdiffu4(a, b), __vsadu4(a, b), __vmaxs2(a, b), __vaddss2(a, b),
      __vcmpgtu4(a, b), __vabsdiffs4(a, b), __vsub2(a, b))
CHECK(i_dynamic_programming, int, words, __vimax3_s32(a, b, c), __viaddmax_s32(a >> 1, b >> 1, c),
      __vimin_s32_relu(a, b), __viaddmin_u32(a, b, c), __vimax3_s16x2(a, b, c), __viaddmax_s16x2_relu(a, b, c),
      __vimin3_u16x2(a, b, c), [&] { bool won; int most = __vibmax_s32(a, b, &won); return most ^ won; }())
CHECK(i_saturate, u32, words, R1("cvt.sat.s8.s32"), R1("cvt.sat.u8.s32"), R1("cvt.sat.s16.s32"),
      R1("cvt.sat.u16.u32"), R2("add.sat.s32"), R3("mad.hi.s32"), R3("mad.hi.u32"), R3("mad.hi.sat.s32"))
#if __CUDA_ARCH__ >= 750
CHECK(i_pack, u32, words, R3("cvt.pack.sat.s8.s32.b32"), R3("cvt.pack.sat.u8.s32.b32"),
      R3("cvt.pack.sat.s4.s32.b32"), R2("cvt.pack.sat.s16.s32"), R2("cvt.pack.sat.u16.s32"))
#endif
CHECK(i_add64, u64, wide, a + b + c, a - b, -a, a - b - c, a * b + c, (a << 3) + b, b - (a << 2), b - (int)a * 8ll)
CHECK(i_multiply64, u64, wide, __umul64hi(a, b), __mul64hi(a, b), (s64)(int)a * (int)b + c, (u64)(u32)a * (u32)b,
      c - (u64)(u32)a * (u32)b, (s64)(int)a * 4 + b, a * 0x9E3779B97F4A7C15ull, c - a * b)
CHECK(i_divide64, u64, wide, a / (b | 1), a % (b | 1), (s64)a / (s64)(b | 2), (s64)a % (s64)(b | 2), a / 1000,
      (s64)a / 7, a % 1000003, a / ((b >> 40) + 1))
CHECK(i_shift64, u64, wide, a << (b & 63), a >> (b & 63), (s64)a >> (b & 63), a << 13 | a >> 51, (s64)a >> 40,
      [&] { u64 d; asm("shl.b64 %0, %1, %2;" : "=l"(d) : "l"(a), "r"((u32)b & 127)); return d; }(),
      [&] { u64 d; asm("shr.s64 %0, %1, %2;" : "=l"(d) : "l"(a), "r"((u32)b & 127)); return d; }(),
      [&] { u64 d; asm("shr.u64 %0, %1, %2;" : "=l"(d) : "l"(a), "r"((u32)b & 127)); return d; }())
CHECK(i_order64, s64, wide, min(a, b), max((u64)a, (u64)b), llabs(a), (a < b) + 2 * (a == c) + 4 * ((u64)a >= (u64)c),
      __popcll(a), __clzll(a), __ffsll(a), __brevll(a))

CHECK(i_offsets, s64, wide, b - ((s64)(int)a << 5), b - (a >> 7), (int)b - ((int)a >> 9), (u32)b - ((u32)a >> 9),
      b + (a << 35), c - (u64)(u32)a * 16, (s64)(int)a * -24 + b, (int)a / -8)

KERNEL(i_carry_chain) {
  u32 a = in->words[0][I], b = in->words[1][I], c = in->words[2][I], r[6];
  asm("add.cc.u32 %0, %6, %7; addc.cc.u32 %1, %7, %8; madc.hi.cc.u32 %2, %6, %7, %8;"
      "madc.lo.u32 %3, %6, %8, %7; sub.cc.u32 %4, %6, %7; subc.u32 %5, %8, %6;"
      : "=&r"(r[0]), "=&r"(r[1]), "=&r"(r[2]), "=&r"(r[3]), "=&r"(r[4]), "=&r"(r[5]) : "r"(a), "r"(b), "r"(c));
  put(out, r[0], r[1], r[2], r[3], r[4], r[5]);
}

// Arithmetic on block-wide values, which goes to the uniform datapath.
KERNEL(i_uniform) {
  u32 a = blockIdx.x * 2654435761u + gridDim.x, b = blockDim.x * 40503u;
  u64 total = 0;
#pragma unroll 1
  for (u32 k = 0; k < gridDim.x + 3; ++k) {
    a = a * b + __popc(a) + __clz(b) + (a > b ? __brev(a) : __byte_perm(a, b, 0x2514));
    b = (b >> (k & 7)) ^ (a << 3) ^ ((int)(a << 9) >> 20);
    total += (u64)a * b + ((s64)(int)a << 4);
    out[k * N + I] = total + in->words[0][(a + k) % N];
  }
}

// More live predicates than there are predicate registers.
KERNEL(i_many_predicates) {
  u32 a = in->words[0][I], total = 0;
  bool p[12];
  for (int k = 0; k < 12; ++k) p[k] = in->words[1][(I + k) % N] > a;
#pragma unroll 1
  for (int round = 0; round < gridDim.x + 1; ++round)
    for (int k = 0; k < 12; ++k) {
      if (p[k]) total += in->words[2][(round * 12 + k) % N];
      if (a >> k & 1) total ^= in->words[0][round + k];
    }
  OUT(0) = total;
}
