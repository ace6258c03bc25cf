"""Forward-backward in scaled float32 probabilities, with a proof of when that is enough.

With E_t = exp(nodes_t - max nodes_t) and M = exp(transitions - max transitions):

    a_t     = r_t ((a_{t-1} M) * E_t + FLOOR)       r_t makes a_t sum to 1
    w_t     = r_t E_t * b_t
    b_{t-1} = M w_t + leak_t                        leak_t = r_t FLOOR sum(b_t)

    log Z = the maxima - sum of log r_t
    p(y_t = j) = a_t(j) b_t(j)            p(y_{t-1} = i, y_t = j) = a_{t-1}(i) M(i, j) w_t(j)

FLOOR lets a path jump to any label at a tiny weight. That weight exceeds all that underflow can
lose, so these are the exact recurrences of a slightly leaky chain, in which leak_t is the
probability of a jump at t. If the leaks sum to almost nothing, the results are those of the true
chain. If not, the sequence is redone in log space.
"""

from libc.math cimport INFINITY, fabs, isfinite, log
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..product cimport SUM_PRODUCT, Operands, multiply, multiply_matrix
from ..simd cimport LANES, fill, first_lane, row_max, splat, sum_lanes, vec, vexp, vmax
from ..types cimport BUNDLE, MIN_TILED_LABELS, OK, STOPPED, Lattice
from .lattice cimport (
    full_length, length_of, longest, must_stop, reaches, row_of, scores_into, step_operands,
    width_of,
)
from .log_space cimport lattice_forward_backward
from .tiles cimport count_tile_pairs, multiply_tiles

cdef enum:
    FOLD_TOKENS = 256  # At most this many float32 roundings pile up in b or in a pair count.


cdef inline vec _floor() noexcept nogil:
    return splat(1e-30)


cdef inline void _exponentiate(vec* out, const vec* scores, vec top, int width) noexcept nogil:
    cdef int v
    for v in range(width):
        out[v] = vexp(scores[v] - top)


cdef inline void _exponentiate_step(Lattice* lattice, const float* scores) noexcept nogil:
    """Fill M. Its padding is zero."""
    cdef int n = lattice.n_labels, size = n * width_of(lattice), i, j
    cdef vec* factors = <vec*>lattice.factors
    memcpy(factors, scores, sizeof(vec) * size)
    for j in range(n, lattice.stride):
        for i in range(n):
            lattice.factors[i * lattice.stride + j] = -INFINITY
    lattice.shift = first_lane(row_max(factors, size))
    _exponentiate(factors, factors, splat(lattice.shift), size)


cdef inline float _lowest_transition(const Lattice* lattice) noexcept nogil:
    cdef vec depth = splat(0)
    cdef int64_t v
    for v in range(<int64_t>lattice.n_labels * width_of(lattice)):
        depth = vmax(depth, -(<const vec*>lattice.transitions)[v])
    return -first_lane(row_max(&depth, 1))


cdef inline void set_transitions(Lattice* lattice) noexcept nogil:
    """Call before `forward_backward`, and again whenever the transitions change."""
    cdef int n = lattice.n_labels, stride = lattice.stride, i, j
    _exponentiate_step(lattice, lattice.transitions)
    lattice.common = 0
    # Tiles lose precision where a transition is far below 0, the score of a pair with no weight.
    if lattice.tiles != NULL and lattice.edges == NULL and _lowest_transition(lattice) > -4:
        lattice.common = first_lane(vexp(splat(-lattice.shift)))
    for i in range(n):
        for j in range(stride):
            lattice.factors_transposed[i * stride + j] = (
                lattice.factors[j * stride + i] if j < n else 0
            )


cdef inline void _exponentiate_nodes(Lattice* lattice, int width) noexcept nogil:
    """Put E in `backward`, and start log Z at the sum of the maxima."""
    cdef int s
    cdef const vec* nodes = <vec*>lattice.nodes
    cdef vec* emissions = <vec*>lattice.backward
    cdef double maxima
    cdef int64_t token
    cdef vec top
    for s in range(lattice.n_sequences):
        maxima = 0
        for token in range(lattice.starts[s], lattice.starts[s + 1]):
            top = row_max(nodes + token * width, width)
            maxima += first_lane(top)
            _exponentiate(emissions + token * width, nodes + token * width, top, width)
        lattice.log_z[s] = maxima


cdef inline float _emit(vec* a, const vec* emissions, int width) noexcept nogil:
    """Turn a_{t-1} M into a_t, in place, and return r_t."""
    cdef vec total = splat(0), scale
    cdef int v
    for v in range(width):
        a[v] = a[v] * emissions[v] + _floor()
        total = total + a[v]
    scale = splat(1) / sum_lanes(total)
    for v in range(width):
        a[v] = a[v] * scale
    return first_lane(scale)


cdef inline void _multiply_step(
    const Lattice* lattice, const Operands* step, int side
) noexcept nogil:
    """Multiply rows by M (`side` 0) or by its transpose (`side` 1), using tiles if possible."""
    if step.stride >= MIN_TILED_LABELS and lattice.common > 0:
        multiply_tiles(step, lattice.tiles[side], lattice.common)
    else:
        multiply(step, SUM_PRODUCT)


