# This defines `ScoresPosterior`, a posterior over scores that the caller gives, such as a neural
# network's.
# It takes `_Arena`, `_Flushed` and `_require` from _core.pyx, `_open_lattice` and `_sum_bundle`
# from lattice.pxi, and `Posterior` from posterior.pxi.

ctypedef fused real:
    float
    double

cdef double MAX_SCORE = 1e30  # A few scores of this size still add up within float32.


class NotFiniteError(ValueError):
    """A score is NaN, or too large to add up."""


@cython.final
cdef class ScoresPosterior(Posterior):
    """A posterior over some `rows` of a padded batch of scores.

    `emissions` is (rows, length, labels), and float64 selects the log-space lattice. `chain` is
    (labels + 3, labels), with zeros in its EVERY_TOKEN row. `mask` and the gold `tags` are
    (rows, length) or None. Results hold only the tokens that the mask keeps, in the order of
    `rows`, and `places` has row * length + position for each of those.
    """

    cdef readonly object places
    cdef const int64_t* place_of  # the items of `places`
    cdef Lattice own  # the struct that `lattice` points to
    cdef object emissions
    cdef const void* cells  # the items of `emissions`
    cdef bint is_double
    cdef const double[:, ::1] chain
    cdef int64_t length, n_filled  # a row's padded length; how many of `rows` are not empty

    def __cinit__(
        self, emissions, const double[:, ::1] chain not None, const uint8_t[:, ::1] mask,
        const int64_t[::1] rows not None, const int64_t[:, ::1] tags=None,
    ):
        cdef int n
        self.n_sequences, self.length, n = emissions.shape
        _require(0 < n < 1 << types.LABEL_BITS, "there must be 1 to 16,383 labels")
        _require(chain.shape[0] == n + CHAIN_ROWS and chain.shape[1] == n, "a chain of other size")
        _require(mask is None or self._fits(mask.shape[0], mask.shape[1]), "a mask of other size")
        _require(tags is None or self._fits(tags.shape[0], tags.shape[1]), "tags of other size")
        self.emissions, self.chain, self.lattice = emissions, chain, &self.own
        self.is_double = emissions.itemsize == sizeof(double)
        self.cells = self._cells_of(emissions, n)
        self._open(n, min(rows.shape[0], BUNDLE) * self.length)
        self._list_tokens(mask, rows)
        if tags is not None:
            self._take_gold(tags)

    cdef bint _fits(self, int64_t n_rows, int64_t length) noexcept:
        return n_rows == self.n_sequences and length == self.length

    cdef void* _cells_of(self, array, int n) except? NULL:
        cdef const float[:, :, ::1] floats
        cdef const double[:, :, ::1] doubles
        _require(array.shape == (self.n_sequences, self.length, n), "an array of another shape")
        if not array.size:
            return NULL
        if self.is_double:
            doubles = array
            return <void*>&doubles[0, 0, 0]
        floats = array
        return <void*>&floats[0, 0, 0]

    cdef int _open(self, int n, int64_t n_tokens) except -1:
        cdef Lattice* lattice = self.lattice
        cdef _Arena arena = _open_lattice(lattice, n, n_tokens, self.is_double)
        cdef int64_t stride = lattice.stride, i, j
        cdef float* transitions = <float*>arena.take_zeros(n * stride, sizeof(float))
        cdef double* exact = NULL
        self.arena, lattice.transitions = arena, transitions
        if self.is_double:
            exact = <double*>arena.take((n + 2 * n_tokens) * stride, sizeof(double))
            lattice.exact = types.Exact(exact, exact + n * stride, exact + (n + n_tokens) * stride)
        if not _are_scores(&self.chain[0, 0], (n + CHAIN_ROWS) * n):
            raise NotFiniteError("a transition's score is NaN or over 1e30")
        for i in range(n):
            for j in range(n):
                transitions[i * stride + j] = <float>self.chain[i, j]
            if exact != NULL:
                memcpy(exact + i * stride, &self.chain[i, 0], n * sizeof(double))
        for i in range(n_tokens):
            for j in range(n, stride):
                lattice.nodes[i * stride + j] = -INFINITY
        return 0

    cdef int _list_tokens(self, const uint8_t[:, ::1] mask, const int64_t[::1] rows) except -1:
        cdef int64_t* order = <int64_t*>self.arena.take(2 * rows.shape[0] + 1, sizeof(int64_t))
        cdef int64_t* origins = order + rows.shape[0]
        cdef int64_t k, t
        room = np.empty(rows.shape[0] * self.length + 1, np.int64)
        cdef int64_t[::1] places = room
        origins[0] = 0
        for k in range(rows.shape[0]):
            _require(0 <= rows[k] < self.n_sequences, "no such row")
            for t in range(self.length):
                places[self.n_tokens] = rows[k] * self.length + t
                self.n_tokens += mask is None or mask[rows[k], t] != 0
            if self.n_tokens > origins[self.n_filled]:
                order[self.n_filled], origins[self.n_filled + 1] = rows[k], self.n_tokens
                self.n_filled += 1
        self.order, self.origins = order, origins
        self.places, self.place_of = room[:self.n_tokens], &places[0]
        return 0

    cdef int _take_gold(self, const int64_t[:, ::1] tags) except -1:
        cdef int32_t* gold = <int32_t*>self.arena.take(self.n_tokens, sizeof(int32_t))
        cdef int64_t token, tag
        for token in range(self.n_tokens):
            tag = (&tags[0, 0])[self.place_of[token]]
            if not 0 <= tag < self.own.n_labels:
                raise ValueError(
                    f"{self._describe(self.place_of[token])} has the tag {tag}, which is neither "
                    f"from 0 to {self.own.n_labels - 1} nor -100"
                )
            gold[token] = <int32_t>tag
        self.gold = gold
        return 0

    cdef str _describe(self, int64_t place):
        return f"sequence {place // self.length}, position {place % self.length}"

    cdef int _fill_lattice(self) except -1 nogil:
        cdef int s
        self.own.n_sequences = <int>min(<int64_t>BUNDLE, self.n_filled - self.n_before)
        for s in range(self.own.n_sequences + 1):
            self.own.starts[s] = self._origin(s) - self._origin(0)
        if self.is_double:
            _load_nodes(self, <const double*>self.cells, self.own.exact.nodes)
        else:
            _load_nodes(self, <const float*>self.cells, self.own.nodes)
        return self.own.n_sequences > 0

    def derive(self, const double[::1] weights not None, d_emissions, bint of_chain):
        """Return each row's log Z less the score of any gold tags, and the chain's derivatives.

        The derivatives are those of the sum of these totals, each times its row's weight. Those for
        the emissions are written to `d_emissions`. Those for the chain are (labels + 3, labels),
        and are zeros unless `of_chain`.
        """
        cdef Lattice* lattice = self.lattice
        cdef int n = lattice.n_labels, s
        _require(weights.shape[0] == self.n_sequences, "one weight a row is due")
        result = np.zeros(self.n_sequences), np.zeros((n + CHAIN_ROWS, lattice.stride))
        cdef double[::1] totals = result[0]
        cdef double[:, ::1] d_chain = result[1]
        cdef void* out = self._cells_of(d_emissions, n)
        lattice.pair_counts = &d_chain[0, 0] if of_chain else NULL
        with _Flushed(), nogil:
            self._begin()
            while self._load_next():
                for s in range(lattice.n_sequences):
                    lattice.weights[s] = weights[self._index(s)]
                self._check(_sum_bundle(lattice))
                for s in range(lattice.n_sequences):
                    totals[self._index(s)] = self._total(s, self.gold != NULL)
                    if self.is_double:
                        _derive(self, s, lattice.exact.marginals, <double*>out)
                    else:
                        _derive(self, s, lattice.marginals, <float*>out)
        lattice.pair_counts = NULL
        return result[0], result[1][:, :n]


