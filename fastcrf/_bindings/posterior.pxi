# `Posterior` answers questions about a lattice, such as best paths and marginals, wherever its
# scores come from. `PlanPosterior` takes the scores from a model's weights.
# They take `kernels`, `_Arena`, `_Flushed`, `_raise_for`, `NoPathError` and the argument checks
# from _core.pyx, `_sum_bundle` and `_open_run` from lattice.pxi, and `Plan` from plan.pxi.

cdef class Posterior:
    """The distribution over the labellings of a batch's sequences. It is not thread-safe.

    A subclass is a source of scores: it fills the lattice with one bundle of sequences after
    another, and leaves out the empty ones. Results are in the batch's order.
    """

    cdef Lattice* lattice
    cdef _Arena arena  # the owner of the lattice's memory
    cdef int64_t n_sequences, n_tokens  # in the batch
    # The next two have an element for each sequence that is not empty, in the order of loading.
    cdef const int64_t* order  # its index in the batch
    cdef const int64_t* origins  # the index of its first token in a result
    cdef int64_t n_before  # the number of sequences loaded before those in the lattice
    cdef const int32_t* gold  # (n_tokens,), in the order of a result; or NULL
    cdef bint clamped  # If set, only paths that agree with the known labels count.
    cdef int64_t first  # the number of the batch's first sequence, for errors and for seeds

    cdef void _begin_pass(self) noexcept nogil:
        self.lattice.n_sequences = 0

    cdef int _fill_lattice(self) except -1 nogil:
        """Load the sequences that follow the first `n_before`. Return False if there are none."""
        raise NotImplementedError

    cdef inline int64_t _index(self, int s) noexcept nogil:
        """Return the batch's index of the lattice's sequence s."""
        return self.order[self.n_before + s]

    cdef inline int64_t _origin(self, int s) noexcept nogil:
        return self.origins[self.n_before + s]

    cdef int _check(self, int status) except -1 nogil:
        if status == types.OK:
            return 0
        with gil:
            if status == types.NO_PATH:
                raise NoPathError(
                    f"sequence {self.first + self._index(self.lattice.dead_end)} has no "
                    "labelling that keeps to the constraints"
                    + (" and its allowed labels" if self.clamped else "")
                )
            return _raise_for(status, self.arena)

    cdef void _begin(self, bint sums=True) noexcept nogil:
        """Start a pass over the batch. `sums` says whether it will run forward-backward."""
        self.n_before = 0
        self._begin_pass()
        if sums:
            kernels.set_transitions(self.lattice)

    cdef int _load_next(self) except -1 nogil:
        if self.lattice.stopped:
            self._check(types.STOPPED)
        self.n_before += self.lattice.n_sequences
        return self._fill_lattice()

    cdef int _sum_next(self, bint needs_path=True) except -1 nogil:
        """Take the next bundle through forward-backward, or return False if there is none."""
        if not self._load_next():
            return False
        cdef int status = _sum_bundle(self.lattice)
        if needs_path or status != types.NO_PATH:
            self._check(status)
        return True

    cdef double _total(self, int s, bint less_gold) noexcept nogil:
        if not less_gold:
            return self.lattice.log_z[s]
        return self.lattice.log_z[s] - path_score(self.lattice, s, self.gold + self._origin(s))

    cdef int _decode_bundle(self, int32_t* labels) except -1 nogil:
        cdef int32_t* paths[BUNDLE]
        cdef int s
        for s in range(self.lattice.n_sequences):
            paths[s] = labels + self._origin(s)
        return self._check(kernels.viterbi(self.lattice, paths))

    def decode(self):
        """Return the label of each token on its sequence's best path, (tokens,)."""
        result = np.empty(self.n_tokens, np.int32)
        cdef int32_t[::1] labels = result
        with _Flushed(), nogil:
            self._begin(False)
            while self._load_next():
                self._decode_bundle(&labels[0])
        return result

    def log_partitions(self, bint less_gold=False):
        """Return each sequence's log Z, less the score of its gold labels if `less_gold`."""
        _require(not less_gold or self.gold != NULL, "labels are due")
        result = np.zeros(self.n_sequences)
        cdef double[::1] out = result
        cdef int s
        with _Flushed(), nogil:
            self._begin()
            while self._sum_next(not self.clamped):  # Labels that are forbidden get -inf.
                for s in range(self.lattice.n_sequences):
                    out[self._index(s)] = self._total(s, less_gold)
        return result

    def marginals(self):
        """Return each label's probability at each token, (tokens, labels)."""
        result = np.empty((self.n_tokens, self.lattice.n_labels), np.float32)
        cdef float[:, ::1] out = result
        cdef int s
        with _Flushed(), nogil:
            self._begin()
            while self._sum_next():
                for s in range(self.lattice.n_sequences):
                    posterior.copy_marginals(self.lattice, s, &out[self._origin(s), 0])
        return result

    def pair_marginals(self):
        """Return the marginals of the edge out of each token, (tokens, labels, labels).

        They are zeros for the last token of a sequence.
        """
        cdef Lattice* lattice = self.lattice
        result = np.zeros((self.n_tokens, lattice.n_labels, lattice.n_labels), np.float32)
        cdef float[:, :, ::1] out = result
        cdef int s
        with _Flushed(), nogil:
            self._begin()
            while self._sum_next():
                for s in range(lattice.n_sequences):
                    posterior.take_logs(lattice, s)
                    posterior.copy_pair_marginals(lattice, s, &out[self._origin(s), 0, 0])
        return result

    def samples(self, int64_t n, uint64_t seed):
        """Draw n labellings, (n, tokens).

        A sequence's random numbers depend only on `seed` and its number, not on its batch.
        """
        result = np.empty((n, self.n_tokens), np.int32)
        cdef int32_t[:, ::1] out = result
        cdef Lattice* lattice = self.lattice
        cdef uint64_t state
        cdef int64_t k
        cdef int s
        with _Flushed(), nogil:
            self._begin()
            while self._sum_next():
                for s in range(lattice.n_sequences):
                    posterior.take_logs(lattice, s)
                    state = scramble(seed + scramble(self.first + self._index(s)))
                    for k in range(n):
                        posterior.sample(lattice, s, &state, &out[k, self._origin(s)])
        return result

    def span_probabilities(
        self, const int64_t[::1] firsts not None, const int64_t[:, ::1] spans not None,
        const int32_t[::1] label_types not None, const uint8_t[:, ::1] joined not None,
    ):
        """Return the probability that each span is exactly one chunk of its type.

        `spans` has a (start, end, type) row for each, and sequence i has the rows
        `firsts[i]:firsts[i + 1]`. The last two arguments are the fields of a `Chunking`.
        """
        cdef Lattice* lattice = self.lattice
        cdef int n = lattice.n_labels, s
        cdef int64_t k
        _require(label_types.shape[0] == joined.shape[0] == joined.shape[1] == n, "other labels")
        _require(firsts.shape[0] == self.n_sequences + 1, "sequences are missing")
        _require(spans.shape[1] == 3 and _are_offsets(firsts, spans.shape[0]), "spans are missing")
        cdef posterior.Chunking chunking = posterior.Chunking(&label_types[0], &joined[0, 0])
        cdef double* scratch = <double*>self.arena.take(2 * n, sizeof(double))
        result = np.zeros(spans.shape[0])
        cdef double[::1] out = result
        with _Flushed(), nogil:
            self._begin()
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
        """Find the best `limit` paths of each sequence that is not empty, best first.

        This returns three arrays: the paths' labels end to end, each path's sequence, and each
        path's log probability. The sequences come in the order of loading.
        """
        _require(limit > 0, "no paths are asked for")
        cdef Buffer paths = Buffer(), owners = Buffer(), scores = Buffer(), heap = Buffer()
        cdef Lattice* lattice = self.lattice
        cdef int32_t* best = <int32_t*>self.arena.take(self.n_tokens, sizeof(int32_t))
        cdef const int32_t* path
        cdef int64_t offset, count
        cdef double share
        cdef int s
        with _Flushed(), nogil:
            self._begin()
            while self._sum_next():
                self._decode_bundle(best)
                for s in range(lattice.n_sequences):
                    offset, path = paths.size, best + self._origin(s)
                    count = rank_paths(lattice, s, path, limit, paths, heap)
                    path, share = <int32_t*>(paths.data + offset), 0
                    for _ in range(count):
                        push(owners, self._index(s))
                        # Rounding must not put a path's score above that of the one before it.
                        share = min(share, path_score(lattice, s, path) - lattice.log_z[s])
                        push(scores, share)
                        path += length_of(lattice, s)
        return paths.to_array(np.int32), owners.to_array(np.int64), scores.to_array(np.float64)