cdef inline void _step_forward(
    Lattice* lattice, int64_t t, bint is_full, double* products, int width
) noexcept nogil:
    cdef int stride = width * LANES, s
    cdef float* a = lattice.forward + t * stride
    cdef Operands step
    cdef int64_t first
    if t > 0:
        if not is_full and lattice.edges != NULL:
            _exponentiate_step(lattice, scores_into(lattice, t))
            lattice.log_z[0] += lattice.shift
        step = step_operands(lattice, t, is_full, a - stride, lattice.factors, a, stride)
        _multiply_step(lattice, &step, 0)
    for s in range(BUNDLE):
        if reaches(lattice, s, t, is_full):
            first = lattice.starts[s]
            lattice.scales[first + t] = _emit(
                <vec*>a + first * width, <vec*>lattice.backward + (first + t) * width, width
            )
            products[s] *= lattice.scales[first + t]
            if not 1e-200 < products[s] < 1e200:
                lattice.log_z[s] -= log(products[s])
                products[s] = 1


cdef inline void _forward(Lattice* lattice, int width) noexcept nogil:
    cdef double products[BUNDLE]  # Multiplying the r_t together saves a logarithm a token.
    cdef int64_t n_full = full_length(lattice), t
    cdef int s
    for s in range(lattice.n_sequences):
        products[s] = 1
        fill(row_of(lattice, lattice.forward, lattice.starts[s]), 1, width)
    for t in range(longest(lattice)):
        if must_stop(lattice, lattice.n_sequences):
            return
        if t < n_full:
            _step_forward(lattice, t, True, products, width)
        else:
            _step_forward(lattice, t, False, products, width)
    for s in range(lattice.n_sequences):
        lattice.log_z[s] -= log(products[s])
        if lattice.edges == NULL:
            lattice.log_z[s] += <double>lattice.shift * (length_of(lattice, s) - 1)


cdef inline float _absorb(
    vec* b, vec* w, const vec* a, float scale, float leak_after, int width
) noexcept nogil:
    """Given M w_{t+1} in `b` and E_t in `w`, leave the marginals and w_t there; return leak_t."""
    cdef vec total = splat(0), cell
    cdef int v
    for v in range(width):
        cell = b[v] + splat(leak_after)
        total = total + cell
        w[v] = w[v] * splat(scale) * cell
        b[v] = a[v] * cell
    return first_lane(sum_lanes(total) * (_floor() * splat(scale)))


cdef inline void _renormalise(vec* marginals, vec* w, int width) noexcept nogil:
    """Make the marginals sum to 1 again, as rounding makes b drift over a long sequence."""
    cdef vec total = splat(0)
    cdef int v
    for v in range(width):
        total = total + marginals[v]
    total = sum_lanes(total)
    for v in range(width):
        marginals[v] = marginals[v] / total
        w[v] = w[v] / total


cdef inline void _dot_rows(Lattice* lattice, const vec* w, float* out, int width) noexcept nogil:
    """Put M w in `out`, for an M that serves one edge and so is not worth transposing."""
    cdef vec total
    cdef int i, v
    fill(<vec*>out, 0, width)
    for i in range(lattice.n_labels):
        total = splat(0)
        for v in range(width):
            total = (<vec*>lattice.factors)[i * width + v] * w[v] + total
        out[i] = first_lane(sum_lanes(total))


cdef inline void _step_backward(
    Lattice* lattice, int64_t t, bint is_full, float* latest, float* leaks, int width
) noexcept nogil:
    cdef int stride = width * LANES, s
    cdef float* b = lattice.marginals + t * stride
    cdef float* w = lattice.backward + t * stride
    cdef Operands step
    cdef int64_t first
    for s in range(BUNDLE):
        if reaches(lattice, s, t, is_full):
            first = lattice.starts[s]
            latest[s] = _absorb(
                <vec*>b + first * width, <vec*>w + first * width,
                <vec*>lattice.forward + (first + t) * width, lattice.scales[first + t], latest[s],
                width,
            )
            leaks[s] += latest[s]
            if t % FOLD_TOKENS == FOLD_TOKENS - 1:
                _renormalise(<vec*>b + first * width, <vec*>w + first * width, width)
    if t > 0 and not is_full and lattice.edges != NULL:
        _exponentiate_step(lattice, scores_into(lattice, t))
        _dot_rows(lattice, <vec*>w, b - stride, width)
    elif t > 0:
        step = step_operands(lattice, t, is_full, w, lattice.factors_transposed, b - stride, stride)
        _multiply_step(lattice, &step, 1)


