@cython.final
cdef class Plan:
    """A batch made ready for any table of one layout.

    It holds the sequences that are not empty, longest first, so that a bundle's are alike in
    length. `labels` are gold, by token; `weights` say how much each sequence counts.
    """

    cdef readonly int64_t n_sequences
    cdef Layout layout
    cdef _Arena arena
    cdef types.Plan plan
    cdef int64_t n_batch_sequences
    cdef int64_t* order
    cdef int32_t* labels
    cdef float* weights

    def __cinit__(
        self, Layout layout not None, batch,
        const int32_t[::1] labels=None, const float[::1] weights=None,
    ):
        cdef const int64_t[::1] starts = batch.starts
        cdef const int64_t[::1] token_starts = batch.token_starts
        cdef const int32_t[::1] attributes = batch.attributes
        cdef const float[::1] values = batch.values
        cdef int64_t n_tokens = token_starts.shape[0] - 1, s
        _require(_are_offsets(starts, n_tokens), "sequence starts are out of order")
        _require(_are_offsets(token_starts, attributes.shape[0]), "token starts are out of order")
        _require(values is None or values.shape[0] == attributes.shape[0], "values are missing")
        _require(_are_within(attributes, -1, layout.n_attributes), "an attribute is out of range")
        self.layout = layout
        self.arena = _Arena.__new__(_Arena)
        self.n_batch_sequences = starts.shape[0] - 1
        self._sort(starts)
        cdef types.Batch view = types.Batch(
            attributes.shape[0], &starts[0], &token_starts[0], &attributes[0], NULL
        )
        if values is not None:
            view.values = &values[0]
        self._build(view, values is not None and not _are_binary(values))
        if labels is not None:
            _require(labels.shape[0] == n_tokens, "one label a token is due")
            _require(_are_within(labels, 0, layout.n_labels), "a gold label is out of range")
            self.labels = <int32_t*>self.arena.take(n_tokens, sizeof(int32_t))
            memcpy(self.labels, &labels[0], n_tokens * sizeof(int32_t))
        if weights is not None:
            _require(weights.shape[0] == self.n_batch_sequences, "one weight a sequence is due")
            self.weights = <float*>self.arena.take(self.n_sequences, sizeof(float))
            for s in range(self.n_sequences):
                self.weights[s] = weights[self.order[s]]

    cdef int _sort(self, const int64_t[::1] starts) except -1:
        cdef const int64_t[::1] by_length = None
        cdef int64_t i, s, length
        if self.n_batch_sequences > 1:
            by_length = np.argsort(-np.diff(starts), kind="stable").astype(np.int64, copy=False)
        self.order = <int64_t*>self.arena.take(self.n_batch_sequences, sizeof(int64_t))
        for i in range(self.n_batch_sequences):
            s = i if by_length is None else by_length[i]
            length = starts[s + 1] - starts[s]
            _require(
                length * self.layout.stride <= UINT32_MAX,
                "a sequence's length times the number of labels must stay under 4 billion",
            )
            if length > 0:
                self.order[self.n_sequences] = s
                self.n_sequences += 1
        return 0

    cdef int _build(self, types.Batch batch, bint has_values) except -1:
        cdef Layout layout = self.layout
        cdef Atlas atlas = Atlas(layout.places, layout.slot_labels, layout.max_pairs, layout.stride)
        cdef int64_t n = self.n_sequences + 1, n_tokens = batch.starts[self.n_batch_sequences]
        cdef int64_t max_rows = batch.n_entries + types.LOOK_AHEAD
        cdef Buffer pairs = self.arena.new_buffer(), pair_values = self.arena.new_buffer()
        self.plan.origins = <int64_t*>self.arena.take(3 * n + n_tokens + 1, sizeof(int64_t))
        self.plan.starts = self.plan.origins + n
        self.plan.pair_starts = self.plan.starts + n
        self.plan.row_starts = self.plan.pair_starts + n
        self.plan.rows = <uint32_t*>self.arena.take(max_rows, sizeof(uint32_t))
        if has_values:
            self.plan.row_values = <float*>self.arena.take(max_rows, sizeof(float))
        with nogil:
            fill_plan(&self.plan, pairs, pair_values, batch, self.order, self.n_sequences, atlas)
        return 0

    @property
    def starts(self):
        """Token offsets of the sequences, in the plan's order."""
        return np.array(<int64_t[:self.n_sequences + 1]>self.plan.starts)

    cdef Task _task(self, const float* table, int64_t first, int64_t last) noexcept nogil:
        return Task(&self.plan, first, last, table, table, self.labels, self.weights)

    cdef Task _whole(self, const float[::1] table, const float[::1] chain) except *:
        cdef Task task = self._task(self.layout.checked(table), 0, self.n_sequences)
        if chain is not None:
            _require(
                chain.shape[0] >= (self.layout.n_labels + CHAIN_ROWS) * self.layout.stride,
                "a chain of another layout",
            )
            task.chain = &chain[0]
        return task

    cdef _Arena _open(self, Lattice* lattice, int64_t first, bint log_space):
        """A lattice with room for any bundle from `first` on; the first is the longest."""
        cdef int64_t last = min(first + BUNDLE, self.n_sequences)
        cdef int64_t n_tokens = self.plan.starts[last] - self.plan.starts[first]
        return _open_lattice(lattice, self.layout.n_labels, n_tokens, log_space)

    def decode(self, table, chain, bint log_space, tuple names not None):
        """The best path of each sequence of the batch, as a list of label names."""
        cdef Task task = self._whole(table, chain)
        cdef Lattice lattice
        cdef _Arena arena = self._open(&lattice, 0, log_space)
        cdef int64_t n_tokens = self.plan.starts[self.n_sequences], s, t
        cdef int32_t* best = <int32_t*>arena.take(n_tokens, sizeof(int32_t))
        cdef int status
        _require(len(names) == self.layout.n_labels, "one name a label is due")
        with _Flushed(), nogil:
            status = kernels.decode(&lattice, &task, best)
        _raise_for(status, arena)
        cdef list paths = [[] for _ in range(self.n_batch_sequences)]
        cdef list path
        for s in range(self.n_sequences):
            path = paths[self.order[s]]
            for t in range(self.plan.starts[s + 1] - self.plan.starts[s]):
                path.append(names[best[self.plan.origins[s] + t]])
        return paths

    cdef int _infer(self, Task task, bint log_space, double* scores, float* marginals) except -1:
        cdef Lattice lattice
        cdef _Arena arena = self._open(&lattice, 0, log_space)
        cdef int status
        with _Flushed(), nogil:
            status = kernels.infer(&lattice, &task, scores, marginals)
        return _raise_for(status, arena)

    def marginals(self, table, chain, bint log_space):
        """A (tokens, labels) float32 array for the whole batch."""
        result = np.empty((self.plan.starts[self.n_sequences], self.layout.n_labels), np.float32)
        cdef float[:, ::1] view = result
        self._infer(self._whole(table, chain), log_space, NULL, &view[0, 0])
        return result

    def log_likelihoods(self, table, bint log_space):
        """log p(gold labels) for each sequence of the batch."""
        _require(self.labels != NULL, "the plan has no gold labels")
        cdef double[::1] planned = np.empty(self.n_sequences)
        cdef int64_t s
        self._infer(self._whole(table, None), log_space, &planned[0], NULL)
        result = np.zeros(self.n_batch_sequences)
        cdef double[::1] view = result
        for s in range(self.n_sequences):
            view[self.order[s]] = min(planned[s], 0.0)
        return result

    def differentiate(
        self, int64_t first, int64_t last, table, float[::1] gradient, float[::1] curvature,
        bint log_space,
    ):
        """The loss of sequences first..last. Adds to the tables `gradient` and `curvature`."""
        _require(self.labels != NULL, "the plan has no gold labels")
        _require(0 <= first <= last <= self.n_sequences, "no such sequences")
        cdef Task task = self._task(self.layout.checked(table), first, last)
        cdef float* gradient_slots = self.layout.checked(gradient)
        cdef float* curvature_slots = NULL if curvature is None else self.layout.checked(curvature)
        cdef Lattice lattice
        cdef _Arena arena = self._open(&lattice, first, log_space)
        cdef double loss = 0
        cdef int status
        _count_pairs_in(&lattice, arena)
        with _Flushed(), nogil:
            status = kernels.differentiate(&lattice, &task, &loss, gradient_slots, curvature_slots)
        _raise_for(status, arena)
        return loss


