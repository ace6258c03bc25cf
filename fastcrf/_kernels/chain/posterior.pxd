"""What follows from forward-backward: pair marginals, samples and the probability of a span.

The posterior is a Markov chain that runs backwards from the last token's marginals:

    p(y_{t-1} = i | y_t = j)  is in proportion to  exp(log a_{t-1}(i) + edge_t(i, j))

Call `take_logs` after forward-backward and before any function that walks back along this chain.
Those functions use the lattice's `backward` as scratch.
"""

from libc.math cimport INFINITY, logf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ..hashing cimport scramble
from ..simd cimport soft_max, vec
from ..types cimport Lattice
from .lattice cimport length_of, must_stop, path_score, scores_into, width_of


cdef struct Chunking:
    # How a tagging scheme, such as BIO, joins labels into chunks.
    const int32_t* types  # (n_labels,): each label's type of chunk
    const uint8_t* joined  # (n_labels, n_labels): true if label j continues the chunk of label i


cdef inline float reported(float probability) noexcept nogil:
    """Cap a probability at 1, and zero the trace that the scaled pass leaks to a forbidden cell."""
    return min(probability, <float>1) if probability > <float>1e-20 else 0


cdef inline void copy_marginals(const Lattice* lattice, int s, float* out) noexcept nogil:
    cdef const float* row = lattice.marginals + lattice.starts[s] * lattice.stride
    cdef int j
    for _ in range(length_of(lattice, s)):
        for j in range(lattice.n_labels):
            out[j] = reported(row[j])
        row += lattice.stride
        out += lattice.n_labels


cdef inline void take_logs(Lattice* lattice, int s) noexcept nogil:
    """Turn sequence s's rows of `forward` into logarithms, unless the log-space pass wrote them."""
    cdef float* row = lattice.forward + lattice.starts[s] * lattice.stride
    cdef int j
    for _ in range(length_of(lattice, s) if lattice.is_scaled[s] else 0):
        for j in range(lattice.n_labels):
            row[j] = logf(row[j])
        row += lattice.stride


cdef inline const float* _predecessors(
    Lattice* lattice, int64_t token, const float* edge, int j
) noexcept nogil:
    """Return p(y_{t-1} | y_t = j), valid until the next call. It is zeros if nothing leads to j."""
    cdef int stride = lattice.stride, i
    cdef const float* before = lattice.forward + (token - 1) * stride
    for i in range(lattice.n_labels):
        lattice.backward[i] = before[i] + edge[i * stride + j]
    for i in range(lattice.n_labels, stride):
        lattice.backward[i] = -INFINITY
    soft_max(<vec*>lattice.backward, width_of(lattice))
    return lattice.backward


cdef inline void copy_pair_marginals(Lattice* lattice, int s, float* out) noexcept nogil:
    """Write a (labels, labels) matrix for each token but the first."""
    cdef int n = lattice.n_labels, i, j
    cdef const float* edge
    cdef const float* shares
    cdef int64_t t, token
    for t in range(1, length_of(lattice, s)):
        if must_stop(lattice, 8):
            return
        token, edge = lattice.starts[s] + t, scores_into(lattice, t)
        for j in range(n):
            shares = _predecessors(lattice, token, edge, j)
            for i in range(n):
                out[i * n + j] = reported(shares[i] * lattice.marginals[token * lattice.stride + j])
        out += n * n


cdef inline int32_t _draw(const float* shares, int n, uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef double left = (scramble(state[0]) >> 11) / 9007199254740992.0  # 53 bits, in [0, 1)
    cdef int32_t likeliest = 0, i
    for i in range(n):
        left -= shares[i]
        if left < 0:
            return i
        likeliest = i if shares[i] > shares[likeliest] else likeliest
    return likeliest  # The shares fell short of 1 by rounding.


cdef inline void sample(Lattice* lattice, int s, uint64_t* state, int32_t* path) noexcept nogil:
    """Draw one path, and draw again if the scaled pass's leak let it through a forbidden cell."""
    cdef int64_t first = lattice.starts[s], last = length_of(lattice, s) - 1, t
    cdef const float* shares
    while True:
        shares = lattice.marginals + (first + last) * lattice.stride
        for t in range(last, -1, -1):
            if must_stop(lattice, 1):
                return
            path[t] = _draw(shares, lattice.n_labels, state)
            if t > 0:
                shares = _predecessors(lattice, first + t, scores_into(lattice, t), path[t])
        if path_score(lattice, s, path) != -INFINITY:
            return


cdef inline double _extend_left(
    Lattice* lattice, int s, int64_t t, Chunking chunking, const double* mass, double* out
) noexcept nogil:
    """Move `mass` from the labels at t to those at t - 1 that they extend, and return its sum."""
    cdef int n = lattice.n_labels, i, j
    cdef const float* edge = scores_into(lattice, t)
    cdef const float* shares
    cdef double total = 0
    for i in range(n):
        out[i] = 0
    for j in range(n):
        shares = NULL
        for i in range(n if mass[j] > 0 else 0):
            if chunking.joined[i * n + j]:
                if shares == NULL:
                    shares = _predecessors(lattice, lattice.starts[s] + t, edge, j)
                out[i] += mass[j] * shares[i]
                total += mass[j] * shares[i]
    return total


cdef inline double span_probability(
    Lattice* lattice, int s, int64_t start, int64_t end, int32_t type, Chunking chunking,
    double* scratch,
) noexcept nogil:
    """Return the probability that tokens start..end are exactly one chunk of this type.

    This starts from the probability that such a chunk ends at `end`, carries it left to `start`
    through the labels that join, and subtracts the part that extends further left. `scratch` holds
    two numbers for each label.
    """
    cdef int n = lattice.n_labels, j
    cdef const float* last = lattice.marginals + (lattice.starts[s] + end - 1) * lattice.stride
    cdef double* mass = scratch
    cdef double* other = scratch + n
    cdef double total = 0
    cdef int64_t t
    for j in range(n):
        mass[j] = other[j] = 0
        if end < length_of(lattice, s) and chunking.types[j] == type:
            other[j] = last[lattice.stride + j]
    if end < length_of(lattice, s):
        _extend_left(lattice, s, end, chunking, other, mass)
    for j in range(n):
        mass[j] = max(last[j] - mass[j], 0.0) if chunking.types[j] == type else 0
        total += mass[j]
    for t in range(end - 1, start, -1):
        total = _extend_left(lattice, s, t, chunking, mass, other)
        mass, other = other, mass
    if start > 0:
        total -= _extend_left(lattice, s, start, chunking, mass, other)
    return min(max(total, 0.0), 1.0)
