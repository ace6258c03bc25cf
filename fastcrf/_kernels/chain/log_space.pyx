"""The lattice in float64 log space: slow, and right for any scores.

    alpha_t(j) = nodes_t(j) + logsumexp over i of (alpha_{t-1}(i) + edge_t(i, j)) - norm_t
    beta_{t-1}(i) = logsumexp over j of (edge_t(i, j) + nodes_t(j) + beta_t(j) - norm_t)

norm_t is the logsumexp of the row, so the numbers stay small at any length and log Z is the sum
of the norms. Viterbi is the first recurrence with max in place of logsumexp.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from ..types cimport NO_MEMORY, NO_PATH, OK, STOPPED, Lattice
from .lattice cimport edge_score, length_of, must_stop, node_score, scores_into

cdef enum:
    STEP_COST = 64  # A token costs about this many times as much here as in the scaled pass.


cdef struct Walk:
    Lattice* lattice
    int64_t first_token
    int64_t length
    double* alpha  # (length, n_labels)
    double* norms  # (length,)
    double* terms  # (n_labels,): the terms of one logsumexp
    double* beta  # (n_labels,), for the current position only
    double* ahead  # (n_labels,): nodes_t + beta_t - norm_t


cdef bint _begin(Walk* walk, Lattice* lattice, int sequence) noexcept nogil:
    """Allocate a walk's arrays, or return False if memory runs out. The caller frees `alpha`."""
    cdef int64_t n = lattice.n_labels
    walk.lattice = lattice
    walk.first_token = lattice.starts[sequence]
    walk.length = length_of(lattice, sequence)
    walk.alpha = <double*>malloc(sizeof(double) * (walk.length * (n + 1) + 3 * n))
    if walk.alpha == NULL:
        return False
    walk.norms = walk.alpha + walk.length * n
    walk.terms = walk.norms + walk.length
    walk.beta = walk.terms + n
    walk.ahead = walk.beta + n
    return True


cdef inline double _exp(double x) noexcept nogil:
    """Return exp(x) for a term of a sum of about 1, or 0 if it is negligible.

    That saves time, because the extreme scores that need log space make most terms negligible.
    """
    return exp(x) if x > -50 else 0


cdef int _argmax(const double* terms, int n) noexcept nogil:
    cdef int best = 0, i
    for i in range(1, n):
        if terms[i] > terms[best]:
            best = i
    return best


cdef double _combine(const double* terms, int n, bint maximise) noexcept nogil:
    """Return the maximum of the terms if `maximise`, and otherwise their logsumexp."""
    cdef double top = terms[_argmax(terms, n)], total = 0
    cdef int i
    if maximise or top == -INFINITY:
        return top
    for i in range(n):
        total += _exp(terms[i] - top)
    return top + log(total)


cdef const double* _arrivals(Walk* walk, int64_t t, const float* edge, int j) noexcept nogil:
    """Return the score of reaching label j at t from each label, valid until the next call."""
    cdef int n = walk.lattice.n_labels, i
    for i in range(n):
        walk.terms[i] = walk.alpha[(t - 1) * n + i] + edge_score(walk.lattice, edge, i, j)
    return walk.terms


cdef double _forward(Walk* walk, bint maximise) noexcept nogil:
    """Fill alpha and the norms; return log Z or the best score, -inf if there is no path.

    The lattice's `forward` gets alpha too, for those who walk back through it.
    """
    cdef Lattice* lattice = walk.lattice
    cdef int n = lattice.n_labels, j
    cdef const float* edge = NULL
    cdef double total = 0
    cdef double* alpha
    cdef int64_t t
    for t in range(walk.length):
        if must_stop(lattice, STEP_COST):
            return -INFINITY
        alpha = walk.alpha + t * n
        if t > 0:
            edge = scores_into(lattice, t)
        for j in range(n):
            alpha[j] = node_score(lattice, walk.first_token + t, j)
            if t > 0:
                alpha[j] += _combine(_arrivals(walk, t, edge, j), n, maximise)
        walk.norms[t] = _combine(alpha, n, maximise)
        if walk.norms[t] == -INFINITY:
            return -INFINITY
        for j in range(n):
            alpha[j] -= walk.norms[t]
            lattice.forward[(walk.first_token + t) * lattice.stride + j] = <float>alpha[j]
        total += walk.norms[t]
    return total


cdef void _step_back(Walk* walk, int64_t t, double weight) noexcept nogil:
    """Turn beta_t into beta_{t-1}, and report the marginals of the edge between them."""
    cdef Lattice* lattice = walk.lattice
    cdef int n = lattice.n_labels, stride = lattice.stride, i, j
    cdef const float* edge = scores_into(lattice, t)
    cdef const double* alpha = walk.alpha + (t - 1) * n
    cdef double marginal
    for j in range(n):
        walk.ahead[j] = node_score(lattice, walk.first_token + t, j) + walk.beta[j] - walk.norms[t]
    for i in range(n):
        for j in range(n):
            walk.terms[j] = edge_score(lattice, edge, i, j) + walk.ahead[j]
        walk.beta[i] = _combine(walk.terms, n, False)
        if lattice.pair_counts != NULL:
            for j in range(stride):
                marginal = weight * _exp(alpha[i] + walk.terms[j]) if j < n else 0
                lattice.pair_counts[i * stride + j] += marginal
                lattice.step[i * stride + j] = <float>marginal
    if lattice.pair_counts != NULL and lattice.edges != NULL:
        lattice.edges.take_marginals(lattice.edges.context, t, lattice.step)


cdef int lattice_forward_backward(Lattice* lattice, int sequence) noexcept nogil:
    """Do `forward_backward` for one sequence of the lattice."""
    cdef int n = lattice.n_labels, stride = lattice.stride, j
    cdef Walk walk
    cdef double marginal
    cdef int64_t t
    if not _begin(&walk, lattice, sequence):
        return NO_MEMORY
    cdef float* marginals = lattice.marginals + walk.first_token * stride
    memset(marginals, 0, sizeof(float) * walk.length * stride)
    lattice.log_z[sequence] = _forward(&walk, False)
    if lattice.log_z[sequence] > -INFINITY:
        memset(walk.beta, 0, sizeof(double) * n)
        for t in range(walk.length - 1, -1, -1):
            for j in range(n):
                marginal = exp(walk.alpha[t * n + j] + walk.beta[j])
                marginals[t * stride + j] = <float>marginal
                if lattice.exact.marginals != NULL:
                    lattice.exact.marginals[(walk.first_token + t) * stride + j] = marginal
            if must_stop(lattice, STEP_COST):
                break
            if t > 0:
                _step_back(&walk, t, lattice.weights[sequence])
    free(walk.alpha)
    return STOPPED if lattice.stopped else OK


cdef int lattice_viterbi(Lattice* lattice, int sequence, int32_t* path) noexcept nogil:
    """Do `viterbi` for one sequence of the lattice."""
    cdef int n = lattice.n_labels, status = NO_PATH
    cdef Walk walk
    cdef int64_t t
    if not _begin(&walk, lattice, sequence):
        return NO_MEMORY
    if _forward(&walk, True) > -INFINITY:
        status = OK
        path[walk.length - 1] = _argmax(walk.alpha + (walk.length - 1) * n, n)
        for t in range(walk.length - 1, 0, -1):
            path[t - 1] = _argmax(_arrivals(&walk, t, scores_into(lattice, t), path[t]), n)
    free(walk.alpha)
    return STOPPED if lattice.stopped else status