def learn(
    Layout layout not None, list plans not None, const int64_t[:, ::1] visits not None,
    float[::1] table, float[::1] gradient, float[::1] memory not None,
    float l1, float l2, bint log_space,
):
    """Take an online step for each visit, a (plan, first, last) run, and return the summed loss.

    `memory` is four tables, interleaved a vector at a time (_kernels/online.pxd).
    """
    _require(memory.shape[0] == 4 * layout.n_slots, "a memory of another layout")
    _require(visits.shape[1] == 3, "a visit is a plan and a run of its sequences")
    cdef types.Learner learner = types.Learner(
        layout.checked(table), layout.checked(gradient), &memory[0], l1, l2
    )
    cdef _Arena task_memory = _Arena()
    cdef Task* tasks = <Task*>task_memory.take(visits.shape[0], sizeof(Task))
    cdef int64_t longest = 0, i, first, last
    cdef Plan plan
    for i in range(visits.shape[0]):
        _require(0 <= visits[i, 0] < len(plans), "no such plan")
        plan = <Plan?>plans[visits[i, 0]]
        first, last = visits[i, 1], visits[i, 2]
        _require(plan.layout is layout and plan.labels != NULL, "the plan is not for this training")
        _require(0 <= first < last <= plan.n_sequences, "no such sequences")
        tasks[i] = plan._task(learner.table, first, last)
        longest = max(longest, plan.plan.starts[last] - plan.plan.starts[first])
    cdef Lattice lattice
    cdef _Arena arena = _open_lattice(&lattice, layout.n_labels, longest, log_space)
    cdef double loss = 0
    cdef int status = types.OK
    _count_pairs_in(&lattice, arena)
    with _Flushed(), nogil:
        for i in range(visits.shape[0]):
            status = kernels.learn(&lattice, &tasks[i], &learner, &loss)
            if status != types.OK:
                break
    _raise_for(status, arena)
    return loss
