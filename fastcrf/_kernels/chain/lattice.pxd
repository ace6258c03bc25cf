"""Helpers that every walk over a lattice shares: its sizes, its scores and when to stop.

The walks sum or maximise over paths y, whose score is

    score(y) = sum over t of nodes_t(y_t) + sum over t > 0 of edge_t(y_{t-1}, y_t)

where edge_t is the transitions plus whatever the lattice's `edges` add at t.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..product cimport Operands
from ..simd cimport LANES, vec
from ..types cimport BUNDLE, SCORING_COST, Lattice

cdef enum:
    WORK_BETWEEN_POLLS = 1 << 28  # tens of milliseconds


cdef inline int width_of(const Lattice* lattice) noexcept nogil:
    return <unsigned>lattice.stride // <unsigned>LANES


cdef inline vec* row_of(const Lattice* lattice, const float* rows, int64_t index) noexcept nogil:
    return <vec*>(rows + index * lattice.stride)


cdef inline int64_t length_of(const Lattice* lattice, int sequence) noexcept nogil:
    return lattice.starts[sequence + 1] - lattice.starts[sequence]


cdef inline bint must_stop(Lattice* lattice, int cost) noexcept nogil:
    """Count the work of `cost` ordinary tokens, and return whether the walk should give up."""
    lattice.work += <int64_t>cost * lattice.stride * (lattice.stride + SCORING_COST)
    if lattice.work > WORK_BETWEEN_POLLS and not lattice.stopped:
        lattice.work = 0
        lattice.stopped = lattice.should_stop(lattice.stop_context)
    return lattice.stopped


cdef inline int64_t longest(const Lattice* lattice) noexcept nogil:
    cdef int64_t length = 0
    cdef int s
    for s in range(lattice.n_sequences):
        length = max(length, length_of(lattice, s))
    return length


cdef inline int64_t full_length(const Lattice* lattice) noexcept nogil:
    """Return how many positions all BUNDLE sequences have, or 0 if the bundle is not full.

    Up to there a walk can pass a constant `is_full`, which compiles the tests of length away.
    """
    cdef int64_t length = length_of(lattice, 0) if lattice.n_sequences == BUNDLE else 0
    cdef int s
    for s in range(lattice.n_sequences):
        length = min(length, length_of(lattice, s))
    return length


cdef inline bint reaches(const Lattice* lattice, int s, int64_t t, bint is_full) noexcept nogil:
    """Return whether the bundle has a sequence s with a token at position t."""
    return is_full or s < lattice.n_sequences and t < length_of(lattice, s)


cdef inline const float* scores_into(const Lattice* lattice, int64_t token) noexcept nogil:
    """Return the step of scores for the edge that ends at `token`, valid until the next call."""
    if lattice.edges == NULL:
        return lattice.transitions
    memcpy(lattice.step, lattice.transitions, sizeof(float) * lattice.n_labels * lattice.stride)
    lattice.edges.add_scores(lattice.edges.context, token, lattice.step)
    return lattice.step


cdef inline double node_score(const Lattice* lattice, int64_t token, int j) noexcept nogil:
    cdef int64_t cell = token * lattice.stride + j
    return lattice.nodes[cell] if lattice.exact.nodes == NULL else lattice.exact.nodes[cell]


cdef inline double edge_score(
    const Lattice* lattice, const float* edge, int i, int j
) noexcept nogil:
    cdef int cell = i * lattice.stride + j
    return edge[cell] if lattice.exact.nodes == NULL else lattice.exact.transitions[cell]


cdef inline double path_score(const Lattice* lattice, int s, const int32_t* path) noexcept nogil:
    cdef const float* edge = lattice.transitions
    cdef bint varies = lattice.edges != NULL
    cdef double total = node_score(lattice, lattice.starts[s], path[0])
    cdef int64_t t
    for t in range(1, length_of(lattice, s)):
        if varies:
            edge = scores_into(lattice, t)
        total += (
            node_score(lattice, lattice.starts[s] + t, path[t])
            + edge_score(lattice, edge, path[t - 1], path[t])
        )
    return total


cdef inline Operands step_operands(
    const Lattice* lattice, int64_t t, bint is_full, const float* left, const float* matrix,
    float* out, int stride,
) noexcept nogil:
    """Pair each sequence that has an edge into position t with its row of `left` and of `out`.

    `left` and `out` point at the row that the first sequence would use. `stride` is the lattice's,
    and is passed so that it can be a constant.
    """
    cdef Operands of
    cdef int s
    of.n_rows = 0
    for s in range(BUNDLE):
        if reaches(lattice, s, t, is_full):
            of.left[of.n_rows] = left + lattice.starts[s] * stride
            of.out[of.n_rows] = out + lattice.starts[s] * stride
            of.n_rows += 1
    of.step = 1
    of.right = matrix
    of.depth = lattice.n_labels
    of.stride = stride
    return of
