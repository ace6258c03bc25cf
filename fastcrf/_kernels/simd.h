/* This defines `vec`, the widest float vector of this build, and the operations on it that C has no
 * operator for. Other compilers and processors than those below get a vector of one float. */
#ifndef FASTCRF_SIMD_H
#define FASTCRF_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && defined(__x86_64__)
#include <immintrin.h>
#if defined(__AVX512F__)
#define LANES 16
#define NATIVE(operation) _mm512_##operation##_ps
#elif defined(__AVX2__)
#define LANES 8
#define NATIVE(operation) _mm256_##operation##_ps
#else
#define LANES 4
#define NATIVE(operation) _mm_##operation##_ps
#endif
/* These ask the operating system as well as the processor. */
#define cpu_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define cpu_has_avx512() (cpu_has_avx2() && __builtin_cpu_supports("avx512f"))
/* Set this thread's flush-to-zero and denormals-are-zero bits, and return the old mode. */
static inline unsigned flush_denormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
}
#define restore_denormals(mode) _mm_setcsr(mode)
#else
#if defined(__GNUC__) && defined(__aarch64__)
#include <arm_neon.h>
#define LANES 4
#define NATIVE(operation) v##operation##q_f32
#else
#define LANES 1
#define NATIVE(operation) scalar_##operation
#define scalar_max(a, b) ((a) > (b) ? (a) : (b))
#define scalar_min(a, b) ((a) < (b) ? (a) : (b))
#define scalar_sqrt(a) sqrtf(a)
#endif
#define cpu_has_avx2() 0
#define cpu_has_avx512() 0
#define flush_denormals() 0u
#define restore_denormals(mode) ((void)(mode))
#endif

#if LANES > 1
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
/* Return `then` in the lanes where a < b, and `otherwise` in the rest. */
static inline vec if_less(vec a, vec b, vec then, vec otherwise) {
    ivec less = a < b;
    return (vec)((less & (ivec)then) | (~less & (ivec)otherwise));
}
/* Lane i takes the value of lane i ^ distance. */
static inline vec swap_lanes(vec v, int distance) {
#if defined(__clang__)
    vec swapped;
    for (int i = 0; i < LANES; i++) swapped[i] = v[i ^ distance];
    return swapped;
#else
    /* The indices are a constant because GCC would build them at run time if a loop filled them. */
    static const union { int32_t each[16]; ivec all; } lanes = {
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
    };
    return __builtin_shuffle(v, lanes.all ^ distance);
#endif
}
#define first_lane(v) ((v)[0])
#else
typedef float vec;
typedef int32_t ivec;
#define if_less(a, b, then, otherwise) ((a) < (b) ? (then) : (otherwise))
#define swap_lanes(v, distance) (v)
#define first_lane(v) (v)
#endif

#define vmax NATIVE(max)
#define vmin NATIVE(min)
#define vsqrt NATIVE(sqrt)

static inline vec splat(float x) { return x - (vec){0}; }

/* Reductions leave their result in every lane. */
static inline vec sum_lanes(vec v) {
    for (int distance = LANES / 2; distance; distance /= 2) v += swap_lanes(v, distance);
    return v;
}
static inline vec max_lanes(vec v) {
    for (int distance = LANES / 2; distance; distance /= 2) v = vmax(v, swap_lanes(v, distance));
    return v;
}

/* Is any bit set? */
static inline int any_bits(vec v) {
#if LANES == 16
    return _mm512_test_epi32_mask((__m512i)v, (__m512i)v) != 0;
#elif LANES == 8
    return !_mm256_testz_si256((__m256i)v, (__m256i)v);
#else
    uint64_t halves[2] = {0, 0};
    memcpy(halves, &v, sizeof v);
    return (halves[0] | halves[1]) != 0;
#endif
}

/* Move the low 8 bits of each lane into its exponent field, which makes a power of two. */
static inline vec bits_to_exponent(vec v) {
    ivec bits;
    memcpy(&bits, &v, sizeof v);
    bits = (bits & 0xff) << 23;
    memcpy(&v, &bits, sizeof v);
    return v;
}

#endif
