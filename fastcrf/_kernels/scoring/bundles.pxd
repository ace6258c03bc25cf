"""Score a task's sequences a bundle at a time, so that its lattice stays within the cache.

    nodes_t = the chain's rows for t + the weights of t's attributes (gather.pxd) + x_t W

Here x_t is the token's feature vector, if it has one, and W has a row of weights for each column. W
is gathered as the node scores of the plan's `columns`, so the table needs no special part for it.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..chain.lattice cimport length_of, row_of, width_of
from ..chain.local cimport normalise_steps
from ..product cimport ADD_PRODUCT, Operands, multiply_matrix
from ..simd cimport add_to, fill, vec
from ..types cimport (
    BUNDLE, CHAIN_ROWS, EVERY_TOKEN, FIRST_TOKEN, LAST_TOKEN, Labelling, Lattice, Plan, Run,
)
from .gather cimport GATHER, exchange, exchange_edge


cdef inline int64_t origin_of(const Run* run, int s) noexcept nogil:
    """Return the batch's index of the first token of the bundle's sequence s."""
    return run.task.plan.origins[run.first + s]


cdef inline const float* vectors_of(const Run* run) noexcept nogil:
    """Return the bundle's feature vectors, (tokens, n_columns)."""
    return run.task.plan.vectors + run.task.plan.starts[run.first] * run.task.plan.n_columns


cdef inline void _add_edge_scores(void* context, int64_t token, float* step) noexcept nogil:
    cdef const Run* run = <Run*>context
    exchange_edge(
        run.task.plan, run.task.plan.starts[run.first] + token, <float*>run.table, step,
        run.lattice.n_labels * run.lattice.stride, GATHER,
    )


cdef inline const float* _chain_sum(
    const Lattice* lattice, const float* chain, const float* other, float* out
) noexcept nogil:
    """Return the sum of two chains, written to `out`, or `chain` itself if `other` is NULL."""
    cdef int64_t k
    if other == NULL:
        return chain
    for k in range(<int64_t>(lattice.n_labels + CHAIN_ROWS) * lattice.stride):
        out[k] = chain[k] + other[k]
    return out


cdef inline void begin_task(Run* run) noexcept nogil:
    """Call before the first bundle, and again whenever the table changes."""
    cdef const Plan* plan = run.task.plan
    cdef int stride = run.lattice.stride
    run.first = run.task.first
    run.lattice.n_sequences = 0
    run.chain = _chain_sum(&run.lattice, run.table, run.fixed, run.chain_sums)
    run.lattice.transitions = _chain_sum(
        &run.lattice, run.chain, run.decode_bias,
        run.chain_sums + <int64_t>(run.lattice.n_labels + CHAIN_ROWS) * stride,
    )
    run.edges.context = run
    run.edges.add_scores = _add_edge_scores
    run.lattice.edges = NULL if plan.edge_starts == NULL else &run.edges
    if plan.columns != NULL:
        memset(run.column_weights, 0, sizeof(float) * plan.n_columns * stride)
        exchange(plan.columns[0], 0, <float*>run.table, run.column_weights, stride, GATHER)


cdef inline void _apply_chain(
    Lattice* lattice, int s, const float* chain, bint replace
) noexcept nogil:
    """Add the chain's `ChainRow` rows to a sequence's nodes, or with `replace` start from them."""
    cdef int width = width_of(lattice), v
    cdef const vec* extra = row_of(lattice, chain, lattice.n_labels)
    cdef vec* nodes = row_of(lattice, lattice.nodes, lattice.starts[s])
    cdef int64_t length = length_of(lattice, s), t
    cdef vec every
    for v in range(width):
        every = extra[<int>EVERY_TOKEN * width + v]
        for t in range(length):
            nodes[t * width + v] = every if replace else nodes[t * width + v] + every
    add_to(nodes, extra + <int>FIRST_TOKEN * width, width)
    add_to(nodes + (length - 1) * width, extra + <int>LAST_TOKEN * width, width)


cdef inline void _score_sequence(Run* run, int s) noexcept nogil:
    cdef float* nodes = <float*>row_of(&run.lattice, run.lattice.nodes, run.lattice.starts[s])
    _apply_chain(&run.lattice, s, run.chain, True)
    exchange(run.task.plan[0], run.first + s, <float*>run.table, nodes, run.lattice.stride, GATHER)


cdef inline void _prepare_to_predict(Run* run, int s) noexcept nogil:
    """Normalise a local model's steps, without the decode bias, and then add that bias."""
    cdef const float* biased = run.lattice.transitions
    if run.is_local:
        run.lattice.transitions = run.chain
        normalise_steps(&run.lattice, s)
        run.lattice.transitions = biased
    if run.decode_bias != NULL:
        _apply_chain(&run.lattice, s, run.decode_bias, False)


cdef inline void _score_vectors(Run* run) noexcept nogil:
    cdef int64_t n_tokens = run.lattice.starts[run.lattice.n_sequences]
    cdef Operands of
    of.step = 1
    of.right = run.column_weights
    of.depth = run.task.plan.n_columns
    of.stride = run.lattice.stride
    multiply_matrix(&of, ADD_PRODUCT, vectors_of(run), of.depth, n_tokens, run.lattice.nodes)


cdef inline bint load_next_bundle(Run* run) noexcept nogil:
    """Fill the lattice with the next bundle's node scores, or return False if there is none."""
    cdef Lattice* lattice = &run.lattice
    cdef int64_t size = BUNDLE if lattice.edges == NULL else 1
    cdef int s
    run.first += lattice.n_sequences
    lattice.n_sequences = <int>min(size, run.task.last - run.first)
    for s in range(lattice.n_sequences + 1):
        lattice.starts[s] = run.task.plan.starts[run.first + s] - run.task.plan.starts[run.first]
    for s in range(lattice.n_sequences):
        lattice.weights[s] = 1 if run.task.weights == NULL else run.task.weights[run.first + s]
        _score_sequence(run, s)
    if run.task.plan.columns != NULL:
        _score_vectors(run)
    for s in range(lattice.n_sequences if run.gradient == NULL else 0):
        _prepare_to_predict(run, s)
    return lattice.n_sequences > 0


cdef inline void clamp(Run* run) noexcept nogil:
    """Forbid the labels that the task's labelling rules out."""
    cdef Lattice* lattice = &run.lattice
    cdef Labelling known = run.task.labelling
    cdef float* mask = lattice.step
    cdef int width = width_of(lattice), s
    cdef int32_t label
    cdef int64_t t, k
    for s in range(lattice.n_sequences):
        for t in range(length_of(lattice, s)):
            label = known.ids[origin_of(run, s) + t]
            if label < 0 and known.set_starts[~label] == known.set_starts[~label + 1]:
                continue
            fill(<vec*>mask, -INFINITY, width)
            if label >= 0:
                mask[label] = 0
            else:
                for k in range(known.set_starts[~label], known.set_starts[~label + 1]):
                    mask[known.members[k]] = 0
            add_to(row_of(lattice, lattice.nodes, lattice.starts[s] + t), <vec*>mask, width)
