"""The best path.

    best_t(j) = nodes_t(j) + max over i of (best_{t-1}(i) + transitions(i, j))

Each row has its maximum subtracted, so precision does not fall with length. There are no back
pointers: the way back finds the winning i again, for the one j on the path.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .lattice cimport length_of, longest, must_stop, row_of, scores_into, step_operands, width_of
from .log_space cimport lattice_viterbi
from .product cimport MAX_PLUS, Operands, multiply
from .simd cimport add_to, fill, first_lane, row_max, vec
from .types cimport NO_PATH, OK, STOPPED, Lattice


cdef inline bint _add_nodes(const Lattice* lattice, int64_t token) noexcept nogil:
    """Finish best_t in place. False if no label can be reached."""
    cdef int width = width_of(lattice), v
    cdef vec* best = row_of(lattice, lattice.forward, token)
    add_to(best, row_of(lattice, lattice.nodes, token), width)
    cdef vec top = row_max(best, width)
    for v in range(width):
        best[v] = best[v] - top
    return first_lane(top) > -INFINITY


cdef inline int32_t _winner(
    const float* best, const float* column, int stride, int n_labels
) noexcept nogil:
    """The lowest i that maximises best[i] + column[i * stride]."""
    cdef float top = -INFINITY, score
    cdef int32_t winner = 0, i
    for i in range(n_labels):
        score = best[i] + column[i * stride]
        winner = i if score > top else winner
        top = score if score > top else top
    return winner


cdef inline void _trace_back(const Lattice* lattice, int s, int32_t* path) noexcept nogil:
    cdef int stride = lattice.stride
    cdef const float* best = lattice.forward + lattice.starts[s] * stride
    cdef int64_t t = length_of(lattice, s) - 1
    cdef float no_edge = 0
    path[t] = _winner(best + t * stride, &no_edge, 0, lattice.n_labels)
    while t > 0:
        path[t - 1] = _winner(
            best + (t - 1) * stride, scores_into(lattice, t) + path[t], stride, lattice.n_labels
        )
        t -= 1


cdef inline int viterbi(Lattice* lattice, int32_t** paths) noexcept nogil:
    """Write each sequence's best labels to its path. Ties go to the lowest label."""
    cdef int stride = lattice.stride, s, status
    cdef float* best = lattice.forward
    cdef Operands step
    cdef int64_t t
    if lattice.log_space:
        for s in range(lattice.n_sequences):
            lattice.dead_end = s
            status = lattice_viterbi(lattice, s, paths[s])
            if status != OK:
                return status
        return OK
    for s in range(lattice.n_sequences):
        fill(row_of(lattice, best, lattice.starts[s]), 0, width_of(lattice))
    for t in range(longest(lattice)):
        if must_stop(lattice, lattice.n_sequences):
            return STOPPED
        if t > 0:
            step = step_operands(
                lattice, t, best + (t - 1) * stride, scores_into(lattice, t), best + t * stride,
                stride,
            )
            multiply(&step, MAX_PLUS)
        for s in range(lattice.n_sequences):
            if t < length_of(lattice, s) and not _add_nodes(lattice, lattice.starts[s] + t):
                lattice.dead_end = s
                return NO_PATH
    for s in range(lattice.n_sequences):
        _trace_back(lattice, s, paths[s])
    return OK
