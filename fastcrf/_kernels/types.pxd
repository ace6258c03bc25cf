"""The plain structs that the kernels work on. `_core` owns the memory behind them.

A *row* is one float for each label, padded to `stride`, a multiple of the SIMD vector's LANES. Its
*width* is the number of SIMD vectors in it. A *cell* is one float of a row.

A *table* holds a model's weights, each in a *slot*: first the chain, then a row for each dense
attribute, then the weights of the sparse attributes, packed, and last those of edge attributes.

The *chain* is a row of transition scores from each label, then the three rows of `ChainRow`. A
*step* is a row from each label: the scores, or the marginals, of one edge.

A *bundle* is up to BUNDLE sequences that go through a lattice together. A *feature vector* is a
token's dense input, such as an embedding, and each of its *columns* is an attribute.

Shapes are in C order. A range first..last includes `first` and excludes `last`.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t

cdef enum:
    BUNDLE = 4  # This many sequences go through a lattice together.
    LOOK_AHEAD = 64  # A prefetch runs this many entries of a plan ahead of their use.
    MAX_MEMORY = 32  # L-BFGS keeps at most this many curvature pairs.
    MIN_TILED_LABELS = 64  # Tiles (chain/tiles.pxd) are not used for fewer labels.
    SCORING_COST = 64  # A token costs about stride * (stride + SCORING_COST) operations.
    LABEL_BITS = 14  # An edge weight's outcome is (1 + previous label) << LABEL_BITS | label.

# The rows that follow a chain's transitions hold scores that are added to the nodes.
cdef enum ChainRow:
    EVERY_TOKEN = 0  # A table has -inf in this row's padding, so no path takes a padding label.
    FIRST_TOKEN = 1
    LAST_TOKEN = 2
    CHAIN_ROWS = 3


cdef struct Batch:
    # A view of features/batch.py's `Batch`. An entry is one attribute of one token.
    int64_t n_entries
    const int64_t* starts  # (sequences + 1,): each sequence's first token
    const int64_t* token_starts  # (tokens + 1,): each token's first entry
    const int32_t* attributes  # (n_entries,); -1 for an attribute that the model lacks
    const float* values  # (n_entries,); NULL when all are 1
    int64_t n_columns
    const int32_t* columns  # (n_columns,): each column's attribute
    const float* vectors  # (tokens, n_columns): the feature vectors


cdef struct Labelling:
    # What is known of each token's label. An id is either a label or, if negative, ~k for the set
    # members[set_starts[k]:set_starts[k + 1]]. An empty set allows any label.
    const int32_t* ids  # (tokens,), in the batch's order
    const int64_t* set_starts  # (sets + 1,); NULL when every label is known
    const int32_t* members  # (set_starts[sets],)


cdef struct Place:
    # Where an attribute's weights are: a dense row, or `n_pairs` packed slots.
    uint32_t slot
    int16_t n_pairs  # -1 for a dense row
    int16_t first_label  # Most attributes have only one label, so this saves a cache miss.


cdef struct Pair:
    # One weight of a sparse attribute, and the cell of the node scores that it adds to.
    uint32_t cell  # token * stride + label, within the sequence
    uint32_t slot


cdef struct EdgeEntry:
    # An attribute's weights for pairs of labels: a whole step, or `n_cells` packed slots.
    uint32_t slot
    int32_t n_cells  # -1 for a whole step
    float value  # the attribute's value at this token


cdef struct Plan:
    # Which slots add to which lattice cells, for sequences in the order that they are visited.
    int64_t* origins  # (sequences,): each sequence's first token in its batch
    int64_t* starts  # (sequences + 1,): each sequence's first token in the plan
    int64_t* row_starts  # (tokens + 1,): each token's first entry in `rows`
    uint32_t* rows  # (dense entries + LOOK_AHEAD,): the first slot of the attribute's row
    float* row_values  # (dense entries,); NULL when all are 1
    int64_t* pair_starts  # (sequences + 1,): each sequence's first entry in `pairs`
    Pair* pairs  # (pairs + LOOK_AHEAD,)
    float* pair_values  # (pairs,); NULL when all are 1

    int64_t n_columns
    float* vectors  # (tokens, n_columns): the feature vectors
    const Plan* columns  # one sequence with a token for each column; NULL without feature vectors

    int64_t* edge_starts  # (tokens + 1,): each token's first edge entry; NULL without any
    EdgeEntry* edge_entries  # (edge_starts[tokens],)
    const int32_t* slot_cells  # (slots,): for an edge attribute's packed slot, its cell in a step


cdef struct Edges:
    # Callbacks for edge scores that differ by position. Each is given a step, (n_labels, stride),
    # for the edge that ends at `token`: the first adds to it, and the second may overwrite it.
    void* context
    void (*add_scores)(void* context, int64_t token, float* scores) noexcept nogil
    void (*take_marginals)(void* context, int64_t token, float* marginals) noexcept nogil


cdef struct Tiles:
    # For each SIMD vector along a step's rows, the rows that have a weight there (chain/tiles.pxd).
    const int32_t* starts  # (width + 1,): each SIMD vector's first entry in `rows`
    const int32_t* rows  # (starts[width],)


cdef struct Exact:
    # Float64 rows that the log-space lattice uses in place of the float32 ones, unless NULL.
    const double* transitions  # (n_labels, stride)
    double* nodes  # (tokens, stride)
    double* marginals  # (tokens, stride)


cdef struct Lattice:
    # The scores of one bundle, with the results and the scratch of the walks over them.
    int n_labels
    int stride
    bint log_space  # If set, the walks use float64 log space from the start.

    # Long walks call `should_stop` now and then, and give up once it says so.
    bint (*should_stop)(void* context) noexcept nogil
    void* stop_context
    int64_t work  # operations since the last call
    bint stopped

    # Input: up to BUNDLE sequences, none empty, end to end; only one if there are edge scores.
    int n_sequences
    int64_t starts[BUNDLE + 1]  # each sequence's first token, then the number of tokens
    double weights[BUNDLE]  # what each sequence counts for in `pair_counts`
    float* nodes  # (tokens, stride); a score of -inf forbids the label
    const float* transitions  # (n_labels, stride), from a row's label to a column's
    Edges* edges  # NULL when every edge has only the transitions' scores
    Exact exact
    const Tiles* tiles  # (2,): for the transitions and their transpose; NULL unless they are few

    # Output
    double log_z[BUNDLE]
    bint is_scaled[BUNDLE]  # If set, `forward` holds the sequence's probabilities, not their logs.
    int dead_end  # the sequence that has no path, after NO_PATH
    float* marginals  # (tokens, stride)
    # Edge marginals are added to this unless it is NULL. With tiles, only their cells are reliable.
    double* pair_counts  # (n_labels, stride)

    # Scratch. The letters are those of chain/forward_backward.pxd.
    float* forward  # (tokens, stride): a, or Viterbi's best scores
    float* backward  # (tokens, stride): E, and then w
    float* scales  # (tokens,): r
    float* step  # (n_labels, stride)
    float* factors  # (n_labels, stride): M
    float* factors_transposed  # (n_labels, stride)
    float shift  # the maximum that was subtracted from the scores to make M
    float common  # M's value outside the tiles; 0 when products do not use tiles


cdef struct Task:
    # The work of one kernel call or one online update: sequences first..last of a plan.
    const Plan* plan
    int64_t first
    int64_t last
    Labelling labelling
    const float* weights  # (the plan's sequences,): what each counts for; NULL when all are 1


cdef struct Run:
    # A task on its way through a lattice, a bundle at a time.
    Task task
    int64_t first  # the plan's index of the first sequence that is in the lattice
    Lattice lattice
    Edges edges
    const float* table  # (slots,)
    bint is_local  # If set, each step is normalised on its own (chain/local.pxd).
    # The next three are chains, (n_labels + CHAIN_ROWS, stride).
    const float* fixed  # scores that belong to the model but are not weights; or NULL
    const float* decode_bias  # constraints and label biases, added after any normalising; or NULL
    const float* chain  # the table's chain plus `fixed`
    float* chain_sums  # (2, n_labels + CHAIN_ROWS, stride): scratch for the sums of those chains
    float* column_weights  # (n_columns, stride): the weights of the feature vectors

    # Only training uses the rest. A run whose `gradient` is NULL predicts.
    float* gradient  # (slots,)
    float* curvature  # (slots,), or NULL
    float* column_gradient  # (n_columns, stride)
    float* column_curvature  # (n_columns, stride)
    float* targets  # (tokens, stride): the marginals given partial labels
    float* edge_variances  # (n_labels, stride)
    int32_t* paths  # (2, tokens): the best path, and the best that agrees with partial labels


cdef enum RuleKind:
    FTRL
    PERCEPTRON
    PASSIVE_AGGRESSIVE
    AROW


cdef struct Rule:
    # The parameters of an online update, which learning/online.pxd defines.
    int kind  # a RuleKind
    int64_t n_steps  # the number of updates so far
    float l1
    float l2
    double cost_power
    double max_size
    double slack


cdef struct Learner:
    # An online rule, the weights that it updates, and what it remembers of them.
    Rule rule
    float* table  # (slots,)
    float* gradient  # (slots,); all zero between updates
    float* memory  # (slots / LANES, 4, LANES): see FtrlMemory and MistakeMemory
    uint32_t* touched  # (slots / LANES,): the SIMD vectors of slots that one update touches
    float* slopes  # (slots / LANES, LANES): their gradients, in the same order


cdef struct LbfgsVectors:
    # The vectors of L-BFGS (learning/lbfgs.pxd). Each is (weights,), padded to whole cache lines.
    float* point
    float* gradient
    float* trial_point
    float* trial_gradient
    float* slope  # the gradient of the whole objective, L1 term included
    float* l2  # Each weight's penalty is l2 * w^2 + c1 * |w|.
    float* preconditioner
    float* direction
    int n_pairs  # the number of curvature pairs in use
    float* steps[MAX_MEMORY]  # s_i, the moves of the point, oldest first
    float* changes[MAX_MEMORY]  # y_i, the changes of the gradient over those moves
    float c1


cdef struct Kernels:
    # The entry points of one build, which builds/exports.pxi fills in.
    int lanes
    int (*forward_backward)(Lattice*) noexcept nogil
    void (*set_transitions)(Lattice*) noexcept nogil
    int (*viterbi)(Lattice*, int32_t**) noexcept nogil
    void (*begin_task)(Run*) noexcept nogil
    bint (*load_next_bundle)(Run*) noexcept nogil
    int (*differentiate)(Run*, double*) noexcept nogil
    int (*learn)(Run*, Learner*, double*) noexcept nogil
    void (*update_history)(const LbfgsVectors*, int64_t, int64_t, double*) noexcept nogil
    void (*first_loop)(const LbfgsVectors*, int64_t, int64_t, const double*, double*) noexcept nogil
    void (*second_loop)(const LbfgsVectors*, int64_t, int64_t, const double*) noexcept nogil
    void (*trial_step)(const LbfgsVectors*, int64_t, int64_t, float, double*) noexcept nogil


# Kernels cannot raise, so they return one of these, and `_core` raises for them.
cdef enum Status:
    OK = 0
    NO_MEMORY = 1
    NO_PATH = 2
    STOPPED = 3
