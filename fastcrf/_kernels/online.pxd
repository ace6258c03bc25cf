"""One online step: after a gradient, update the slots that it touched.

The rule is follow-the-regularised-leader with AdaGrad's rates (McMahan 2011). For each weight,

    root' = sqrt(root^2 + g^2)
    dual += g - (root' - root) * stiffness * w
    w     = -shrink(dual, l1) / (root' * stiffness + 2 l2)

where stiffness is 1 / rate, and l1 and l2 are the penalties summed over the epochs so far. The
weight is a closed form of its memory, so slots that a step does not touch need no catching up, and
L1 gives exact zeros.
"""

from libc.stdint cimport int64_t

from .lattice cimport width_of
from .simd cimport LANES, first_lane, prefetch, shrink, splat, sum_lanes, vabs, vec, vmax, vsqrt
from .types cimport EdgeEntry, Learner, Plan, Run

cdef enum:
    AHEAD = 16  # entries; at most LOOK_AHEAD


cdef struct Memory:
    # Side by side, because an update of a rare weight costs what its cache misses do.
    vec copies  # how many equal weights a slot is the sum of; 0 in the gaps of a row
    vec stiffness
    vec root
    vec dual


cdef inline void _update(const Learner* learner, int64_t first, int64_t count) noexcept nogil:
    """Update whole vectors of slots and clear their gradient. A zero gradient does no harm."""
    cdef vec* weights = <vec*>learner.table
    cdef vec* gradients = <vec*>learner.gradient
    cdef vec l1 = splat(learner.l1), l2 = splat(learner.l2), g, weight, root
    cdef Memory* m
    cdef int64_t v
    for v in range(first, first + count):
        m = <Memory*>learner.memory + v
        g = gradients[v]
        weight = weights[v] / vmax(m.copies, splat(1))
        root = vsqrt(m.root * m.root + g * g)
        m.dual = m.dual + g - (root - m.root) * m.stiffness * weight
        m.root = root
        weights[v] = m.copies * shrink(-m.dual, l1) / (root * m.stiffness + l2 + l2)
        gradients[v] = splat(0)


cdef inline void _fetch(const Learner* learner, unsigned slot, int count) noexcept nogil:
    cdef const char* memory = <char*>(<Memory*>learner.memory + slot // <unsigned>LANES)
    cdef size_t line
    for line in range((count * sizeof(Memory) + 63) // 64):
        prefetch(memory + 64 * line)


cdef inline bint _is_pending(const vec* gradients, int width) noexcept nogil:
    cdef vec total = splat(0)
    cdef int v
    for v in range(width):
        total = total + vabs(gradients[v])
    return first_lane(sum_lanes(total)) != 0


cdef inline void _update_states(
    const Learner* learner, const Plan* plan, int64_t first, int64_t last, int width
) noexcept nogil:
    cdef int64_t entry
    # A slot that comes up again has a gradient of zero by then.
    for entry in range(plan.row_starts[plan.starts[first]], plan.row_starts[plan.starts[last]]):
        _fetch(learner, plan.rows[entry + AHEAD], width)
        if _is_pending(<vec*>(learner.gradient + plan.rows[entry]), width):
            _update(learner, plan.rows[entry] // <unsigned>LANES, width)
    for entry in range(plan.pair_starts[first], plan.pair_starts[last]):
        _fetch(learner, plan.pairs[entry + AHEAD].slot, 1)
        if learner.gradient[plan.pairs[entry].slot] != 0:
            _update(learner, plan.pairs[entry].slot // <unsigned>LANES, 1)


cdef inline void _update_edge(
    const Learner* learner, EdgeEntry entry, int step_size
) noexcept nogil:
    cdef int64_t end = <int64_t>entry.slot + (step_size if entry.n_cells < 0 else entry.n_cells)
    cdef int64_t first = entry.slot // <unsigned>LANES
    cdef int count = <int>((end + LANES - 1) // LANES - first)
    if _is_pending(<vec*>learner.gradient + first, count):
        _update(learner, first, count)


cdef inline void update(const Run* run, const Learner* learner) noexcept nogil:
    """Take one step along the gradient of the run's task."""
    cdef const Plan* plan = run.task.plan
    cdef int width = width_of(&run.lattice), n_labels = run.lattice.n_labels
    cdef int64_t first = run.task.first, last = run.task.last, k
    _update(learner, 0, n_labels * width)
    _update_states(learner, plan, first, last, width)
    if plan.columns != NULL:
        _update_states(learner, plan.columns, 0, 1, width)
    if plan.edge_starts != NULL:
        for k in range(plan.edge_starts[plan.starts[first]], plan.edge_starts[plan.starts[last]]):
            _update_edge(learner, plan.edge_entries[k], n_labels * run.lattice.stride)
