"""The negative log-likelihood of gold labels, and its derivatives by the slots of a table.

    loss      = log Z - score(gold)
    gradient  = sum over tokens of value * (p - [gold])
    curvature = sum over tokens of value^2 * p (1 - p)

The curvature is the Hessian's diagonal as if tokens were independent; for a transition, it is the
mean of both ends wherever it is gold. Subtracting the gold label token by token, not at the end,
keeps the float32 sums small and so precise.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .forward_backward cimport rounding_of_log_z, set_transitions
from .inference cimport path_score, sum_bundle
from .lattice cimport length_of, row_of, width_of
from .scoring cimport SCATTER, SCATTER_SQUARED, exchange
from .simd cimport splat, vec, vmax
from .types cimport BUNDLE, OK, Lattice, Task


cdef inline void _add_curvature(
    Lattice* lattice, const Task* task, int64_t sequence, int s, float* curvature
) noexcept nogil:
    cdef const vec* p = row_of(lattice, lattice.marginals, lattice.starts[s])
    cdef const int32_t* gold = task.labels + task.plan.origins[sequence]
    cdef float* variances = lattice.forward
    cdef int stride = lattice.stride
    cdef int64_t v, t
    for v in range(length_of(lattice, s) * width_of(lattice)):
        (<vec*>variances)[v] = vmax(p[v] - p[v] * p[v], splat(0)) * splat(lattice.weights[s])
    exchange(task.plan[0], sequence, curvature, variances, stride, SCATTER_SQUARED)
    for t in range(1, length_of(lattice, s)):
        curvature[gold[t - 1] * stride + gold[t]] += 0.5 * (
            variances[(t - 1) * stride + gold[t - 1]] + variances[t * stride + gold[t]]
        )


cdef inline void _add_gradient(
    Lattice* lattice, const Task* task, int64_t sequence, int s, float* gradient
) noexcept nogil:
    cdef int stride = lattice.stride
    cdef const int32_t* gold = task.labels + task.plan.origins[sequence]
    cdef float* residuals = lattice.marginals + lattice.starts[s] * stride
    cdef float weight = lattice.weights[s]
    cdef int64_t length = length_of(lattice, s), t
    for t in range(length):
        residuals[t * stride + gold[t]] -= 1
    if weight != 1:
        for t in range(length * stride):
            residuals[t] *= weight
    exchange(task.plan[0], sequence, gradient, residuals, stride, SCATTER)


cdef inline void _add_transition_gradient(
    Lattice* lattice, const Task* task, float* gradient
) noexcept nogil:
    """Expected counts less gold counts, subtracted in float64."""
    cdef const int32_t* gold
    cdef int64_t sequence, t, i
    cdef double weight
    for sequence in range(task.first, task.last):
        gold = task.labels + task.plan.origins[sequence]
        weight = 1 if task.weights == NULL else task.weights[sequence]
        for t in range(1, task.plan.starts[sequence + 1] - task.plan.starts[sequence]):
            lattice.pair_counts[gold[t - 1] * lattice.stride + gold[t]] -= weight
    for i in range(lattice.n_labels * lattice.stride):
        gradient[i] += <float>lattice.pair_counts[i]


cdef inline int differentiate(
    Lattice* lattice, const Task* task, double* loss, float* gradient, float* curvature
) noexcept nogil:
    """Add the task's share to the loss and to both tables. `curvature` may be NULL."""
    cdef int64_t first = task.first
    cdef const int32_t* gold
    cdef int s, status
    set_transitions(lattice, task.chain)
    memset(lattice.pair_counts, 0, sizeof(double) * lattice.n_labels * lattice.stride)
    while first < task.last:
        status = sum_bundle(lattice, task, first)
        if status != OK:
            return status
        for s in range(lattice.n_sequences):
            gold = task.labels + task.plan.origins[first + s]
            loss[0] += lattice.weights[s] * (lattice.log_z[s] - path_score(lattice, s, gold))
            if curvature != NULL:
                _add_curvature(lattice, task, first + s, s, curvature)
            _add_gradient(lattice, task, first + s, s, gradient)
        first += BUNDLE
    loss[0] += rounding_of_log_z(lattice)
    _add_transition_gradient(lattice, task, gradient)
    return OK
