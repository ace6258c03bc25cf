"""Find the best path of each sequence in a lattice, by Viterbi's algorithm.

    best_t(j) = nodes_t(j) + max over i of (best_{t-1}(i) + transitions(i, j))

Each row has its maximum subtracted, so precision does not fall with length. There are no back
pointers: the way back finds the winning i again, for the one j on the path.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..product cimport MAX_PLUS, Operands, multiply
from ..simd cimport LANES, add_to, fill, first_lane, row_max, vec
from ..types cimport BUNDLE, NO_PATH, OK, STOPPED, Lattice
from .lattice cimport (
    full_length, length_of, longest, must_stop, reaches, row_of, scores_into, step_operands,
    width_of,
)
from .log_space cimport lattice_viterbi


cdef inline bint _add_nodes(vec* best, const vec* nodes, int width) noexcept nogil:
    """Finish best_t in place. Return False if no label can be reached."""
    cdef int v
    add_to(best, nodes, width)
    cdef vec top = row_max(best, width)
    for v in range(width):
        best[v] = best[v] - top
    return first_lane(top) > -INFINITY


cdef inline bint _step(Lattice* lattice, int64_t t, bint is_full, int width) noexcept nogil:
    cdef int stride = width * LANES, s
    cdef float* best = lattice.forward + t * stride
    cdef Operands step
    if t > 0:
        step = step_operands(
            lattice, t, is_full, best - stride, scores_into(lattice, t), best, stride
        )
        multiply(&step, MAX_PLUS)
    for s in range(BUNDLE):
        if reaches(lattice, s, t, is_full) and not _add_nodes(
            <vec*>best + lattice.starts[s] * width,
            <vec*>lattice.nodes + (lattice.starts[s] + t) * width, width,
        ):
            lattice.dead_end = s
            return False
    return True


cdef inline int _fill_best(Lattice* lattice, int width) noexcept nogil:
    cdef int64_t n_full = full_length(lattice), t
    cdef int s
    for s in range(lattice.n_sequences):
        fill(row_of(lattice, lattice.forward, lattice.starts[s]), 0, width)
    for t in range(longest(lattice)):
        if must_stop(lattice, lattice.n_sequences):
            return STOPPED
        if not (_step(lattice, t, True, width) if t < n_full else _step(lattice, t, False, width)):
            return NO_PATH
    return OK


cdef inline int32_t _winner(
    const float* best, const float* column, int stride, int n_labels
) noexcept nogil:
    """Return the lowest i that maximises best[i] + column[i * stride]."""
    cdef float top = -INFINITY, score
    cdef int32_t winner = 0, i
    for i in range(n_labels):
        score = best[i] + column[i * stride]
        winner = i if score > top else winner
        top = score if score > top else top
    return winner


cdef inline void _trace_back(const Lattice* lattice, int32_t** paths) noexcept nogil:
    """Write the paths from their ends.

    Each label depends on the one after it, so the sequences take turns to hide that latency.
    """
    cdef int stride = lattice.stride, s
    cdef const float* best
    cdef float no_edge = 0
    cdef int64_t t
    for t in range(longest(lattice) - 1, -1, -1):
        for s in range(lattice.n_sequences):
            best = lattice.forward + (lattice.starts[s] + t) * stride
            if t + 1 < length_of(lattice, s):
                paths[s][t] = _winner(
                    best, scores_into(lattice, t + 1) + paths[s][t + 1], stride, lattice.n_labels
                )
            elif t < length_of(lattice, s):
                paths[s][t] = _winner(best, &no_edge, 0, lattice.n_labels)


cdef inline int viterbi(Lattice* lattice, int32_t** paths) noexcept nogil:
    """Write each sequence's best labels to its path. Ties go to the lowest label."""
    cdef int width = width_of(lattice), s, status
    if lattice.log_space:
        for s in range(lattice.n_sequences):
            lattice.dead_end = s
            status = lattice_viterbi(lattice, s, paths[s])
            if status != OK:
                return status
        return OK
    # A constant width unrolls the short loops along a row.
    if width == 1:
        status = _fill_best(lattice, 1)
    elif width == 2:
        status = _fill_best(lattice, 2)
    elif width == 3:
        status = _fill_best(lattice, 3)
    else:
        status = _fill_best(lattice, width)
    if status == OK:
        _trace_back(lattice, paths)
    return status