cdef inline bint _are_scores(const real* scores, int64_t size) noexcept nogil:
    """Return whether no score is NaN or over MAX_SCORE. A score of -inf is allowed."""
    cdef int32_t n_sound = 0
    cdef int64_t k
    for k in range(size):
        n_sound += scores[k] <= <real>MAX_SCORE
    return n_sound == size


cdef int _load_nodes(ScoresPosterior batch, const real* emissions, real* nodes) except -1 nogil:
    cdef Lattice* lattice = batch.lattice
    cdef const int64_t* places = batch.place_of + batch._origin(0)
    cdef int n = lattice.n_labels, stride = lattice.stride, s, j
    cdef int64_t token
    for token in range(lattice.starts[lattice.n_sequences]):
        if not _are_scores(emissions + places[token] * n, n):
            with gil:
                where = batch._describe(places[token])
                raise NotFiniteError(f"{where} has a score that is NaN or over 1e30")
        memcpy(nodes + token * stride, emissions + places[token] * n, n * sizeof(real))
    for s in range(lattice.n_sequences):
        for j in range(n):
            nodes[lattice.starts[s] * stride + j] += batch.chain[n + types.FIRST_TOKEN, j]
            nodes[(lattice.starts[s + 1] - 1) * stride + j] += batch.chain[n + types.LAST_TOKEN, j]
    return 0


cdef void _derive(ScoresPosterior batch, int s, const real* marginals, real* out) noexcept nogil:
    """Write a sequence's marginals, less 1 at each gold label, times the sequence's weight."""
    cdef Lattice* lattice = batch.lattice
    cdef const int64_t* places = batch.place_of + batch._origin(s)
    cdef double* d_chain = lattice.pair_counts
    cdef int n = lattice.n_labels, stride = lattice.stride, j
    cdef int64_t last = length_of(lattice, s) - 1, token = batch._origin(s), t
    cdef real weight = <real>lattice.weights[s], p
    for t in range(last + 1):
        for j in range(n):
            p = marginals[(lattice.starts[s] + t) * stride + j]
            out[places[t] * n + j] = weight * (p if real is double else posterior.reported(p))
        if batch.gold != NULL:
            j = batch.gold[token + t]
            out[places[t] * n + j] -= weight
            if t > 0 and d_chain != NULL:
                d_chain[batch.gold[token + t - 1] * stride + j] -= lattice.weights[s]
    for j in range(n if d_chain != NULL else 0):
        d_chain[(n + types.FIRST_TOKEN) * stride + j] += out[places[0] * n + j]
        d_chain[(n + types.LAST_TOKEN) * stride + j] += out[places[last] * n + j]
