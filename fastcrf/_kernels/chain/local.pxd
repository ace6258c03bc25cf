"""A chain that is normalised at each step, as in a maximum-entropy Markov model.

    p(y_t = j | y_{t-1} = i) = exp(nodes_t(j) + edge_t(i, j) - log Z_t(i))

For prediction, log Z_t(i) is subtracted from nodes_{t-1}(i), which leaves an ordinary lattice.
Training knows each previous label, so it needs no walk at all.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from ..simd cimport add_to, soft_max, vec
from ..types cimport Lattice
from .lattice cimport length_of, must_stop, row_of, scores_into, width_of


cdef inline double _step_from(
    Lattice* lattice, int64_t token, const float* edge, int32_t previous, vec* shares
) noexcept nogil:
    """Fill in p(y_t | previous), and return log Z_t(previous). A first token has no `edge`."""
    memcpy(shares, row_of(lattice, lattice.nodes, token), sizeof(float) * lattice.stride)
    if edge != NULL:
        add_to(shares, row_of(lattice, edge, previous), width_of(lattice))
    return soft_max(shares, width_of(lattice))


cdef inline void normalise_steps(Lattice* lattice, int s) noexcept nogil:
    """Subtract each log Z_t(i) from nodes_{t-1}(i), for sequence s.

    A label that nothing may follow needs no normaliser, because no path goes on from it.
    """
    cdef const float* edge
    cdef double log_z
    cdef int64_t t, token
    cdef int32_t i
    for t in range(1, length_of(lattice, s)):
        if must_stop(lattice, 8):
            return
        token, edge = lattice.starts[s] + t, scores_into(lattice, t)
        for i in range(lattice.n_labels):
            log_z = _step_from(lattice, token, edge, i, <vec*>lattice.backward)
            if log_z > -INFINITY:
                lattice.nodes[(token - 1) * lattice.stride + i] -= <float>log_z


cdef inline void follow_gold(Lattice* lattice, int s, const int32_t* gold) noexcept nogil:
    """Fill in what `forward_backward` would, given the gold label before each token."""
    cdef int stride = lattice.stride, j
    cdef int64_t first = lattice.starts[s], t, row
    cdef const float* nodes = lattice.nodes + first * stride
    cdef float* shares = lattice.marginals + first * stride
    cdef const float* step
    cdef float node, edge
    lattice.log_z[s] = _step_from(lattice, first, NULL, 0, <vec*>shares)
    for t in range(1, length_of(lattice, s)):
        if must_stop(lattice, 1):
            return
        shares, row, step = shares + stride, gold[t - 1] * stride, scores_into(lattice, t)
        lattice.log_z[s] += _step_from(lattice, first + t, step, gold[t - 1], <vec*>shares)
        # log Z holds the gold label's score rounded to float32. That error repeats over a corpus
        # and would hide a line search's gains, so it is taken out.
        node, edge = nodes[t * stride + gold[t]], step[row + gold[t]]
        lattice.log_z[s] += <double>node + edge - (node + edge)
        for j in range(stride):
            lattice.pair_counts[row + j] += lattice.weights[s] * shares[j]
        if lattice.edges != NULL:
            memset(lattice.step, 0, sizeof(float) * lattice.n_labels * stride)
            for j in range(stride):
                lattice.step[row + j] = <float>lattice.weights[s] * shares[j]
            lattice.edges.take_marginals(lattice.edges.context, t, lattice.step)
