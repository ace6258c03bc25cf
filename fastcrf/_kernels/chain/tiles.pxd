"""Products with a step in which few pairs of labels have a weight, as with hundreds of labels.

In the letters of forward_backward.pxd, every other pair has the same factor c in M, so

    (a M)(j) = c sum(a) + sum over i of a(i) (M(i, j) - c)

A *tile* is one SIMD vector of a row of M, and the second sum needs only the tiles that hold a
weight. It loses precision where M is far below c, so the caller must see that it is not.
"""

from libc.stdint cimport int64_t

from ..product cimport SUM_PRODUCT, Operands, multiply_tile
from ..simd cimport LANES, splat, sum_lanes, vec
from ..types cimport BUNDLE, Lattice, Tiles


cdef inline void multiply_tiles(const Operands* of, Tiles tiles, float common) noexcept nogil:
    """Do `multiply` for SUM_PRODUCT, where c is `common`. The result's padding is not zero."""
    cdef int width = of.stride // LANES, r, v, k
    cdef const float* left[BUNDLE]
    cdef vec bases[BUNDLE]
    cdef vec sums[BUNDLE]
    cdef vec excess
    for r in range(BUNDLE):
        left[r], bases[r] = of.left[r if r < of.n_rows else 0], splat(0)
        for v in range(width):
            bases[r] = bases[r] + (<const vec*>left[r])[v]
        bases[r] = sum_lanes(bases[r]) * splat(common)
    for v in range(width):
        for r in range(BUNDLE):
            sums[r] = bases[r]
        for k in range(tiles.starts[v], tiles.starts[v + 1]):
            excess = (<const vec*>of.right)[<int64_t>tiles.rows[k] * width + v] - splat(common)
            for r in range(BUNDLE):
                sums[r] = splat(left[r][tiles.rows[k]]) * excess + sums[r]
        for r in range(BUNDLE):
            if r < of.n_rows:
                (<vec*>of.out[r])[v] = sums[r]


cdef inline void count_tile_pairs(Lattice* lattice, Operands* of, const float* a) noexcept nogil:
    """Add M * (a^T w) to `pair_counts`, only in the tiles that hold a weight. `of.right` is w."""
    cdef Tiles tiles = lattice.tiles[0]
    cdef int stride = lattice.stride, v, k, r, j
    cdef int64_t cell
    for v in range(stride // LANES):
        k = tiles.starts[v]
        while k < tiles.starts[v + 1]:
            of.n_rows = min(<int>BUNDLE, tiles.starts[v + 1] - k)
            for r in range(of.n_rows):
                of.left[r], of.out[r] = a + tiles.rows[k + r], lattice.step + r * stride
            multiply_tile(of, SUM_PRODUCT, v * LANES, BUNDLE, 1)
            for r in range(of.n_rows):
                cell = <int64_t>tiles.rows[k + r] * stride
                for j in range(v * LANES, (v + 1) * LANES):
                    lattice.pair_counts[cell + j] += of.out[r][j] * lattice.factors[cell + j]
            k += BUNDLE
