"""A few rows times a matrix: the inner loop of forward, backward, Viterbi and the pair counts.

    out[r][j] = sum over k of left[r][k * step] * right[k][j]        (SUM_PRODUCT)
    out[r][j] = max over k of left[r][k * step] + right[k][j]        (MAX_PLUS)

One row alone waits on the latency of its additions; four share each load of `right` and keep the
arithmetic units full. Everything is inlined, so a tile has constant sizes and stays in registers.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from .simd cimport LANES, splat, vec, vmax
from .types cimport BUNDLE

cdef enum Semiring:
    SUM_PRODUCT
    MAX_PLUS

cdef enum:
    TILE_WIDTH = 3  # vectors: 4 x 3 sums and 4 operands fill AVX2's 16 registers


cdef struct Operands:
    int n_rows  # 1 to BUNDLE
    const float* left[BUNDLE]
    float* out[BUNDLE]
    int64_t step
    const float* right
    int64_t depth
    int stride


cdef inline void _tile(
    const Operands* of, Semiring semiring, int column, int height, int width
) noexcept nogil:
    cdef vec sums[BUNDLE][TILE_WIDTH]
    cdef const float* left[BUNDLE]
    cdef const float* right = of.right + column
    cdef vec a, b
    cdef int64_t k
    cdef int r, v
    for r in range(height):
        left[r] = of.left[r if r < of.n_rows else 0]
        for v in range(width):
            sums[r][v] = splat(0.0 if semiring == SUM_PRODUCT else -INFINITY)
    for k in range(of.depth):
        for r in range(height):
            a = splat(left[r][k * of.step])
            for v in range(width):
                b = (<const vec*>right)[v]
                if semiring == SUM_PRODUCT:
                    sums[r][v] = a * b + sums[r][v]
                else:
                    sums[r][v] = vmax(sums[r][v], a + b)
        right += of.stride
    for r in range(height):
        if r < of.n_rows:
            for v in range(width):
                (<vec*>(of.out[r] + column))[v] = sums[r][v]


cdef inline void _strip(const Operands* of, Semiring semiring, int height) noexcept nogil:
    cdef int column = 0
    while of.stride - column >= TILE_WIDTH * LANES:
        _tile(of, semiring, column, height, TILE_WIDTH)
        column += TILE_WIDTH * LANES
    if of.stride - column == 2 * LANES:
        _tile(of, semiring, column, height, 2)
    elif of.stride - column == LANES:
        _tile(of, semiring, column, height, 1)


cdef inline void multiply(const Operands* of, Semiring semiring) noexcept nogil:
    if of.n_rows == 1:
        _strip(of, semiring, 1)
    elif of.n_rows > 1:
        _strip(of, semiring, BUNDLE)
