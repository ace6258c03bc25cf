"""Make one online update: take a task's gradient g, and change the slots that it touched.

FTRL follows the regularised leader with AdaGrad's rates (McMahan 2011). For each weight,

    root' = sqrt(root^2 + g^2)
    dual += g - (root' - root) * stiffness * w
    w     = -shrink(dual, l1) / (root' * stiffness + 2 l2)

where stiffness is 1 / rate, and l1 and l2 are the penalties summed over the epochs so far. The
weight is a closed form of `root` and `dual`, so slots that an update does not touch need no
catching up, and L1 gives exact zeros.

The other rules learn from a mistake (mistakes.pxd) in a sequence of weight c:

    w   -= c * size * variance * g
    loss = the best path's lead + (wrong labels)^cost_power

    PERCEPTRON           size = 1
    PASSIVE_AGGRESSIVE   size = min(max_size, loss / (|g|^2 + slack))
    AROW                 size = loss / (c^2 sum of variance g^2 + slack)
                         1 / variance += c^2 g^2 / slack

`lag` sums each change of w times the update's number, so w - lag / (n_steps + 1) is the mean of
all w so far, counting the first. Averaging uses that mean.
"""

from libc.math cimport pow
from libc.stdint cimport int64_t

from ..._base.prefetch cimport prefetch
from ..chain.lattice cimport length_of
from ..simd cimport first_lane, shrink, splat, sum_lanes, vec, vmax, vsqrt
from ..types cimport AROW, FTRL, OK, PERCEPTRON, Learner, Rule, Run
from .gradient cimport differentiate
from .mistakes cimport Mistake, find_mistake
from .touched cimport take_gradient

cdef enum:
    AHEAD = 8  # A prefetch runs this many SIMD vectors ahead of their use.


# These two structs are views of the learner's memory for one SIMD vector of slots. The fields lie
# side by side, because cache misses are most of what it costs to update a rare weight.
cdef struct FtrlMemory:
    vec copies  # the number of twins whose equal weights the slot sums; 0 if it has no weight
    vec stiffness
    vec root
    vec dual


cdef struct MistakeMemory:
    vec copies
    vec unused
    vec variance
    vec lag


cdef inline void* _memory_of(const Learner* learner, int64_t k, int64_t n) noexcept nogil:
    """Return the memory of the k-th of n touched SIMD vectors, and prefetch a later one's."""
    cdef FtrlMemory* memory = <FtrlMemory*>learner.memory
    cdef size_t line
    for line in range((sizeof(FtrlMemory) + 63) // 64):
        prefetch(<char*>(memory + learner.touched[min(k + AHEAD, n - 1)]) + 64 * line)
    return memory + learner.touched[k]


cdef inline void _ftrl_update(Learner learner, int64_t n) noexcept nogil:
    cdef vec l1 = splat(learner.rule.l1), l2 = splat(learner.rule.l2), g, root
    cdef vec* weight
    cdef FtrlMemory* m
    cdef int64_t k
    for k in range(n):
        m = <FtrlMemory*>_memory_of(&learner, k, n)
        weight, g = <vec*>learner.table + learner.touched[k], (<vec*>learner.slopes)[k]
        root = vsqrt(m.root * m.root + g * g)
        m.dual = m.dual + g - (root - m.root) * m.stiffness * weight[0] / vmax(m.copies, splat(1))
        m.root = root
        weight[0] = m.copies * shrink(-m.dual, l1) / (root * m.stiffness + l2 + l2)


cdef inline double _step_size(
    const Learner* learner, int64_t n, double loss, double weight
) noexcept nogil:
    cdef const vec* g = <vec*>learner.slopes
    cdef Rule rule = learner.rule
    cdef MistakeMemory* m
    cdef double norm = 0
    cdef int64_t k
    if rule.kind == PERCEPTRON:
        return 1
    for k in range(n):
        m = <MistakeMemory*>_memory_of(learner, k, n)
        norm += first_lane(sum_lanes(m.copies * m.variance * g[k] * g[k]))
    if rule.kind == AROW:
        norm *= weight * weight
    # If the norm is zero, no weight tells the two paths apart.
    return min(rule.max_size, loss / (norm + rule.slack)) if norm > 1e-20 else 0


cdef inline void _correct(Learner learner, int64_t n, double size, float weight) noexcept nogil:
    cdef vec g, change
    cdef vec* weights = <vec*>learner.table
    cdef MistakeMemory* m
    cdef int64_t k
    for k in range(n):
        m = <MistakeMemory*>_memory_of(&learner, k, n)
        g = (<vec*>learner.slopes)[k] * splat(weight)
        change = splat(<float>size) * m.variance * m.copies * g
        weights[learner.touched[k]] = weights[learner.touched[k]] - change
        m.lag = m.lag - splat(<float>learner.rule.n_steps) * change
        if learner.rule.kind == AROW:
            change = m.variance * g * g * splat(<float>(1 / learner.rule.slack))
            m.variance = m.variance / (splat(1) + change)


cdef inline int learn(Run* run, Learner* learner, double* loss) noexcept nogil:
    """Make one update from the run's task, and add to `loss` the task's loss before it."""
    cdef Mistake mistake
    cdef int status
    learner.rule.n_steps += 1
    if learner.rule.kind == FTRL:
        status = differentiate(run, loss)
        if status == OK:
            _ftrl_update(learner[0], take_gradient(run, learner[0]))
        return status
    status = find_mistake(run, &mistake)
    if status != OK or mistake.n_wrong == 0:
        return status
    cdef float weight = run.lattice.weights[0]
    cdef double cost = mistake.lead + pow(<double>mistake.n_wrong, learner.rule.cost_power)
    cdef int64_t n = take_gradient(run, learner[0])
    _correct(learner[0], n, _step_size(learner, n, cost, weight), weight)
    if learner.rule.kind == PERCEPTRON:
        cost = <double>mistake.n_wrong / length_of(&run.lattice, 0)
    loss[0] += weight * cost
    return OK
