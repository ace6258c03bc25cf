# This defines `LbfgsVectors`, through which training/optimisers/lbfgs.py does its vector
# arithmetic.
# It takes `kernels`, `_Flushed`, `zeros`, `_start` and `_require` from _core.pyx, and nothing from
# the other includes.

@cython.final
cdef class LbfgsVectors:
    """The vectors of L-BFGS, and the passes over them that _kernels/learning/lbfgs.pxd defines.

    A pass covers one `part`, a (first, last) slice of the elements in whole SIMD vectors, so that
    threads can share the work. Any sums that it returns are over that part alone.
    """

    cdef readonly object point, gradient, trial_point, trial_gradient, preconditioner, l2
    cdef readonly int64_t size  # with padding
    cdef types.LbfgsVectors lbfgs
    cdef int memory  # the most curvature pairs that are kept
    cdef object vectors

    def __cinit__(self, int64_t size, int memory, float c1):
        _require(0 < memory <= MAX_MEMORY and size >= 0, "memory or size is out of range")
        vectors = self.vectors = zeros(8 + 2 * memory, max(size, 1))
        cdef float[:, ::1] view = vectors
        cdef int k
        self.point, self.gradient, self.trial_point, self.trial_gradient = vectors[:4]
        self.preconditioner, self.l2 = vectors[4], vectors[7]
        self.size = view.shape[1]
        self.memory = memory
        self.lbfgs.point = &view[0, 0]
        self.lbfgs.gradient = &view[1, 0]
        self.lbfgs.trial_point = &view[2, 0]
        self.lbfgs.trial_gradient = &view[3, 0]
        self.lbfgs.preconditioner = &view[4, 0]
        self.lbfgs.direction = &view[5, 0]
        self.lbfgs.slope = &view[6 if c1 > 0 else 1, 0]
        self.lbfgs.l2 = &view[7, 0]
        self.lbfgs.c1 = c1
        for k in range(memory):
            self.lbfgs.steps[k] = &view[8 + 2 * k, 0]
            self.lbfgs.changes[k] = &view[9 + 2 * k, 0]

    @property
    def n_pairs(self):
        return self.lbfgs.n_pairs

    @property
    def slope(self):
        """The gradient at the point or, under an L1 penalty, OWL-QN's pseudo-gradient."""
        return self.vectors[6] if self.lbfgs.c1 > 0 else self.gradient

    @property
    def spare(self):
        """A vector that a line search may use as scratch.

        It is where the next curvature pair's step will go. When the history is full, that is the
        oldest pair's, so a search that writes here and then fails must drop the history.
        """
        cdef float[:, ::1] view = self.vectors
        cdef const float* step = self.lbfgs.steps[self.lbfgs.n_pairs % self.memory]
        return self.vectors[(step - &view[0, 0]) // self.size]

    def state(self, int n_pairs):
        """Set the number of pairs, and return views of the vectors that last between iterations.

        A checkpoint is saved from these views, or restored by filling them in.
        """
        _require(0 <= n_pairs <= self.memory, "no such pairs")
        cdef float[:, ::1] view = self.vectors
        cdef types.LbfgsVectors* lbfgs = &self.lbfgs
        lbfgs.n_pairs = n_pairs
        rows = [(lbfgs.steps[k] - &view[0, 0]) // self.size for k in range(n_pairs)]
        rows += [(lbfgs.changes[k] - &view[0, 0]) // self.size for k in range(n_pairs)]
        vectors = [self.point, self.gradient, self.preconditioner]
        return vectors + [self.vectors[row] for row in rows] + [self.slope] * (lbfgs.c1 > 0)

    def keep_oldest_pairs(self, int count):
        self.lbfgs.n_pairs = max(0, min(count, self.lbfgs.n_pairs))

    def accept_trial(self):
        """Move to the trial point, and add a pair for `update_history` to fill in.

        When the history is full, the new pair takes the place of the oldest.
        """
        cdef types.LbfgsVectors* lbfgs = &self.lbfgs
        cdef int k
        self.point, self.trial_point = self.trial_point, self.point
        self.gradient, self.trial_gradient = self.trial_gradient, self.gradient
        lbfgs.point, lbfgs.trial_point = lbfgs.trial_point, lbfgs.point
        lbfgs.gradient, lbfgs.trial_gradient = lbfgs.trial_gradient, lbfgs.gradient
        if not lbfgs.c1 > 0:
            lbfgs.slope = lbfgs.gradient
        if lbfgs.n_pairs < self.memory:
            lbfgs.n_pairs += 1
        else:
            for k in range(1, self.memory):
                lbfgs.steps[k - 1], lbfgs.steps[k] = lbfgs.steps[k], lbfgs.steps[k - 1]
                lbfgs.changes[k - 1], lbfgs.changes[k] = lbfgs.changes[k], lbfgs.changes[k - 1]

    cdef (int64_t, int64_t) _in_vectors(self, part) except *:
        cdef int64_t first = part[0], last = part[1]
        _require(
            0 <= first <= last <= self.size and (first | last) % kernels.lanes == 0, "no such part"
        )
        return first // kernels.lanes, last // kernels.lanes

    def update_history(self, part):
        _require(self.lbfgs.n_pairs > 0, "no pair is open")
        first, last = self._in_vectors(part)
        sums = np.zeros(1 + 2 * self.lbfgs.n_pairs)
        cdef double[::1] out = sums
        with _Flushed(), nogil:
            kernels.update_history(&self.lbfgs, first, last, &out[0])
        return sums

    def first_loop(self, const double[::1] a not None, part):
        _require(a.shape[0] == self.lbfgs.n_pairs, "one coefficient a pair is due")
        first, last = self._in_vectors(part)
        sums = np.zeros(self.lbfgs.n_pairs)
        cdef double[::1] out = sums
        with _Flushed(), nogil:
            kernels.first_loop(&self.lbfgs, first, last, _start(a), <double*>_start[double](out))
        return sums

    def second_loop(self, const double[::1] b not None, part):
        _require(b.shape[0] == 1 + self.lbfgs.n_pairs, "gamma and one coefficient a pair are due")
        first, last = self._in_vectors(part)
        with _Flushed(), nogil:
            kernels.second_loop(&self.lbfgs, first, last, &b[0])

    def trial_step(self, float length, part):
        first, last = self._in_vectors(part)
        sums = np.zeros(2)
        cdef double[::1] out = sums
        with _Flushed(), nogil:
            kernels.trial_step(&self.lbfgs, first, last, length, &out[0])
        return sums