cdef inline void _backward(Lattice* lattice, float* leaks, int width) noexcept nogil:
    """Fill the marginals, w (in `backward`) and each sequence's total leak."""
    cdef float latest[BUNDLE]
    cdef int64_t n_full = full_length(lattice), t
    cdef int s
    for s in range(lattice.n_sequences):
        leaks[s] = latest[s] = 0
        fill(row_of(lattice, lattice.marginals, lattice.starts[s + 1] - 1), 1, width)
    for t in range(longest(lattice) - 1, -1, -1):
        if must_stop(lattice, lattice.n_sequences):
            return
        if t < n_full:
            _step_backward(lattice, t, True, latest, leaks, width)
        else:
            _step_backward(lattice, t, False, latest, leaks, width)


cdef inline void _scaled_pass(Lattice* lattice, float* leaks, int width) noexcept nogil:
    _exponentiate_nodes(lattice, width)
    _forward(lattice, width)
    _backward(lattice, leaks, width)


cdef inline void _count_pairs(Lattice* lattice, int64_t first, int64_t last) noexcept nogil:
    """Add the marginals of the edges into tokens first..last to `pair_counts`.

    Their sum is M * (a^T w): one matrix product, with no table for each position.
    """
    cdef int n = lattice.n_labels, stride = lattice.stride, i
    cdef Operands of
    of.step = of.stride = stride
    of.right = lattice.backward + first * stride
    of.depth = last - first
    if lattice.tiles != NULL and lattice.edges == NULL:
        count_tile_pairs(lattice, &of, lattice.forward + (first - 1) * stride)
        return
    multiply_matrix(&of, SUM_PRODUCT, lattice.forward + (first - 1) * stride, 1, n, lattice.step)
    for i in range(n * stride):
        lattice.step[i] *= lattice.factors[i]
        lattice.pair_counts[i] += lattice.step[i]


cdef inline void _edge_marginals(Lattice* lattice) noexcept nogil:
    cdef int64_t n_tokens = lattice.starts[lattice.n_sequences], token
    cdef int64_t run = FOLD_TOKENS if lattice.edges == NULL else 1
    token = 1
    while token < n_tokens and not must_stop(lattice, <int>min(run, n_tokens)):
        if lattice.edges != NULL:
            _exponentiate_step(lattice, scores_into(lattice, token))
        _count_pairs(lattice, token, min(token + run, n_tokens))
        if lattice.edges != NULL:
            lattice.edges.take_marginals(lattice.edges.context, token, lattice.step)
        token += run


cdef inline void _weigh(Lattice* lattice, int s, float weight) noexcept nogil:
    """Scale a sequence's w by its weight, for the pair counts. No edge ends at its first token."""
    cdef float* w = lattice.backward + lattice.starts[s] * lattice.stride
    cdef int64_t size = length_of(lattice, s) * lattice.stride, i
    memset(w, 0, sizeof(float) * (lattice.stride if weight else size))
    if weight != 0 and weight != 1:
        for i in range(size):
            w[i] *= weight


cdef inline int forward_backward(Lattice* lattice) noexcept nogil:
    """Fill log Z and the marginals, and add the edge marginals if `pair_counts` is set.

    A sequence with no legal path gets log Z = -inf and marginals of zero.
    """
    cdef float leaks[BUNDLE]
    cdef bint any_scaled = False
    cdef int width = width_of(lattice), s, status
    if not lattice.log_space:
        # A constant width unrolls the short loops along a row.
        if width == 1:
            _scaled_pass(lattice, leaks, 1)
        elif width == 2:
            _scaled_pass(lattice, leaks, 2)
        elif width == 3:
            _scaled_pass(lattice, leaks, 3)
        else:
            _scaled_pass(lattice, leaks, width)
        if lattice.stopped:
            return STOPPED
    for s in range(lattice.n_sequences):
        lattice.is_scaled[s] = (
            not lattice.log_space and leaks[s] < 1e-9 and isfinite(lattice.log_z[s])
        )
        if lattice.is_scaled[s]:
            _weigh(lattice, s, lattice.weights[s])
            any_scaled = True
            continue
        status = lattice_forward_backward(lattice, s)
        if status != OK:
            return status
        # The log-space pass has counted this sequence's pairs, so `_edge_marginals` must not.
        if lattice.pair_counts != NULL:
            _weigh(lattice, s, 0)
            memset(
                lattice.forward + lattice.starts[s] * lattice.stride, 0,
                sizeof(float) * length_of(lattice, s) * lattice.stride,
            )
    if any_scaled and lattice.pair_counts != NULL:
        _edge_marginals(lattice)
    return STOPPED if lattice.stopped else OK


cdef inline double rounding_of_log_z(const Lattice* lattice) noexcept nogil:
    """Return what the log Z of all sequences in `pair_counts` lost when M was rounded to float32.

    Other roundings cancel over a corpus, but this one repeats at every use of a transition, and
    would hide the last gains from a line search.
    """
    cdef double total = 0, exact
    cdef int i
    if lattice.log_space or lattice.edges != NULL:
        return 0
    for i in range(lattice.n_labels * lattice.stride):
        if fabs(lattice.pair_counts[i]) > 100 and lattice.factors[i] > 1e-30:
            exact = <double>lattice.transitions[i] - lattice.shift
            total += lattice.pair_counts[i] * (exact - log(lattice.factors[i]))
    return total
