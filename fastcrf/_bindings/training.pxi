# These are the entry points for training: `differentiate` for the loss and its derivatives, and
# `learn` for online updates.
# They take `kernels`, `_Arena`, `_Flushed`, `_raise_for` and `_require` from _core.pyx, `Layout`
# from layout.pxi, `Plan` from plan.pxi, and `_open_run` and `_count_pairs_in` from lattice.pxi.

cdef _Arena _open_training(
    Run* run, Layout layout, table, float[::1] gradient, int64_t n_tokens, int64_t n_columns,
    bint log_space,
):
    """Do `_open_run`, and add room for derivatives."""
    cdef _Arena arena = _open_run(run, layout, table, None, n_tokens, n_columns, log_space)
    cdef int64_t stride = layout.stride
    _count_pairs_in(&run.lattice, arena)
    run.gradient = layout.checked(gradient)
    run.column_gradient = <float*>arena.take_zeros(2 * n_columns * stride, sizeof(float))
    run.column_curvature = run.column_gradient + n_columns * stride
    run.targets = <float*>arena.take((n_tokens + layout.n_labels) * stride, sizeof(float))
    run.edge_variances = run.targets + n_tokens * stride
    run.paths = <int32_t*>arena.take(2 * n_tokens, sizeof(int32_t))
    return arena


cdef Task _training_task(Plan plan, int64_t first, int64_t last) except *:
    _require(plan.labelling.ids != NULL, "the plan has no labels")
    _require(not plan.layout.is_local or plan.n_sets == 0, "local steps need whole labels")
    _require(0 <= first <= last <= plan.n_sequences, "no such sequences")
    return plan.task(first, last)


def differentiate(
    Plan plan not None, int64_t first, int64_t last, table, gradient, float[::1] curvature,
    bint log_space,
):
    """Return the loss of the plan's sequences first..last, and add its derivatives in place.

    `gradient` and `curvature` are tables, and `curvature` may be None.
    _kernels/learning/gradient.pxd defines all three quantities.
    """
    cdef Task task = _training_task(plan, first, last)
    cdef Run run
    cdef _Arena arena = _open_training(
        &run, plan.layout, table, gradient, plan.bundle_tokens(first), plan.plan.n_columns,
        log_space,
    )
    cdef double loss = 0
    cdef int status
    run.task = task
    if curvature is not None:
        run.curvature = plan.layout.checked(curvature)
    with _Flushed(), nogil:
        status = kernels.differentiate(&run, &loss)
    _raise_for(status, arena)
    return loss


def learn(
    Layout layout not None, list plans not None, const int64_t[:, ::1] visits not None,
    float[::1] table, float[::1] gradient, float[::1] memory not None,
    types.Rule rule, bint log_space,
):
    """Make an online update of `table` for each visit, and return the summed loss.

    Each row of `visits` is (index in `plans`, first, last), a range of that plan's sequences.
    `gradient` is a table of zeros, for scratch. `memory` is four tables, interleaved a SIMD vector
    at a time (_kernels/learning/online.pxd).
    """
    _require(memory.shape[0] == 4 * layout.n_slots, "a memory of another layout")
    _require(visits.shape[1] == 3, "a visit is a plan and a range of its sequences")
    cdef _Arena scratch = _Arena()
    cdef types.Learner learner = types.Learner(
        rule, layout.checked(table), layout.checked(gradient), &memory[0],
        <uint32_t*>scratch.take(layout.n_slots // kernels.lanes, sizeof(uint32_t)),
        <float*>scratch.take(layout.n_slots, sizeof(float)),
    )
    cdef Task* tasks = <Task*>scratch.take(visits.shape[0], sizeof(Task))
    cdef int64_t n_tokens = 0, n_columns = 0, i
    cdef Plan plan
    for i in range(visits.shape[0]):
        _require(0 <= visits[i, 0] < len(plans), "no such plan")
        plan = <Plan?>plans[visits[i, 0]]
        _require(plan.layout is layout, "a plan of another layout")
        tasks[i] = _training_task(plan, visits[i, 1], visits[i, 2])
        _require(
            rule.kind == types.FTRL or visits[i, 2] - visits[i, 1] == 1, "one sequence is due"
        )
        n_tokens = max(n_tokens, plan.bundle_tokens(visits[i, 1]))
        n_columns = max(n_columns, plan.plan.n_columns)
    cdef Run run
    cdef _Arena arena = _open_training(
        &run, layout, table, gradient, n_tokens, n_columns, log_space
    )
    cdef double loss = 0
    cdef int status = types.OK
    with _Flushed(), nogil:
        for i in range(visits.shape[0]):
            run.task = tasks[i]
            status = kernels.learn(&run, &learner, &loss)
            if status != types.OK:
                break
    _raise_for(status, arena)
    return loss
