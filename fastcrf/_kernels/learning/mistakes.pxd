"""Compare one sequence's best path with its gold one, for the rules that learn from mistakes.

    lead     = score(best) - score(gold)
    gradient = feature counts of best - feature counts of gold

With partial labels, the gold path is the best of those that agree with them.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..chain.lattice cimport length_of, path_score
from ..chain.viterbi cimport viterbi
from ..product cimport ADD_PRODUCT
from ..scoring.bundles cimport begin_task, clamp, load_next_bundle
from ..scoring.gather cimport SCATTER, exchange_edge
from ..types cimport OK, Lattice, Run
from .gradient cimport drain_columns, gold_of, is_partial, scatter


cdef struct Mistake:
    int64_t n_wrong  # the number of tokens where the two paths differ
    double lead  # score(best) - score(gold)


cdef inline void _count_steps(
    float* step, int stride, const int32_t* best, const int32_t* gold
) noexcept nogil:
    step[best[0] * stride + best[1]] += 1
    step[gold[0] * stride + gold[1]] -= 1


cdef inline void _add_difference(Run* run, const int32_t* best, const int32_t* gold) noexcept nogil:
    cdef Lattice* lattice = &run.lattice
    cdef const int64_t* starts = run.task.plan.starts
    cdef int stride = lattice.stride, step_size = lattice.n_labels * stride
    cdef float* cells = lattice.marginals
    cdef int64_t t
    memset(cells, 0, sizeof(float) * length_of(lattice, 0) * stride)
    for t in range(length_of(lattice, 0)):
        cells[t * stride + best[t]] += 1
        cells[t * stride + gold[t]] -= 1
        if t == 0 or best[t] == gold[t] and best[t - 1] == gold[t - 1]:
            continue
        _count_steps(run.gradient, stride, best + t - 1, gold + t - 1)
        if lattice.edges != NULL:
            memset(lattice.step, 0, sizeof(float) * step_size)
            _count_steps(lattice.step, stride, best + t - 1, gold + t - 1)
            exchange_edge(
                run.task.plan, starts[run.first] + t, run.gradient, lattice.step, step_size, SCATTER
            )
    scatter(run, cells, run.gradient, run.column_gradient, SCATTER, ADD_PRODUCT)
    drain_columns(run, run.column_gradient, run.gradient)


cdef inline int find_mistake(Run* run, Mistake* mistake) noexcept nogil:
    """Decode a task of one sequence and, if any label is wrong, add to the run's gradient."""
    cdef Lattice* lattice = &run.lattice
    cdef int32_t* paths[2]
    cdef int clamped, status
    cdef int64_t t
    mistake[0] = Mistake(0, 0)
    begin_task(run)
    load_next_bundle(run)
    paths[:] = [run.paths, run.paths + length_of(lattice, 0)]
    for clamped in range(1 + is_partial(run)):
        if clamped:
            mistake.lead = path_score(lattice, 0, paths[0])
            clamp(run)
        status = viterbi(lattice, paths + clamped)
        if status != OK:
            return status
    cdef const int32_t* gold = <const int32_t*>paths[1] if is_partial(run) else gold_of(run, 0)
    for t in range(length_of(lattice, 0)):
        mistake.n_wrong += paths[0][t] != gold[t]
    if mistake.n_wrong:
        if not is_partial(run):
            mistake.lead = path_score(lattice, 0, paths[0])
        mistake.lead -= path_score(lattice, 0, gold)
        _add_difference(run, paths[0], gold)
    return OK
