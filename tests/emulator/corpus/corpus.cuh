// Every kernel of the corpus runs as 2 blocks of 64 threads on the same inputs, and fills out[8][128].
// A kernel's prefix says how its results are compared: see tests/emulator/test_corpus.py.
#include <cstdint>

typedef uint32_t u32;
typedef unsigned long long u64;
typedef long long s64;
constexpr int N = 128;

struct Inputs {
  u64 wide[3][N];
  double doubles[3][N];
  u32 words[3][N];
  float floats[3][N];
  u32 halves[3][N];   // Pairs of f16.
  u32 bfloats[3][N];  // Pairs of bf16.
};

template <class To, class From> __device__ To bits(From value) {
  To result{};
  memcpy(&result, &value, sizeof(From) < sizeof(To) ? sizeof(From) : sizeof(To));
  return result;
}

#define KERNEL(name) extern "C" __global__ void name(const Inputs* in, u64* out)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define OUT(row) out[(row) * N + I]

// Up to eight expressions of a, b and c.
template <class... T> __device__ void put(u64* out, T... values) {
  int row = 0;
  ((OUT(row++) = bits<u64>(values)), ...);
}
#define CHECK(name, T, field, ...)                                                                  \
  KERNEL(name) {                                                                                    \
    [[maybe_unused]] T a = bits<T>(in->field[0][I]), b = bits<T>(in->field[1][I]),                  \
                       c = bits<T>(in->field[2][I]);                                                \
    put(out, __VA_ARGS__);                                                                          \
  }

// One PTX instruction as an expression. `r` and `x` are the constraints of its result and sources.
#define PTX1(T, text, r, x, a) [&] { T d; asm(text " %0, %1;" : "=" r(d) : x(a)); return d; }()
#define PTX2(T, text, r, x, a, b) [&] { T d; asm(text " %0, %1, %2;" : "=" r(d) : x(a), x(b)); return d; }()
#define PTX3(T, text, r, x, a, b, c) \
  [&] { T d; asm(text " %0, %1, %2, %3;" : "=" r(d) : x(a), x(b), x(c)); return d; }()
#define R1(text) PTX1(u32, text, "r", "r", a)
#define R2(text) PTX2(u32, text, "r", "r", a, b)
#define R3(text) PTX3(u32, text, "r", "r", a, b, c)
