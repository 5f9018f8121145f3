// Every mma.sync shape and type, on small whole numbers so that no rounding takes place.
#include <mma.h>
#include "corpus.cuh"

__device__ u32 any_bits(int k) { u32 x = (I * 16 + k + 1) * 2654435761u; return (x ^ x >> 15) * 2246822519u; }
__device__ float whole(int k) { return (int)(any_bits(k) >> 29) - 3; }
__device__ u32 f32(int k) { return bits<u32>(whole(k)); }
__device__ u32 f16(int k) { return bits<u32>(__floats2half2_rn(whole(k), whole(k + 5000))); }
__device__ u32 bf16(int k) { return f32(k) | f32(k + 5000) >> 16; }
__device__ u32 fp8(int k) { return any_bits(k) & 0x84848484 | 0x40404040; }
// Two different places of four, in ascending order, for each group of a sparse matrix.
__device__ u32 pairs(u32 choices, int count) {
  u32 metadata = 0;
  for (int k = 0; k < 8; ++k) metadata |= (choices >> (any_bits(20 + k) >> 20) % count * 4 & 15) << 4 * k;
  return metadata;
}

#define A1 "{%8}"
#define A2 "{%8, %9}"
#define A4 "{%8, %9, %10, %11}"
#define B1 "{%12}"
#define B2 "{%12, %13}"
#define B4 "{%12, %13, %14, %15}"
#define C2 "{%0, %1}"
#define C4 "{%0, %1, %2, %3}"
#define C8 "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define RUN(name, text, input, sum, metadata)                                                               \
  KERNEL(name) {                                                                                            \
    u32 d[8];                                                                                               \
    for (int k = 0; k < 8; ++k) d[k] = sum(8 + k);                                                          \
    asm(text : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]), "+r"(d[4]), "+r"(d[5]), "+r"(d[6]), "+r"(d[7]) \
        : "r"(input(0)), "r"(input(1)), "r"(input(2)), "r"(input(3)), "r"(input(4)), "r"(input(5)),         \
          "r"(input(6)), "r"(input(7)), "r"(metadata));                                                     \
    put(out, d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7]);                                               \
  }
#define MMA(name, form, A, B, C, input, sum) \
  RUN(name, "mma.sync.aligned." form " " C ", " A ", " B ", " C ";", input, sum, 0)