@cython.final
cdef class PlanPosterior(Posterior):
    """A posterior whose scores are a model's weights, summed as a plan says.

    `decode_bias` is a (labels + 3, labels) chain of constraints and biases to add, or None.
    With `clamped`, only the paths that agree with the plan's labelling count. `first` is the
    number that errors give the batch's first sequence.
    """

    cdef Run run
    cdef object owners  # the plan and the table that the run points into

    def __cinit__(
        self, Plan plan not None, table, decode_bias, bint log_space, bint clamped=False,
        int64_t first=0,
    ):
        _require(not clamped or plan.labelling.ids != NULL, "the plan has no labels")
        self.arena = _open_run(
            &self.run, plan.layout, table, decode_bias, plan.bundle_tokens(0), plan.plan.n_columns,
            log_space,
        )
        self.run.task, self.lattice = plan.task(0, plan.n_sequences), &self.run.lattice
        self.n_sequences, self.n_tokens = plan.n_batch_sequences, plan.n_tokens()
        self.order, self.origins = plan.order, plan.plan.origins
        self.gold = plan.labelling.ids if plan.n_sets == 0 else NULL
        self.owners, self.clamped, self.first = (plan, table), clamped, first

    cdef void _begin_pass(self) noexcept nogil:
        kernels.begin_task(&self.run)

    cdef int _fill_lattice(self) except -1 nogil:
        if not kernels.load_next_bundle(&self.run):
            return False
        if self.clamped:
            clamp(&self.run)
        return True
