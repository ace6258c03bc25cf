"""Multiply a few rows by a matrix.

This is the inner loop of forward, backward, Viterbi, the pair counts and feature vectors:

    out[r][j] = sum over k of left[r][k * step] * right[k][j]        (SUM_PRODUCT)
    out[r][j] = max over k of left[r][k * step] + right[k][j]        (MAX_PLUS)

ADD_PRODUCT adds the sum to `out`, and ADD_SQUARED_PRODUCT squares `left` as well.

One row alone waits on the latency of its additions; four share each load of `right` and keep the
arithmetic units full. Everything is inlined, so the loops of `multiply_tile` have constant sizes
and its sums stay in registers.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from .simd cimport LANES, splat, vec, vmax
from .types cimport BUNDLE

cdef enum Operation:
    SUM_PRODUCT
    MAX_PLUS
    ADD_PRODUCT
    ADD_SQUARED_PRODUCT

cdef enum:
    TILE_WIDTH = 3  # in SIMD vectors; 4 x 3 sums and 4 operands fill AVX2's 16 registers


cdef struct Operands:
    int n_rows  # 1 to BUNDLE
    const float* left[BUNDLE]  # n_rows pointers, each to `depth` floats that lie `step` apart
    float* out[BUNDLE]  # n_rows pointers, each to (stride,)
    int64_t step
    const float* right  # (depth, stride)
    int64_t depth
    int stride


cdef inline void multiply_tile(
    const Operands* of, Operation operation, int column, int height, int width
) noexcept nogil:
    """Compute `height` rows of `out`, for `width` SIMD vectors from `column` on."""
    cdef vec sums[BUNDLE][TILE_WIDTH]
    cdef const float* left[BUNDLE]
    cdef const float* right = of.right + column
    cdef vec a, b
    cdef int64_t k
    cdef int r, v
    for r in range(height):
        left[r] = of.left[r if r < of.n_rows else 0]
        for v in range(width):
            if operation == SUM_PRODUCT or operation == MAX_PLUS:
                sums[r][v] = splat(0.0 if operation == SUM_PRODUCT else -INFINITY)
            else:
                sums[r][v] = (<vec*>(of.out[r if r < of.n_rows else 0] + column))[v]
    for k in range(of.depth):
        for r in range(height):
            a = splat(left[r][k * of.step])
            if operation == ADD_SQUARED_PRODUCT:
                a = a * a
            for v in range(width):
                b = (<const vec*>right)[v]
                if operation == MAX_PLUS:
                    sums[r][v] = vmax(sums[r][v], a + b)
                else:
                    sums[r][v] = a * b + sums[r][v]
        right += of.stride
    for r in range(height):
        if r < of.n_rows:
            for v in range(width):
                (<vec*>(of.out[r] + column))[v] = sums[r][v]


cdef inline void _strip(const Operands* of, Operation operation, int height) noexcept nogil:
    cdef int column = 0
    # A width of one waits on latency, so the last four SIMD vectors go as two and two.
    while of.stride - column >= TILE_WIDTH * LANES and of.stride - column != 4 * LANES:
        multiply_tile(of, operation, column, height, TILE_WIDTH)
        column += TILE_WIDTH * LANES
    while of.stride - column >= 2 * LANES:
        multiply_tile(of, operation, column, height, 2)
        column += 2 * LANES
    if of.stride - column == LANES:
        multiply_tile(of, operation, column, height, 1)


cdef inline void multiply(const Operands* of, Operation operation) noexcept nogil:
    if of.n_rows == 1:
        _strip(of, operation, 1)
    elif of.n_rows > 1:
        _strip(of, operation, BUNDLE)


cdef inline void multiply_matrix(
    Operands* of, Operation operation, const float* left, int64_t row_step, int64_t n_rows,
    float* out,
) noexcept nogil:
    """Do `multiply` for any number of rows, which lie `row_step` apart in `left`."""
    cdef int64_t first = 0
    cdef int r
    while first < n_rows:
        of.n_rows = <int>min(<int64_t>BUNDLE, n_rows - first)
        for r in range(of.n_rows):
            of.left[r] = left + (first + r) * row_step
            of.out[r] = out + (first + r) * of.stride
        multiply(of, operation)
        first += BUNDLE
