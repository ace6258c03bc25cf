"""The vector arithmetic of L-BFGS and OWL-QN, fused into passes that read each vector once.

With steps s_i, gradient changes y_i, the slope g and a diagonal preconditioner D, the direction is

    -(gamma r + sum of b_i s_i),  where  r = D (g - sum of a_i y_i)

The slope is the gradient of the whole objective or, under an L1 penalty, OWL-QN's pseudo-gradient.
The caller works out a, b and gamma from the sums that `update_history` and `first_loop` return.

A pass covers the SIMD vectors first..last, so that threads can share it. It takes BLOCK of them at
a time, which stay in the first-level cache and keep the float32 sums short.
"""

from libc.stdint cimport int64_t

from ..simd cimport first_lane, if_less, shrink, splat, sum_lanes, vabs, vec
from ..types cimport LbfgsVectors

cdef enum:
    BLOCK = 64  # in SIMD vectors


cdef inline int64_t _n_blocks(int64_t first, int64_t last) noexcept nogil:
    return (last - first + BLOCK - 1) // BLOCK


cdef inline double _total(vec sums) noexcept nogil:
    return first_lane(sum_lanes(sums))


cdef inline vec _unless_zero(vec test, vec then, vec otherwise) noexcept nogil:
    return if_less(splat(0), vabs(test), then, otherwise)


cdef inline double _dot(const float* a, const float* b, int64_t first, int64_t last) noexcept nogil:
    cdef vec sums = splat(0)
    cdef int64_t v
    for v in range(first, last):
        sums = (<const vec*>a)[v] * (<const vec*>b)[v] + sums
    return _total(sums)


cdef inline void _add_multiple(
    float* to, double factor, const float* other, int64_t first, int64_t last
) noexcept nogil:
    cdef int64_t v
    for v in range(first, last):
        (<vec*>to)[v] = splat(<float>factor) * (<const vec*>other)[v] + (<vec*>to)[v]


cdef inline void update_history(
    const LbfgsVectors* of, int64_t first, int64_t last, double* out
) noexcept nogil:
    """Record the move from `trial_point` to `point` as the newest pair, and take the new slope.

    With y the newest change, this adds y D y to `out`, and then s_i . y and s_i . g for each pair.
    """
    cdef const vec* x = <vec*>of.point
    cdef const vec* gradient = <vec*>of.gradient
    cdef vec* s = <vec*>of.steps[of.n_pairs - 1]
    cdef vec* y = <vec*>of.changes[of.n_pairs - 1]
    cdef vec zero = splat(0), c1 = splat(of.c1), sums
    cdef int64_t block, start, stop, v
    cdef int k
    for block in range(_n_blocks(first, last)):
        start, stop = first + block * BLOCK, min(first + (block + 1) * BLOCK, last)
        sums = zero
        for v in range(start, stop):
            s[v] = x[v] - (<vec*>of.trial_point)[v]
            y[v] = gradient[v] - (<vec*>of.trial_gradient)[v]
            if of.c1 > 0:
                # Weights that L1 holds at zero say nothing of the curvature that the rest meet.
                y[v] = _unless_zero(s[v], y[v], zero)
                (<vec*>of.slope)[v] = _unless_zero(
                    x[v], gradient[v] + if_less(x[v], zero, -c1, c1), shrink(gradient[v], c1)
                )
            sums = y[v] * y[v] * (<vec*>of.preconditioner)[v] + sums
        out[0] += _total(sums)
        for k in range(of.n_pairs):
            out[1 + 2 * k] += _dot(of.steps[k], <float*>y, start, stop)
            out[2 + 2 * k] += _dot(of.steps[k], of.slope, start, stop)


cdef inline void first_loop(
    const LbfgsVectors* of, int64_t first, int64_t last, const double* a, double* out
) noexcept nogil:
    """Put r in `direction`, and add y_i . r to `out` for each pair."""
    cdef vec* r = <vec*>of.direction
    cdef int64_t block, start, stop, v
    cdef int k
    for block in range(_n_blocks(first, last)):
        start, stop = first + block * BLOCK, min(first + (block + 1) * BLOCK, last)
        for v in range(start, stop):
            r[v] = (<vec*>of.slope)[v]
        for k in range(of.n_pairs):
            _add_multiple(of.direction, -a[k], of.changes[k], start, stop)
        for v in range(start, stop):
            r[v] = r[v] * (<vec*>of.preconditioner)[v]
        for k in range(of.n_pairs):
            out[k] += _dot(of.changes[k], of.direction, start, stop)


cdef inline void second_loop(
    const LbfgsVectors* of, int64_t first, int64_t last, const double* b
) noexcept nogil:
    """Turn r into the direction. `b` holds gamma, then the b_i."""
    cdef vec* direction = <vec*>of.direction
    cdef int64_t block, start, stop, v
    cdef int k
    for block in range(_n_blocks(first, last)):
        start, stop = first + block * BLOCK, min(first + (block + 1) * BLOCK, last)
        for v in range(start, stop):
            direction[v] = direction[v] * splat(<float>-b[0])
        for k in range(of.n_pairs):
            _add_multiple(of.direction, -b[1 + k], of.steps[k], start, stop)


cdef inline void trial_step(
    const LbfgsVectors* of, int64_t first, int64_t last, float length, double* out
) noexcept nogil:
    """Set `trial_point` to point + length * direction, and `trial_gradient` to the L2 term's.

    Under L1 no weight crosses zero, and one that is at zero leaves only downhill.
    This adds g . (trial_point - point) to out[0], and the penalty at the trial point to out[1].
    """
    cdef const vec* x = <vec*>of.point
    cdef const vec* g = <vec*>of.slope
    cdef vec zero = splat(0), c1 = splat(of.c1), moved, pull, slopes, penalties
    cdef int64_t block, v
    for block in range(_n_blocks(first, last)):
        slopes = penalties = zero
        for v in range(first + block * BLOCK, min(first + (block + 1) * BLOCK, last)):
            moved = splat(length) * (<vec*>of.direction)[v] + x[v]
            if of.c1 > 0:
                moved = if_less(zero, moved * _unless_zero(x[v], x[v], -g[v]), moved, zero)
            pull = (<vec*>of.l2)[v] * moved
            (<vec*>of.trial_point)[v] = moved
            (<vec*>of.trial_gradient)[v] = pull + pull
            slopes = g[v] * (moved - x[v]) + slopes
            penalties = penalties + (pull * moved + c1 * vabs(moved))
        out[0] += _total(slopes)
        out[1] += _total(penalties)
