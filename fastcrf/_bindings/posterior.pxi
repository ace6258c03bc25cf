@cython.final
cdef class Posterior:
    """The distribution over the labellings of a plan's sequences, for one thread to question.

    `steering` is a (labels + 3, labels) chain to add, or None. If `clamped`, only paths that agree
    with the plan's labelling count. Results are in the batch's order, and errors call its first
    sequence number `first`.
    """

    cdef Run run
    cdef _Arena arena
    cdef Plan plan
    cdef object table  # that the run points into
    cdef bint clamped
    cdef int64_t first

    def __cinit__(
        self, Plan plan not None, table, steering, bint log_space, bint clamped=False,
        int64_t first=0,
    ):
        _require(not clamped or plan.labelling.ids != NULL, "the plan has no labels")
        self.arena = _open_run(
            &self.run, plan.layout, table, steering, plan.bundle_tokens(0), plan.plan.n_columns,
            log_space,
        )
        self.run.task = plan.task(0, plan.n_sequences)
        self.plan, self.table, self.clamped, self.first = plan, table, clamped, first

    cdef inline int64_t _index(self, int s) noexcept nogil:
        """The place in the batch of the bundle's sequence s."""
        return self.plan.order[self.run.first + s]

    cdef int _check(self, int status) except -1 nogil:
        if status == types.OK:
            return 0
        with gil:
            if status == types.NO_PATH:
                raise NoPathError(
                    f"sequence {self.first + self._index(self.run.lattice.dead_end)} has no "
                    "labelling that keeps to the constraints"
                    + (" and its allowed labels" if self.clamped else "")
                )
            return _raise_for(status, self.arena)

    cdef void _begin_sums(self) noexcept nogil:
        kernels.begin_task(&self.run)
        kernels.set_transitions(&self.run.lattice)

    cdef int _load_next(self) except -1 nogil:
        if self.run.lattice.stopped:
            self._check(types.STOPPED)
        if not kernels.load_next_bundle(&self.run):
            return False
        if self.clamped:
            clamp(&self.run)
        return True

    cdef int _sum_next(self, bint needs_path=True) except -1 nogil:
        """Take the next bundle through forward-backward. False if there is none."""
        if not self._load_next():
            return False
        cdef int status = _sum_bundle(&self.run.lattice)
        if needs_path or status != types.NO_PATH:
            self._check(status)
        return True

    cdef int _decode_bundle(self, int32_t* labels) except -1 nogil:
        cdef int32_t* paths[BUNDLE]
        cdef int s
        for s in range(self.run.lattice.n_sequences):
            paths[s] = labels + origin_of(&self.run, s)
        return self._check(kernels.viterbi(&self.run.lattice, paths))

    def decode(self):
        """The label of each token on its sequence's best path."""
        result = np.empty(self.plan.n_tokens(), np.int32)
        cdef int32_t[::1] labels = result
        with _Flushed(), nogil:
            kernels.begin_task(&self.run)
            while self._load_next():
                self._decode_bundle(&labels[0])
        return result

    def log_partitions(self, bint less_gold=False):
        """log Z of each sequence; if `less_gold`, less the score of the plan's whole labels."""
        cdef types.Labelling gold = self.plan.labelling
        _require(not less_gold or gold.ids != NULL and gold.set_starts == NULL, "labels are due")
        result = np.zeros(self.plan.n_batch_sequences)
        cdef double[::1] out = result
        cdef Lattice* lattice = &self.run.lattice
        cdef int s
        with _Flushed(), nogil:
            self._begin_sums()
            while self._sum_next(not self.clamped):  # labels that are forbidden get -inf
                for s in range(lattice.n_sequences):
                    out[self._index(s)] = lattice.log_z[s]
                    if less_gold:
                        out[self._index(s)] -= path_score(
                            lattice, s, gold.ids + origin_of(&self.run, s)
                        )
        return result

    def marginals(self):
        """A (tokens, labels) array."""
        result = np.empty((self.plan.n_tokens(), self.run.lattice.n_labels), np.float32)
        cdef float[:, ::1] out = result
        cdef int s
        with _Flushed(), nogil:
            self._begin_sums()
            while self._sum_next():
                for s in range(self.run.lattice.n_sequences):
                    posterior.copy_marginals(&self.run.lattice, s, &out[origin_of(&self.run, s), 0])
        return result

    def pair_marginals(self):
        """A (tokens, labels, labels) array, for the edge out of each token; zeros at the ends."""
        cdef Lattice* lattice = &self.run.lattice
        result = np.zeros((self.plan.n_tokens(), lattice.n_labels, lattice.n_labels), np.float32)
        cdef float[:, :, ::1] out = result
        cdef int s
        with _Flushed(), nogil:
            self._begin_sums()
            while self._sum_next():
                for s in range(lattice.n_sequences):
                    posterior.take_logs(lattice, s)
                    posterior.copy_pair_marginals(lattice, s, &out[origin_of(&self.run, s), 0, 0])
        return result

    def samples(self, int64_t n, uint64_t seed):
        """An (n, tokens) array of labels. A sequence's depend only on `seed` and its number."""
        result = np.empty((n, self.plan.n_tokens()), np.int32)
        cdef int32_t[:, ::1] out = result
        cdef Lattice* lattice = &self.run.lattice
        cdef uint64_t state
        cdef int64_t k
        cdef int s
        with _Flushed(), nogil:
            self._begin_sums()
            while self._sum_next():
                for s in range(lattice.n_sequences):
                    posterior.take_logs(lattice, s)
                    state = scramble(seed + scramble(self.first + self._index(s)))
                    for k in range(n):
                        posterior.sample(lattice, s, &state, &out[k, origin_of(&self.run, s)])
        return result

    def span_probabilities(
        self, const int64_t[::1] firsts not None, const int64_t[:, ::1] spans not None,
        const int32_t[::1] label_types not None, const uint8_t[:, ::1] joined not None,
    ):
        """The probability of each (start, end, type); sequence i has those from `firsts[i]` on."""
        cdef Lattice* lattice = &self.run.lattice
        cdef int n = lattice.n_labels, s
        cdef int64_t k
        _require(label_types.shape[0] == joined.shape[0] == joined.shape[1] == n, "other labels")
        _require(firsts.shape[0] == self.plan.n_batch_sequences + 1, "sequences are missing")
        _require(spans.shape[1] == 3 and _are_offsets(firsts, spans.shape[0]), "spans are missing")
        cdef posterior.Chunking chunking = posterior.Chunking(&label_types[0], &joined[0, 0])
        cdef double* scratch = <double*>self.arena.take(2 * n, sizeof(double))
        result = np.zeros(spans.shape[0])
        cdef double[::1] out = result
        with _Flushed(), nogil:
            self._begin_sums()
            while self._sum_next():
                for s in range(lattice.n_sequences):
                    posterior.take_logs(lattice, s)
                    for k in range(firsts[self._index(s)], firsts[self._index(s) + 1]):
                        if not 0 <= spans[k, 0] < spans[k, 1] <= length_of(lattice, s):
                            raise ValueError("a span lies outside its sequence")
                        out[k] = posterior.span_probability(
                            lattice, s, spans[k, 0], spans[k, 1], <int32_t>spans[k, 2], chunking,
                            scratch,
                        )
        return result

    def best_paths(self, int64_t limit):
        """The best `limit` paths of each sequence that is not empty, best first up to rounding.

        Returns their labels end to end, and each one's sequence and log probability.
        """
        _require(limit > 0, "no paths are asked for")
        cdef Buffer paths = Buffer(), owners = Buffer(), scores = Buffer(), heap = Buffer()
        cdef Lattice* lattice = &self.run.lattice
        cdef int32_t* best = <int32_t*>self.arena.take(self.plan.n_tokens(), sizeof(int32_t))
        cdef const int32_t* path
        cdef int64_t offset, count
        cdef int s
        with _Flushed(), nogil:
            self._begin_sums()
            while self._sum_next():
                self._decode_bundle(best)
                for s in range(lattice.n_sequences):
                    offset, path = paths.size, best + origin_of(&self.run, s)
                    count = rank_paths(lattice, s, path, limit, paths, heap)
                    path = <int32_t*>(paths.data + offset)
                    for _ in range(count):
                        push(owners, self._index(s))
                        push(scores, path_score(lattice, s, path) - lattice.log_z[s])
                        path += length_of(lattice, s)
        return paths.to_array(np.int32), owners.to_array(np.int64), scores.to_array(np.float64)
