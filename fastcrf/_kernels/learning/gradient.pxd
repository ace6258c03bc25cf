"""The negative log-likelihood of what is known of the labels, and its derivatives by slot.

With p the marginals, and q those of the paths that agree with the labels:

    loss      = log Z - log Z(those paths)
    gradient  = sum over tokens of value * (p - q)
    curvature = sum over tokens of value^2 * (p (1 - p) - q (1 - q))

Partial labels take a second pass for q. Whole ones leave one path, so q is 1 at the gold label.
The curvature is the Hessian's diagonal as if tokens were independent. A transition's curvature
adds the mean of the variances at its two ends, wherever the gold path takes it. Subtracting q token
by token, not at the end, keeps the float32 sums small and so precise.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..._base.prefetch cimport prefetch
from ..chain.forward_backward cimport forward_backward, rounding_of_log_z, set_transitions
from ..chain.lattice cimport length_of, path_score, width_of
from ..chain.local cimport follow_gold
from ..product cimport ADD_PRODUCT, ADD_SQUARED_PRODUCT, Operands, Operation, multiply_matrix
from ..scoring.bundles cimport begin_task, clamp, load_next_bundle, origin_of, vectors_of
from ..scoring.gather cimport SCATTER, SCATTER_SQUARED, Flow, exchange, exchange_edge
from ..simd cimport splat, vec, vmax
from ..types cimport NO_PATH, OK, STOPPED, Lattice, Plan, Run, Task

cdef enum:
    PRODUCT_TOKENS = 128  # A product takes this many feature vectors, so that they stay in cache.


cdef inline bint is_partial(const Run* run) noexcept nogil:
    return run.task.labelling.set_starts != NULL


cdef inline const int32_t* gold_of(const Run* run, int s) noexcept nogil:
    return run.task.labelling.ids + origin_of(run, s)


cdef inline void _take_edge_marginals(void* context, int64_t token, float* step) noexcept nogil:
    """Add one edge's derivatives to the slots of its edge attributes.

    `step` holds the edge's marginals times the sequence's weight, which is negative for q.
    """
    cdef Run* run = <Run*>context
    cdef const Plan* plan = run.task.plan
    cdef int stride = run.lattice.stride, size = run.lattice.n_labels * stride, k
    cdef int64_t in_plan = plan.starts[run.first] + token
    cdef float weight = run.lattice.weights[0]
    if run.curvature != NULL and weight > 0:
        for k in range(size):
            run.edge_variances[k] = step[k] * (1 - step[k] / weight)
        exchange_edge(plan, in_plan, run.curvature, run.edge_variances, size, SCATTER_SQUARED)
    if not is_partial(run):
        step[gold_of(run, 0)[token - 1] * stride + gold_of(run, 0)[token]] -= weight
    exchange_edge(plan, in_plan, run.gradient, step, size, SCATTER)


cdef inline void _switch_sides(Run* run) noexcept nogil:
    """Make the next pass fill `targets` and count negatively, or undo that."""
    cdef int s
    run.targets, run.lattice.marginals = run.lattice.marginals, run.targets
    for s in range(run.lattice.n_sequences):
        run.lattice.weights[s] = -run.lattice.weights[s]


cdef inline int _add_loss(Run* run, double* loss) noexcept nogil:
    """Add the bundle's loss. Leave p in `marginals` and, for partial labels, q in `targets`."""
    cdef Lattice* lattice = &run.lattice
    cdef int clamped, s, status
    # The labels lie in the batch's order, not the plan's, so they are unlikely to be in the cache.
    for s in range(lattice.n_sequences):
        prefetch(gold_of(run, s))
        prefetch(gold_of(run, s) + length_of(lattice, s) // 2)
        prefetch(gold_of(run, s) + length_of(lattice, s) - 1)
    for clamped in range(1 + is_partial(run)):
        if clamped:
            clamp(run)
            _switch_sides(run)
        for s in range(lattice.n_sequences if run.is_local else 0):
            follow_gold(lattice, s, gold_of(run, s))
        status = OK if run.is_local else forward_backward(lattice)
        if status != OK or lattice.stopped:
            return status or STOPPED
        for s in range(lattice.n_sequences):
            if lattice.log_z[s] == -INFINITY:
                return NO_PATH
            if not is_partial(run):
                lattice.log_z[s] -= path_score(lattice, s, gold_of(run, s))
            loss[0] += lattice.weights[s] * lattice.log_z[s]
    if is_partial(run):
        _switch_sides(run)
    return OK


cdef inline void scatter(
    Run* run, float* cells, float* table, float* columns, Flow flow, Operation operation
) noexcept nogil:
    """Add the bundle's cells to the table, and the feature vectors' share to `columns`."""
    cdef Lattice* lattice = &run.lattice
    cdef const Plan* plan = run.task.plan
    cdef int64_t n_tokens = lattice.starts[lattice.n_sequences], token = 0
    cdef int stride = lattice.stride, s
    cdef Operands of
    for s in range(lattice.n_sequences):
        exchange(plan[0], run.first + s, table, cells + lattice.starts[s] * stride, stride, flow)
    of.step = plan.n_columns
    of.stride = stride
    while plan.columns != NULL and token < n_tokens:
        of.right = cells + token * stride
        of.depth = min(<int64_t>PRODUCT_TOKENS, n_tokens - token)
        multiply_matrix(&of, operation, vectors_of(run) + token * of.step, 1, of.step, columns)
        token += PRODUCT_TOKENS


cdef inline int32_t _likeliest(const Run* run, int s, int64_t t) noexcept nogil:
    """Return the gold label or, if that is only partly known, the likeliest one under q."""
    cdef int32_t best = 0, j
    if gold_of(run, s)[t] >= 0:
        return gold_of(run, s)[t]
    cdef const float* q = run.targets + (run.lattice.starts[s] + t) * run.lattice.stride
    for j in range(1, run.lattice.n_labels):
        best = j if q[j] > q[best] else best
    return best


cdef inline void _add_curvature(Run* run) noexcept nogil:
    cdef Lattice* lattice = &run.lattice
    cdef const vec* p = <vec*>lattice.marginals
    cdef const vec* q = <vec*>run.targets
    cdef int stride = lattice.stride, width = width_of(lattice), s
    cdef float* variances
    cdef vec variance
    cdef int32_t i, j
    cdef int64_t v, t
    for s in range(lattice.n_sequences):
        for v in range(lattice.starts[s] * width, lattice.starts[s + 1] * width):
            variance = p[v] - p[v] * p[v]
            if is_partial(run):
                variance = variance - (q[v] - q[v] * q[v])
            (<vec*>lattice.forward)[v] = vmax(variance, splat(0)) * splat(lattice.weights[s])
        variances = lattice.forward + lattice.starts[s] * stride
        j = _likeliest(run, s, 0)
        for t in range(1, length_of(lattice, s)):
            i, j = j, _likeliest(run, s, t)
            run.curvature[i * stride + j] += 0.5 * (
                variances[(t - 1) * stride + i] + variances[t * stride + j]
            )
    scatter(
        run, lattice.forward, run.curvature, run.column_curvature,
        SCATTER_SQUARED, ADD_SQUARED_PRODUCT,
    )


cdef inline void _add_gradient(Run* run) noexcept nogil:
    cdef Lattice* lattice = &run.lattice
    cdef float* residuals = lattice.marginals
    cdef int stride = lattice.stride, s
    cdef const int32_t* gold
    cdef int64_t first, last, k
    for s in range(lattice.n_sequences):
        first, last, gold = lattice.starts[s], lattice.starts[s + 1], gold_of(run, s)
        if is_partial(run):
            for k in range(first * stride, last * stride):
                residuals[k] -= run.targets[k]
        else:
            for k in range(first, last):
                residuals[k * stride + gold[k - first]] -= 1
        if lattice.weights[s] != 1:
            for k in range(first * stride, last * stride):
                residuals[k] *= <float>lattice.weights[s]
    scatter(run, residuals, run.gradient, run.column_gradient, SCATTER, ADD_PRODUCT)


cdef inline void _subtract_gold_pairs(Lattice* lattice, const Task* task) noexcept nogil:
    cdef const int32_t* gold
    cdef int64_t sequence, t
    cdef double weight
    for sequence in range(task.first, task.last):
        gold = task.labelling.ids + task.plan.origins[sequence]
        weight = 1 if task.weights == NULL else task.weights[sequence]
        for t in range(1, task.plan.starts[sequence + 1] - task.plan.starts[sequence]):
            lattice.pair_counts[gold[t - 1] * lattice.stride + gold[t]] -= weight


cdef inline void drain_columns(const Run* run, float* columns, float* table) noexcept nogil:
    """Move the feature vectors' sums from `columns` to their slots in the table."""
    cdef const Plan* plan = run.task.plan
    if plan.columns != NULL and table != NULL:
        exchange(plan.columns[0], 0, table, columns, run.lattice.stride, SCATTER)
        memset(columns, 0, sizeof(float) * plan.n_columns * run.lattice.stride)


cdef inline int differentiate(Run* run, double* loss) noexcept nogil:
    """Add the task's share to the loss, and to the run's gradient and curvature."""
    cdef Lattice* lattice = &run.lattice
    cdef int step_size = lattice.n_labels * lattice.stride, status, k
    begin_task(run)
    run.edges.take_marginals = _take_edge_marginals
    set_transitions(lattice)
    memset(lattice.pair_counts, 0, sizeof(double) * step_size)
    while load_next_bundle(run):
        status = _add_loss(run, loss)
        if status != OK:
            return status
        if run.curvature != NULL:
            _add_curvature(run)
        _add_gradient(run)
    if not run.is_local:
        loss[0] += rounding_of_log_z(lattice)
    if not is_partial(run):
        _subtract_gold_pairs(lattice, &run.task)
    for k in range(step_size):
        run.gradient[k] += <float>lattice.pair_counts[k]
    drain_columns(run, run.column_gradient, run.gradient)
    drain_columns(run, run.column_curvature, run.curvature)
    return OK
