"""The plain structs that the kernels work on. `_core` owns the memory behind them.

A *row* is one float for each label, padded to `stride`, a multiple of the vector width.
A *table* holds a model's weights, each in a *slot*: first the chain, then a row for each dense
attribute, then the weights of the sparse attributes, packed, and last those of edge attributes.
The *chain* is a row of transition scores from each label, then the three rows of `ChainRow`.
A *step* is a row from each label: the scores, or the marginals, of one edge.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t

cdef enum:
    BUNDLE = 4  # sequences that step through a lattice together
    LOOK_AHEAD = 64  # entries of a plan between a prefetch and its use
    MAX_MEMORY = 32  # curvature pairs in L-BFGS
    MIN_TILED_LABELS = 64
    SCORING_COST = 64  # a token is about stride * (stride + this) of work
    LABEL_BITS = 14  # an edge weight's outcome is (1 + previous label) << LABEL_BITS | label

cdef enum ChainRow:
    EVERY_TOKEN = 0  # -inf in the padding, which makes the padding forbidden labels
    FIRST_TOKEN = 1
    LAST_TOKEN = 2
    CHAIN_ROWS = 3


cdef struct Batch:
    int64_t n_entries
    const int64_t* starts  # each sequence's first token
    const int64_t* token_starts  # each token's first entry
    const int32_t* attributes  # -1 for one that the model lacks
    const float* values  # NULL when all are 1
    int64_t n_columns
    const int32_t* columns  # the attribute of each element of a vector
    const float* vectors  # one for each token


cdef struct Labelling:
    # What is known of each token's label. A negative id is ~set, and an empty set allows anything.
    const int32_t* ids  # by token of the batch
    const int64_t* set_starts  # NULL when every label is known
    const int32_t* members


cdef struct Place:
    # Where an attribute's weights are: a dense row, or `n_pairs` packed slots.
    uint32_t slot
    int16_t n_pairs  # -1 for a dense row
    int16_t first_label  # most attributes have only one, and this saves a cache miss


cdef struct Pair:
    uint32_t cell  # token * stride + label, within the sequence
    uint32_t slot


cdef struct EdgeEntry:
    # An attribute's weights for pairs of labels: a whole step, or `n_cells` packed slots.
    uint32_t slot
    int32_t n_cells  # -1 for a whole step
    float value


cdef struct Plan:
    # Which slots add to which lattice cells, for sequences in the order that they are visited.
    int64_t* origins  # each sequence's first token in its batch
    int64_t* starts  # each sequence's first token here
    int64_t* row_starts  # each token's first entry in `rows`
    uint32_t* rows  # the first slot of a dense attribute
    float* row_values  # NULL when all are 1
    int64_t* pair_starts  # each sequence's first entry in `pairs`
    Pair* pairs
    float* pair_values  # NULL when all are 1

    int64_t n_columns
    float* vectors  # one for each token
    const Plan* columns  # one sequence, with a token for each element; NULL without vectors

    int64_t* edge_starts  # each token's first entry in `edge_entries`; NULL without any
    EdgeEntry* edge_entries
    const int32_t* slot_cells  # by packed slot of an edge attribute: its cell in a step


cdef struct Edges:
    # Scores that differ by position, for the edge that ends at `token`; both take a step.
    void* context
    void (*add_scores)(void* context, int64_t token, float* scores) noexcept nogil
    void (*take_marginals)(void* context, int64_t token, float* marginals) noexcept nogil


cdef struct Tiles:
    # For each vector along a step's rows, the rows that have a weight there (tiles.pxd).
    const int32_t* starts
    const int32_t* rows


cdef struct Exact:
    # Float64 rows that the log-space lattice uses in place of the float32 ones; or all NULL.
    const double* transitions
    double* nodes
    double* marginals


cdef struct Lattice:
    int n_labels
    int stride
    bint log_space  # skip the scaled float32 pass

    # Long walks call `should_stop` now and then, and give up once it says so.
    bint (*should_stop)(void* context) noexcept nogil
    void* stop_context
    int64_t work  # since the last call
    bint stopped

    # Input: up to BUNDLE sequences, none empty, end to end; only one if there are edge scores.
    int n_sequences
    int64_t starts[BUNDLE + 1]
    double weights[BUNDLE]  # what each sequence counts for in `pair_counts`
    float* nodes  # a row of scores for each token; -inf forbids
    const float* transitions  # a row from each label
    Edges* edges  # or NULL
    Exact exact
    const Tiles* tiles  # of the transitions, then of their transpose; NULL unless they are few

    # Output
    double log_z[BUNDLE]
    bint is_scaled[BUNDLE]  # `forward` holds the sequence's probabilities, and not their logarithms
    int dead_end  # the sequence that has no path, after NO_PATH
    float* marginals  # a row for each token
    double* pair_counts  # a row from each label: edge marginals, summed over calls; or NULL
    # With tiles, only their cells are counted.

    # Scratch: a row for each token
    float* forward
    float* backward
    float* scales  # one number for each token
    # Scratch: a row for each label
    float* step
    float* factors
    float* factors_transposed
    float shift
    float common  # the factor outside the tiles, if they are in use; else 0


cdef struct Task:
    # Sequences first..last of a plan.
    const Plan* plan
    int64_t first
    int64_t last
    Labelling labelling
    const float* weights  # by sequence of the plan; or NULL


cdef struct Run:
    # A task on its way through a lattice, a bundle at a time.
    Task task
    int64_t first  # of the bundle in the lattice
    Lattice lattice
    Edges edges
    const float* table
    bint is_local  # each step is normalised (local.pxd)
    const float* fixed  # a chain of scores that belong to the model but are no weights; or NULL
    const float* decode_bias  # a chain of constraints and biases, which count last; or NULL
    const float* chain  # the table's, with the fixed scores
    float* chain_sums  # scratch: two chains
    float* column_weights  # a row for each element of a vector

    # Only for derivatives
    float* gradient  # a table
    float* curvature  # a table, or NULL
    float* column_gradient
    float* column_curvature
    float* targets  # a row for each token: its marginals given partial labels
    float* edge_variances  # a step
    int32_t* paths  # two labels for each token


cdef enum RuleKind:
    FTRL
    PERCEPTRON
    PASSIVE_AGGRESSIVE
    AROW


cdef struct Rule:
    # See online.pxd.
    int kind
    int64_t n_steps  # taken so far
    float l1
    float l2
    double cost_power
    double max_size
    double slack


cdef struct Learner:
    Rule rule
    float* table
    float* gradient  # a table; zero between steps
    float* memory  # four vectors for each vector of slots
    uint32_t* touched  # by a step: vectors of slots
    float* slopes  # their gradients


cdef struct LbfgsVectors:
    # The vectors of L-BFGS. Kernels work on elements first..last, so threads can share a pass.
    float* point
    float* gradient
    float* trial_point
    float* trial_gradient
    float* slope  # the gradient of the whole objective, L1 term included
    float* l2  # each weight's penalty is l2 * w^2 + c1 * |w|
    float* preconditioner
    float* direction
    int n_pairs
    float* steps[MAX_MEMORY]  # oldest first
    float* changes[MAX_MEMORY]
    float c1


cdef struct Kernels:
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


cdef enum Status:
    OK = 0
    NO_MEMORY = 1
    NO_PATH = 2
    STOPPED = 3
