@cython.final
cdef class Search:
    """The vectors of an L-BFGS search, and the passes over them (see _kernels/search.pxd).

    A pass covers a `span` of the elements, in whole cache lines, and returns its partial sums.
    """

    cdef readonly object point, gradient, trial_point, trial_gradient, scaling, l2
    cdef readonly int64_t size  # with padding
    cdef types.Search search
    cdef int memory
    cdef object vectors

    def __cinit__(self, int64_t size, int memory, float c1):
        _require(0 < memory <= MAX_MEMORY and size >= 0, "no such search")
        vectors = self.vectors = zeros(8 + 2 * memory, max(size, 1))
        cdef float[:, ::1] view = vectors
        cdef int k
        self.point, self.gradient, self.trial_point, self.trial_gradient = vectors[:4]
        self.scaling, self.l2 = vectors[4], vectors[7]
        self.size = view.shape[1]
        self.memory = memory
        self.search.point = &view[0, 0]
        self.search.gradient = &view[1, 0]
        self.search.trial_point = &view[2, 0]
        self.search.trial_gradient = &view[3, 0]
        self.search.scaling = &view[4, 0]
        self.search.direction = &view[5, 0]
        self.search.slope = &view[6 if c1 > 0 else 1, 0]
        self.search.l2 = &view[7, 0]
        self.search.c1 = c1
        for k in range(memory):
            self.search.steps[k] = &view[8 + 2 * k, 0]
            self.search.changes[k] = &view[9 + 2 * k, 0]

    @property
    def n_pairs(self):
        return self.search.n_pairs

    @property
    def slope(self):
        """The gradient at the point, with the L1 term's."""
        return self.vectors[6] if self.search.c1 > 0 else self.gradient

    @property
    def spare(self):
        """Scratch for a line search: the step that its end will replace or else forget."""
        cdef float[:, ::1] view = self.vectors
        cdef const float* step = self.search.steps[self.search.n_pairs % self.memory]
        return self.vectors[(step - &view[0, 0]) // self.size]

    def state(self, int n_pairs):
        """Views of all that outlasts a step, with this many pairs, to be saved or filled in."""
        _require(0 <= n_pairs <= self.memory, "no such pairs")
        cdef float[:, ::1] view = self.vectors
        cdef types.Search* search = &self.search
        search.n_pairs = n_pairs
        rows = [(search.steps[k] - &view[0, 0]) // self.size for k in range(n_pairs)]
        rows += [(search.changes[k] - &view[0, 0]) // self.size for k in range(n_pairs)]
        vectors = [self.point, self.gradient, self.scaling, *[self.vectors[row] for row in rows]]
        return vectors + [self.slope] * (search.c1 > 0)

    def keep_oldest_pairs(self, int count):
        self.search.n_pairs = max(0, min(count, self.search.n_pairs))

    def accept_trial(self):
        """Move to the trial point and open a pair for `absorb`, if need be the oldest."""
        cdef types.Search* search = &self.search
        cdef int k
        self.point, self.trial_point = self.trial_point, self.point
        self.gradient, self.trial_gradient = self.trial_gradient, self.gradient
        search.point, search.trial_point = search.trial_point, search.point
        search.gradient, search.trial_gradient = search.trial_gradient, search.gradient
        if not search.c1 > 0:
            search.slope = search.gradient
        if search.n_pairs < self.memory:
            search.n_pairs += 1
        else:
            for k in range(1, self.memory):
                search.steps[k - 1], search.steps[k] = search.steps[k], search.steps[k - 1]
                search.changes[k - 1], search.changes[k] = search.changes[k], search.changes[k - 1]

    cdef (int64_t, int64_t) _in_vectors(self, span) except *:
        cdef int64_t first = span[0], last = span[1]
        _require(
            0 <= first <= last <= self.size and (first | last) % kernels.lanes == 0, "no such span"
        )
        return first // kernels.lanes, last // kernels.lanes

    def absorb(self, span):
        _require(self.search.n_pairs > 0, "no pair is open")
        first, last = self._in_vectors(span)
        sums = np.zeros(1 + 2 * self.search.n_pairs)
        cdef double[::1] out = sums
        with _Flushed(), nogil:
            kernels.absorb(&self.search, first, last, &out[0])
        return sums

    def bend(self, const double[::1] a not None, span):
        _require(a.shape[0] == self.search.n_pairs, "one coefficient a pair is due")
        first, last = self._in_vectors(span)
        sums = np.zeros(self.search.n_pairs)
        cdef double[::1] out = sums
        with _Flushed(), nogil:
            kernels.bend(&self.search, first, last, _start(a), <double*>_start[double](out))
        return sums

    def aim(self, const double[::1] b not None, span):
        _require(b.shape[0] == 1 + self.search.n_pairs, "gamma and one coefficient a pair are due")
        first, last = self._in_vectors(span)
        with _Flushed(), nogil:
            kernels.aim(&self.search, first, last, &b[0])

    def advance(self, float length, span):
        first, last = self._in_vectors(span)
        sums = np.zeros(2)
        cdef double[::1] out = sums
        with _Flushed(), nogil:
            kernels.advance(&self.search, first, last, length, &out[0])
        return sums
