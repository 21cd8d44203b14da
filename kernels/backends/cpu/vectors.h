// Code for each vector width in one module, chosen by the processor that it runs on.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace fleetmark::kernels::cpu {

// The bytes in a vector register, as a type.
template <int kBytes>
using Width = std::integral_constant<int, kBytes>;

template <typename T, int kBytes>
struct VectorOf {
  // A `using` alias would lose the attribute.
  typedef T Type __attribute__((vector_size(kBytes)));
};
template <typename T, int kBytes>
using Vector = typename VectorOf<T, kBytes>::Type;

// Neither needs an aligned address.
template <typename V>
[[gnu::always_inline]] inline V Load(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}
template <typename V>
[[gnu::always_inline]] inline void Store(void* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

// `flatten` compiles all that the body calls into these functions, and so for their instructions.
template <typename Body>
[[gnu::flatten]] void OnBaseline(const Body& body) {
  body(Width<16>{});
}

#ifdef __x86_64__

template <typename Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void OnAvx2(const Body& body) {
  body(Width<32>{});
}
template <typename Body>
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,avx512bw,fma")]] void OnAvx512(
    const Body& body) {
  body(Width<64>{});
}

inline int VectorBytes() {
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    return 64;
  }
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 32 : 16;
}

// Calls `body(Width<N>{})`, compiled for the widest vectors that this processor has.
template <typename Body>
void WithWidestVectors(const Body& body) {
  const int bytes = VectorBytes();
  if (bytes == 64) return OnAvx512(body);
  if (bytes == 32) return OnAvx2(body);
  OnBaseline(body);
}

// Copies one vector to an aligned address past the cache, which spares reading its line first.
inline void Stream(Width<16>, void* to, const void* from) {
  _mm_stream_si128(static_cast<__m128i*>(to), Load<__m128i>(from));
}
[[gnu::target("avx2")]] inline void Stream(Width<32>, void* to, const void* from) {
  _mm256_stream_si256(static_cast<__m256i*>(to),
                      _mm256_loadu_si256(static_cast<const __m256i*>(from)));
}
[[gnu::target("avx512f")]] inline void Stream(Width<64>, void* to, const void* from) {
  _mm512_stream_si512(static_cast<__m512i*>(to), _mm512_loadu_si512(from));
}
// Makes this thread's streamed stores visible to the others.
inline void FinishStreaming() { _mm_sfence(); }

#else

inline int VectorBytes() { return 16; }
template <typename Body>
void WithWidestVectors(const Body& body) {
  OnBaseline(body);
}
// Arm cores see for themselves that whole lines are being written.
inline void Stream(Width<16>, void* to, const void* from) { std::memcpy(to, from, 16); }
inline void FinishStreaming() {}

#endif

}  // namespace fleetmark::kernels::cpu
