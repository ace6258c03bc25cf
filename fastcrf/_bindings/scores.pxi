ctypedef fused real:
    float
    double

cdef double MAX_SCORE = 1e30  # a few of them add up within float32


class NotFiniteError(ValueError):
    """A score is NaN, or too large to add up."""


@cython.final
cdef class Scores:
    """Some `rows` of a padded batch of given scores, for one thread to question once.

    `emissions` is (rows, length, labels); float64 selects the log-space lattice. `chain` is the
    transitions, then the scores of starting and of ending. Positions outside `mask` are left out.
    Results go into arrays for the whole batch, which the caller has filled for what is left out.
    """

    cdef Lattice lattice
    cdef _Arena arena
    cdef object emissions
    cdef const void* cells  # of the emissions
    cdef bint is_double
    cdef const double[:, ::1] chain
    cdef const uint8_t[:, ::1] mask
    cdef const int64_t[::1] rows
    cdef int64_t n_rows, length, n_loaded
    cdef int64_t* places  # by token of the lattice: row * length + position
    cdef int32_t* labels  # by token of the lattice

    def __cinit__(
        self, emissions, const double[:, ::1] chain not None, const uint8_t[:, ::1] mask,
        const int64_t[::1] rows not None,
    ):
        cdef int n
        cdef int64_t k
        self.n_rows, self.length, n = emissions.shape
        _require(0 < n < 1 << types.LABEL_BITS, "there must be 1 to 16,383 labels")
        _require(chain.shape[0] == n + 2 and chain.shape[1] == n, "a chain of other labels")
        _require(mask is None or self._fits(mask.shape[0], mask.shape[1]), "a mask of other size")
        for k in range(rows.shape[0]):
            _require(0 <= rows[k] < self.n_rows, "no such row")
        self.emissions, self.chain, self.mask, self.rows = emissions, chain, mask, rows
        self.is_double = emissions.itemsize == sizeof(double)
        self.cells = self._cells_of(emissions, n)
        self._open(n, min(rows.shape[0], BUNDLE) * self.length)

    cdef bint _fits(self, int64_t n_rows, int64_t length) noexcept:
        return n_rows == self.n_rows and length == self.length

    cdef void* _cells_of(self, array, int n) except? NULL:
        cdef const float[:, :, ::1] floats
        cdef const double[:, :, ::1] doubles
        _require(array.shape == (self.n_rows, self.length, n), "an array of another shape")
        if not array.size:
            return NULL
        if self.is_double:
            doubles = array
            return <void*>&doubles[0, 0, 0]
        floats = array
        return <void*>&floats[0, 0, 0]

    cdef int _open(self, int n, int64_t n_tokens) except -1:
        cdef Lattice* lattice = &self.lattice
        cdef _Arena arena = _open_lattice(lattice, n, n_tokens, self.is_double)
        cdef int64_t stride = lattice.stride, i, j
        cdef float* transitions = <float*>arena.take_zeros(n * stride, sizeof(float))
        cdef double* exact = NULL
        self.arena, lattice.transitions = arena, transitions
        self.places = <int64_t*>arena.take(n_tokens, sizeof(int64_t) + sizeof(int32_t))
        self.labels = <int32_t*>(self.places + n_tokens)
        if self.is_double:
            exact = <double*>arena.take((n + 2 * n_tokens) * stride, sizeof(double))
            lattice.exact = types.Exact(exact, exact + n * stride, exact + (n + n_tokens) * stride)
        if not _are_scores(&self.chain[0, 0], (n + 2) * n):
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

    cdef inline int64_t _row(self, int s) noexcept nogil:
        return self.places[self.lattice.starts[s]] // self.length

    cdef int _check(self, int status) except -1 nogil:
        if status == types.OK:
            return 0
        with gil:
            if status == types.NO_PATH:
                row = self._row(self.lattice.dead_end)
                raise NoPathError(f"every labelling of sequence {row} is forbidden")
            return _raise_for(status, self.arena)

    cdef int _load_next(self) except -1 nogil:
        """Fill the lattice with the next rows that are not empty. False if there are none."""
        cdef Lattice* lattice = &self.lattice
        cdef int64_t n_tokens = 0, row, t
        if lattice.stopped:
            self._check(types.STOPPED)
        lattice.n_sequences = 0
        while lattice.n_sequences < BUNDLE and self.n_loaded < self.rows.shape[0]:
            row = self.rows[self.n_loaded]
            self.n_loaded += 1
            for t in range(self.length):
                if self.mask is None or self.mask[row, t]:
                    self.places[n_tokens] = row * self.length + t
                    n_tokens += 1
            if n_tokens > lattice.starts[lattice.n_sequences]:
                lattice.n_sequences += 1
                lattice.starts[lattice.n_sequences] = n_tokens
        if self.is_double:
            _load_nodes(self, <const double*>self.cells, lattice.exact.nodes)
        else:
            _load_nodes(self, <const float*>self.cells, lattice.nodes)
        return n_tokens > 0

    cdef int _decode(self) except -1 nogil:
        cdef int32_t* paths[BUNDLE]
        cdef int s
        for s in range(self.lattice.n_sequences):
            paths[s] = self.labels + self.lattice.starts[s]
        return self._check(kernels.viterbi(&self.lattice, paths))

    cdef double _take_gold(self, int s, const int64_t* tags) except? -1 nogil:
        """Put a sequence's tags in `labels`, take their pairs from any counts, and score them."""
        cdef Lattice* lattice = &self.lattice
        cdef int64_t token, place
        for token in range(lattice.starts[s], lattice.starts[s + 1]):
            place = self.places[token]
            if not 0 <= tags[place] < lattice.n_labels:
                with gil:
                    raise ValueError(
                        f"{self._describe(place)} has the tag {tags[place]}, which is neither "
                        f"from 0 to {lattice.n_labels - 1} nor -100"
                    )
            self.labels[token] = <int32_t>tags[place]
            if token > lattice.starts[s] and lattice.pair_counts != NULL:
                place = self.labels[token - 1] * lattice.stride + self.labels[token]
                lattice.pair_counts[place] -= lattice.weights[s]
        return path_score(lattice, s, self.labels + lattice.starts[s])

    cdef str _describe(self, int64_t place):
        return f"sequence {place // self.length}, position {place % self.length}"

    cdef int _total(
        self, double[::1] totals, const int64_t[:, ::1] tags, const double* weights, void* out
    ) except -1:
        cdef Lattice* lattice = &self.lattice
        cdef int s
        _require(totals is not None and totals.shape[0] == self.n_rows, "one total a row is due")
        _require(tags is None or self._fits(tags.shape[0], tags.shape[1]), "tags of other size")
        with _Flushed(), nogil:
            kernels.set_transitions(lattice)
            while self._load_next():
                for s in range(lattice.n_sequences):
                    lattice.weights[s] = 1 if weights == NULL else weights[self._row(s)]
                self._check(_sum_bundle(lattice))
                for s in range(lattice.n_sequences):
                    totals[self._row(s)] = lattice.log_z[s]
                    if tags is not None:
                        totals[self._row(s)] -= self._take_gold(s, &tags[0, 0])
                    if weights != NULL and self.is_double:
                        _derive(self, s, tags is not None, lattice.exact.marginals, <double*>out)
                    elif weights != NULL:
                        _derive(self, s, tags is not None, lattice.marginals, <float*>out)
        return 0

    def sum(self, totals, tags):
        """Fill `totals` with each row's log Z, less the score of its `tags` if there are any."""
        self._total(totals, tags, NULL, NULL)

    def derive(self, totals, tags, const double[::1] weights not None, d_emissions, bint of_chain):
        """`sum`, with the derivatives of the totals' weighted sum. It returns the chain's."""
        cdef int n = self.lattice.n_labels
        _require(weights.shape[0] == self.n_rows, "one weight a row is due")
        result = np.zeros((n + 2, self.lattice.stride))
        cdef double[:, ::1] d_chain = result
        self.lattice.pair_counts = &d_chain[0, 0] if of_chain else NULL
        self._total(totals, tags, _start(weights), self._cells_of(d_emissions, n))
        return result[:, :n]

    def decode(self, int64_t[:, ::1] tags not None):
        cdef int64_t token
        _require(self._fits(tags.shape[0], tags.shape[1]), "tags of other size")
        with _Flushed(), nogil:
            while self._load_next():
                self._decode()
                for token in range(self.lattice.starts[self.lattice.n_sequences]):
                    (&tags[0, 0])[self.places[token]] = self.labels[token]

    def rank(self, int64_t[:, :, ::1] tags not None, double[:, ::1] log_probabilities not None):
        """Fill in as many of the best paths as there is room for, best first."""
        cdef Lattice* lattice = &self.lattice
        cdef int64_t limit = tags.shape[0], first, k, t
        _require(limit > 0 and self._fits(tags.shape[1], tags.shape[2]), "tags of other size")
        _require(log_probabilities.shape[0] == limit, "one probability a path is due")
        _require(log_probabilities.shape[1] == self.n_rows, "one probability a path is due")
        cdef Buffer paths = Buffer(), heap = Buffer()
        cdef const int32_t* path
        cdef double share
        cdef int s
        with _Flushed(), nogil:
            kernels.set_transitions(lattice)
            while self._load_next():
                self._check(_sum_bundle(lattice))
                self._decode()
                for s in range(lattice.n_sequences):
                    first, paths.size, share = lattice.starts[s], 0, 0
                    for k in range(rank_paths(lattice, s, self.labels + first, limit, paths, heap)):
                        path = <int32_t*>paths.data + k * length_of(lattice, s)
                        # Rounding may have put one a hair above the one before it.
                        share = min(share, path_score(lattice, s, path) - lattice.log_z[s])
                        log_probabilities[k, self._row(s)] = share
                        for t in range(length_of(lattice, s)):
                            (&tags[k, 0, 0])[self.places[first + t]] = path[t]


