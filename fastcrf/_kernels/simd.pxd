"""The SIMD vector type `vec` of simd.h, and arithmetic on vectors and rows.

Cython is told that `vec` is a float, so that + - * / work on it. Never mix in a scalar: `splat` it
first. Kernels see a row of floats as `width` vectors, by a cast to `vec*`.
"""

from libc.math cimport INFINITY, logf

cdef extern from "simd.h" nogil:
    enum: LANES
    ctypedef float vec

    vec splat(float x)
    float first_lane(vec v)
    vec vmax(vec a, vec b)
    vec vmin(vec a, vec b)
    vec vsqrt(vec a)
    vec if_less(vec a, vec b, vec then, vec otherwise)
    bint any_bits(vec v)
    vec sum_lanes(vec v)
    vec max_lanes(vec v)
    vec bits_to_exponent(vec v)

    unsigned flush_denormals()
    void restore_denormals(unsigned mode)
    bint cpu_has_avx2()
    bint cpu_has_avx512()


cdef inline vec vabs(vec x) noexcept nogil:
    return vmax(x, -x)


cdef inline vec shrink(vec x, vec amount) noexcept nogil:
    """Move x towards zero by `amount`, stopping there."""
    return x - vmax(vmin(x, amount), -amount)


cdef inline vec vexp(vec x) noexcept nogil:
    """Return exp(x) for x <= 0. It is exactly 1 at 0, and 0 from -88 down to -inf.

    exp(x) = 2^n exp(r) with n = round(x / ln 2), and a polynomial for exp(r).
    """
    # Adding 1.5 * 2^23 rounds to an integer, which lands in the low bits with the exponent's bias.
    cdef vec rounder = splat(12582912.0 + 127.0)
    x = vmax(x, splat(-88.0))
    cdef vec biased = x * splat(1.44269504) + rounder
    cdef vec n = biased - rounder
    cdef vec r = x - n * splat(0.693145751953125) - n * splat(1.42860682e-6)
    cdef vec p = splat(0.0013814464) * r + splat(0.00836878096)
    p = p * r + splat(0.0416683943)
    p = p * r + splat(0.166665201)
    p = p * r + splat(0.499999934)
    p = p * r + splat(1.0)
    return (p * r + splat(1.0)) * bits_to_exponent(biased)


cdef inline vec row_max(const vec* row, int width) noexcept nogil:
    """Return the row's maximum in every lane."""
    cdef vec top = row[0]
    cdef int v
    for v in range(1, width):
        top = vmax(top, row[v])
    return max_lanes(top)


cdef inline void fill(vec* row, float value, int width) noexcept nogil:
    cdef int v
    for v in range(width):
        row[v] = splat(value)


cdef inline void add_to(vec* row, const vec* other, int width) noexcept nogil:
    cdef int v
    for v in range(width):
        row[v] = row[v] + other[v]


cdef inline double soft_max(vec* row, int width) noexcept nogil:
    """Turn scores into probabilities in place, and return their logsumexp.

    If all the scores are -inf, the row becomes zeros and the result is -inf.
    """
    cdef vec top = row_max(row, width), total = splat(0)
    cdef int v
    if first_lane(top) == -INFINITY:
        fill(row, 0, width)
        return -INFINITY
    for v in range(width):
        row[v] = vexp(row[v] - top)
        total = total + row[v]
    total = sum_lanes(total)
    for v in range(width):
        row[v] = row[v] * (splat(1) / total)
    return <double>first_lane(top) + logf(first_lane(total))
