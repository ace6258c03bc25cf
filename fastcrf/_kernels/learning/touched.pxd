"""Collect the sparse gradient that a task has left in a table, for an online update.

The task's plan says which SIMD vectors of slots it can have touched. Each one whose gradient is not
zero is listed once and then cleared, so an update never has to scan the whole table.
"""

from libc.stdint cimport int64_t, uint32_t

from ..chain.lattice cimport width_of
from ..simd cimport LANES, any_bits, splat, vec
from ..types cimport EdgeEntry, Learner, Plan, Run


cdef inline int64_t _take(
    const Learner* learner, int64_t n, uint32_t slot, int64_t n_vectors
) noexcept nogil:
    """Move `n_vectors` of the gradient, from `slot` on, to a list of n, and return its new length.

    A SIMD vector that comes up again is zero by then, so it is not counted and the next one
    overwrites it.
    """
    cdef vec* gradient = <vec*>learner.gradient
    cdef uint32_t first = slot // <uint32_t>LANES, v
    cdef vec slope
    for v in range(first, first + n_vectors):
        slope = gradient[v]
        gradient[v] = splat(0)
        learner.touched[n] = v
        (<vec*>learner.slopes)[n] = slope
        n += any_bits(slope)
    return n


cdef inline int64_t _take_states(
    const Learner* learner, int64_t n, const Plan* plan, int64_t first, int64_t last, int width
) noexcept nogil:
    cdef int64_t entry
    for entry in range(plan.row_starts[plan.starts[first]], plan.row_starts[plan.starts[last]]):
        n = _take(learner, n, plan.rows[entry], width)
    for entry in range(plan.pair_starts[first], plan.pair_starts[last]):
        n = _take(learner, n, plan.pairs[entry].slot, 1)
    return n


cdef inline int64_t take_gradient(const Run* run, Learner learner) noexcept nogil:
    """Fill the learner's `touched` and `slopes`, and return their length."""
    cdef const Plan* plan = run.task.plan
    cdef int width = width_of(&run.lattice), step_size = run.lattice.n_labels * run.lattice.stride
    cdef int64_t first = run.task.first, last = run.task.last, size, k
    cdef EdgeEntry entry
    cdef int64_t n = _take(&learner, 0, 0, run.lattice.n_labels * width)
    n = _take_states(&learner, n, plan, first, last, width)
    if plan.columns != NULL:
        n = _take_states(&learner, n, plan.columns, 0, 1, width)
    if plan.edge_starts != NULL:
        for k in range(plan.edge_starts[plan.starts[first]], plan.edge_starts[plan.starts[last]]):
            entry = plan.edge_entries[k]
            size = entry.slot % LANES + (step_size if entry.n_cells < 0 else entry.n_cells)
            n = _take(&learner, n, entry.slot, (size + LANES - 1) // LANES)
    return n