cdef inline bint _are_scores(const real* scores, int64_t size) noexcept nogil:
    cdef int32_t n_sound = 0
    cdef int64_t k
    for k in range(size):
        n_sound += scores[k] <= <real>MAX_SCORE
    return n_sound == size


cdef int _load_nodes(Scores batch, const real* emissions, real* nodes) except -1 nogil:
    cdef Lattice* lattice = &batch.lattice
    cdef int n = lattice.n_labels, stride = lattice.stride, s, j
    cdef int64_t token
    for token in range(lattice.starts[lattice.n_sequences]):
        if not _are_scores(emissions + batch.places[token] * n, n):
            with gil:
                where = batch._describe(batch.places[token])
                raise NotFiniteError(f"{where} has a score that is NaN or over 1e30")
        memcpy(nodes + token * stride, emissions + batch.places[token] * n, n * sizeof(real))
    for s in range(lattice.n_sequences):
        for j in range(n):
            nodes[lattice.starts[s] * stride + j] += batch.chain[n, j]
            nodes[(lattice.starts[s + 1] - 1) * stride + j] += batch.chain[n + 1, j]
    return 0


cdef void _derive(
    Scores batch, int s, bint less_gold, const real* marginals, real* out
) noexcept nogil:
    """A sequence's marginals, less 1 at each of its labels if `less_gold`, times its weight."""
    cdef Lattice* lattice = &batch.lattice
    cdef int n = lattice.n_labels, stride = lattice.stride, j
    cdef int64_t first = lattice.starts[s], last = lattice.starts[s + 1] - 1, token
    cdef real weight = <real>lattice.weights[s], p
    cdef real* row
    for token in range(first, last + 1):
        row = out + batch.places[token] * n
        for j in range(n):
            p = marginals[token * stride + j]
            row[j] = weight * (p if real is double else posterior.reported(p))
        if less_gold:
            row[batch.labels[token]] -= weight
    for j in range(n if lattice.pair_counts != NULL else 0):  # the chain's last rows follow these
        lattice.pair_counts[n * stride + j] += out[batch.places[first] * n + j]
        lattice.pair_counts[(n + 1) * stride + j] += out[batch.places[last] * n + j]
