"""One online step: a gradient, then an update of the slots that it touched.

The rule is follow-the-regularised-leader with AdaGrad's rates (McMahan 2011). For each weight,

    root' = sqrt(root^2 + g^2)
    dual += g - (root' - root) / rate * w
    w     = -shrink(dual, l1) / (root' / rate + 2 l2)

where l1 and l2 are the penalties summed over the epochs so far. The weight is a closed form of its
state, so slots that a step does not touch need no catching up, and L1 gives exact zeros.
"""

from libc.stdint cimport int64_t

from .gradient cimport differentiate
from .lattice cimport width_of
from .simd cimport LANES, first_lane, shrink, splat, sum_lanes, vabs, vec, vmax, vsqrt
from .types cimport OK, Lattice, Learner, Plan, Task


cdef inline void _update(const Learner* learner, int64_t first, int64_t count) noexcept nogil:
    """Update whole vectors of slots and clear their gradient. A zero gradient does no harm."""
    cdef vec* weights = <vec*>learner.table
    cdef vec* gradients = <vec*>learner.gradient
    cdef vec* duals = <vec*>learner.dual
    cdef vec* roots = <vec*>learner.root_squares
    cdef const vec* copies = <vec*>learner.copies
    cdef vec g, weight, root, stiffness = splat(learner.stiffness)
    cdef vec l1 = splat(learner.l1), l2 = splat(learner.l2)
    cdef int64_t v
    for v in range(first, first + count):
        g = gradients[v]
        weight = weights[v] / vmax(copies[v], splat(1))
        root = vsqrt(roots[v] * roots[v] + g * g)
        duals[v] = duals[v] + g - (root - roots[v]) * stiffness * weight
        weights[v] = copies[v] * shrink(-duals[v], l1) / (root * stiffness + l2 + l2)
        roots[v] = root
        gradients[v] = splat(0)


cdef inline bint _is_pending(const vec* gradients, int width) noexcept nogil:
    cdef vec total = splat(0)
    cdef int v
    for v in range(width):
        total = total + vabs(gradients[v])
    return first_lane(sum_lanes(total)) != 0


cdef inline int learn(
    Lattice* lattice, const Task* task, Learner* learner, double* loss
) noexcept nogil:
    """Take one step on the task's sequences, and add their loss before it."""
    cdef int status = differentiate(lattice, task, loss, learner.gradient, NULL)
    cdef int width = width_of(lattice)
    cdef const Plan* plan = task.plan
    cdef int64_t entry
    if status != OK:
        return status
    _update(learner, 0, <int64_t>lattice.n_labels * width)
    # A slot that comes up again has a gradient of zero by then.
    for entry in range(
        plan.row_starts[plan.starts[task.first]], plan.row_starts[plan.starts[task.last]]
    ):
        if _is_pending(<vec*>(learner.gradient + plan.rows[entry]), width):
            _update(learner, plan.rows[entry] // <unsigned>LANES, width)
    for entry in range(plan.pair_starts[task.first], plan.pair_starts[task.last]):
        if learner.gradient[plan.pairs[entry].slot] != 0:
            _update(learner, plan.pairs[entry].slot // <unsigned>LANES, 1)
    return OK