#define SPARSE(name, form, A, B, C, input, sum, metadata, selector) \
  RUN(name, "mma.sp.sync.aligned." form " " C ", " A ", " B ", " C ", %16, " #selector ";", input, sum, metadata)
#define TWO_OF_FOUR pairs(0xED9C84, 6)
#define ONE_OF_TWO pairs(0xE4, 2)

MMA(i_m8n8k4_row_col, "m8n8k4.row.col.f32.f16.f16.f32", A2, B2, C8, f16, f32)
MMA(i_m8n8k4_col_row, "m8n8k4.col.row.f32.f16.f16.f32", A2, B2, C8, f16, f32)
MMA(i_m8n8k4_row_row_f16, "m8n8k4.row.row.f16.f16.f16.f16", A2, B2, C4, f16, f16)
MMA(i_m8n8k4_col_col_f16, "m8n8k4.col.col.f16.f16.f16.f16", A2, B2, C4, f16, f16)
RUN(i_m8n8k4_widening, "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f16 " C8 ", " A2 ", " B2 ", " C4 ";", f16, f16, 0)
#if __CUDA_ARCH__ >= 750
MMA(i_m16n8k8, "m16n8k8.row.col.f32.f16.f16.f32", A2, B1, C4, f16, f32)
MMA(i_m16n8k8_f16, "m16n8k8.row.col.f16.f16.f16.f16", A2, B1, C2, f16, f16)
MMA(i_m8n8k16_s8, "m8n8k16.row.col.satfinite.s32.s8.u8.s32", A1, B1, C2, any_bits, any_bits)
MMA(i_m8n8k32_s4, "m8n8k32.row.col.s32.u4.s4.s32", A1, B1, C2, any_bits, any_bits)
MMA(i_m8n8k128_xor, "m8n8k128.row.col.s32.b1.b1.s32.xor.popc", A1, B1, C2, any_bits, any_bits)
#endif
#if __CUDA_ARCH__ >= 800
MMA(i_m16n8k16, "m16n8k16.row.col.f32.f16.f16.f32", A4, B2, C4, f16, f32)
MMA(i_m16n8k16_f16, "m16n8k16.row.col.f16.f16.f16.f16", A4, B2, C2, f16, f16)
MMA(i_m16n8k8_bf16, "m16n8k8.row.col.f32.bf16.bf16.f32", A2, B1, C4, bf16, f32)
MMA(i_m16n8k16_bf16, "m16n8k16.row.col.f32.bf16.bf16.f32", A4, B2, C4, bf16, f32)
MMA(i_m16n8k4_tf32, "m16n8k4.row.col.f32.tf32.tf32.f32", A2, B1, C4, f32, f32)
MMA(i_m16n8k8_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32", A4, B2, C4, f32, f32)
MMA(i_m16n8k16_u8, "m16n8k16.row.col.s32.u8.u8.s32", A2, B1, C4, any_bits, any_bits)
MMA(i_m16n8k32_s8, "m16n8k32.row.col.s32.s8.s8.s32", A4, B2, C4, any_bits, any_bits)
MMA(i_m16n8k32_s4, "m16n8k32.row.col.s32.s4.s4.s32", A2, B1, C4, any_bits, any_bits)
MMA(i_m16n8k64_s4, "m16n8k64.row.col.s32.s4.u4.s32", A4, B2, C4, any_bits, any_bits)
MMA(i_m16n8k128_and, "m16n8k128.row.col.s32.b1.b1.s32.and.popc", A2, B1, C4, any_bits, any_bits)
MMA(i_m16n8k256_xor, "m16n8k256.row.col.s32.b1.b1.s32.xor.popc", A4, B2, C4, any_bits, any_bits)
SPARSE(i_sparse_k16, "m16n8k16.row.col.f32.f16.f16.f32", A2, B2, C4, f16, f32, TWO_OF_FOUR, 2)
SPARSE(i_sparse_k32, "m16n8k32.row.col.f32.bf16.bf16.f32", A4, B4, C4, bf16, f32, TWO_OF_FOUR, 1)
SPARSE(i_sparse_k32_f16, "m16n8k32.row.col.f16.f16.f16.f16", A4, B4, C2, f16, f16, TWO_OF_FOUR, 0)
SPARSE(i_sparse_k8_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32", A2, B2, C4, f32, f32, ONE_OF_TWO, 3)
SPARSE(i_sparse_k16_tf32, "m16n8k16.row.col.f32.tf32.tf32.f32", A4, B4, C4, f32, f32, ONE_OF_TWO, 1)
SPARSE(i_sparse_k32_s8, "m16n8k32.row.col.s32.s8.s8.s32", A2, B2, C4, any_bits, any_bits, TWO_OF_FOUR, 1)
SPARSE(i_sparse_k64_s8, "m16n8k64.row.col.s32.s8.u8.s32", A4, B4, C4, any_bits, any_bits, TWO_OF_FOUR, 0)
SPARSE(i_sparse_k64_s4, "m16n8k64.row.col.s32.s4.s4.s32", A2, B2, C4, any_bits, any_bits, TWO_OF_FOUR, 1)
SPARSE(i_sparse_k128_s4, "m16n8k128.row.col.s32.s4.s4.s32", A4, B4, C4, any_bits, any_bits, TWO_OF_FOUR, 0)

#define DOUBLES(name, shape, A, B, C)                                                                        \
  KERNEL(name) {                                                                                             \
    double d[8], x[12];                                                                                      \
    for (int k = 0; k < 8; ++k) d[k] = whole(12 + k);                                                        \
    for (int k = 0; k < 12; ++k) x[k] = whole(k);                                                            \
    asm("mma.sync.aligned." shape ".row.col.f64.f64.f64.f64 " C ", " A ", " B ", " C ";"                     \
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3]), "+d"(d[4]), "+d"(d[5]), "+d"(d[6]), "+d"(d[7])     \
        : "d"(x[0]), "d"(x[1]), "d"(x[2]), "d"(x[3]), "d"(x[4]), "d"(x[5]), "d"(x[6]), "d"(x[7]), "d"(x[8]), \
          "d"(x[9]), "d"(x[10]), "d"(x[11]));                                                                \
    put(out, d[0], d[1], d[2], d[3]);                                                                        \
  }
DOUBLES(i_m8n8k4_f64, "m8n8k4", A1, B1, C2)
#endif
#if __CUDA_ARCH__ >= 890
MMA(i_m16n8k32_e4m3, "m16n8k32.row.col.f32.e4m3.e4m3.f32", A4, B2, C4, fp8, f32)
MMA(i_m16n8k32_e5m2, "m16n8k32.row.col.f32.e5m2.e4m3.f32", A4, B2, C4, fp8, f32)
MMA(i_m16n8k32_e4m3_f16, "m16n8k32.row.col.f16.e4m3.e4m3.f16", A4, B2, C2, fp8, f16)
SPARSE(i_sparse_k64_e4m3, "m16n8k64.row.col.f32.e4m3.e5m2.f32", A4, B4, C4, fp8, f32, TWO_OF_FOUR, 0)
#endif
#if __CUDA_ARCH__ >= 900
DOUBLES(i_m16n8k4_f64, "m16n8k4", A2, B1, C4)
DOUBLES(i_m16n8k8_f64, "m16n8k8", A4, B2, C4)
DOUBLES(i_m16n8k16_f64, "m16n8k16", "{%8, %9, %10, %11, %16, %17, %18, %19}", B4, C4)
#endif

using namespace nvcuda::wmma;

template <int M, int Columns, class LayoutA, class LayoutB, class Sum> __device__ void multiply(u64* out) {
  __shared__ __align__(32) u32 tiles[2][256];
  for (int k = 0; k < 8; ++k) tiles[k / 4][k % 4 * 64 + threadIdx.x] = f16(k);
  __syncthreads();
  fragment<matrix_a, M, Columns, 16, half, LayoutA> a;
  fragment<matrix_b, M, Columns, 16, half, LayoutB> b;
  fragment<accumulator, M, Columns, 16, Sum> c;
  fill_fragment(c, 1);
  load_matrix_sync(a, (half*)tiles[0], 16);
  load_matrix_sync(b, (half*)tiles[1], 16);
  mma_sync(c, a, b, c);
  store_matrix_sync((Sum*)(out + I / 32 * N), c, Columns, mem_row_major);
}
KERNEL(i_wmma_16x16) { multiply<16, 16, row_major, col_major, float>(out); }
KERNEL(i_wmma_16x16_f16) { multiply<16, 16, col_major, row_major, half>(out); }
KERNEL(i_wmma_32x8) { multiply<32, 8, row_major, row_major, float>(out); }
