# This defines `Plan`, which checks a batch and owns the arrays that the kernels score it from.
# It takes `_Arena`, `_start` and the argument checks from _core.pyx, and `Layout` from layout.pxi.

cdef enum:
    PLAN_ARRAYS = 16  # the number of pointers that `_find_pointers` lists


cdef int _take_offsets(
    types.Plan* plan, _Arena arena, int64_t n_sequences, int64_t n_tokens
) except -1:
    """Allocate a plan's four arrays of offsets from the arena."""
    cdef int64_t n = n_sequences + 1
    plan.origins = <int64_t*>arena.take(3 * n + n_tokens + 1, sizeof(int64_t))
    plan.starts = plan.origins + n
    plan.pair_starts = plan.starts + n
    plan.row_starts = plan.pair_starts + n
    return 0


@cython.final
cdef class Plan:
    """A batch compiled to the slots that score each token, for use with any table of one layout.

    It holds the sequences that are not empty, longest first, so that those in a bundle are alike in
    length. `labelling` is what is known of the labels, and `weights` say how much each sequence
    counts. Both are in the batch's order.
    """

    cdef readonly int64_t n_sequences  # not counting the empty ones
    cdef Layout layout
    cdef _Arena arena
    cdef types.Plan plan
    cdef int64_t n_batch_sequences
    cdef int64_t* order  # (n_sequences,): each sequence's index in the batch
    cdef Plan columns  # the owner of `plan.columns`, or None
    cdef types.Labelling labelling
    cdef int64_t n_sets  # the number of label sets; 0 when every label is known
    cdef float* weights  # (n_sequences,), in the plan's order; or NULL
    cdef object borrowed  # the arrays that a plan from `from_parts` points into

    def __cinit__(
        self, Layout layout not None, batch, labelling=None, const float[::1] weights=None
    ):
        self.layout = layout
        self.arena = _Arena.__new__(_Arena)
        if batch is not None:
            self._fill(batch, labelling, weights)

    cdef int _fill(self, batch, labelling, const float[::1] weights) except -1:
        cdef Layout layout = self.layout
        cdef const int64_t[::1] starts = batch.starts
        cdef const int64_t[::1] token_starts = batch.token_starts
        cdef const int32_t[::1] attributes = batch.attributes
        cdef const float[::1] values = batch.values
        cdef int64_t n_tokens = token_starts.shape[0] - 1, s
        _require(_are_offsets(starts, n_tokens), "sequence starts are out of order")
        _require(_are_offsets(token_starts, attributes.shape[0]), "token starts are out of order")
        _require(values is None or values.shape[0] == attributes.shape[0], "values are missing")
        _require(_are_ids(attributes, -1, layout.n_attributes), "an attribute is out of range")
        self.n_batch_sequences = starts.shape[0] - 1
        self._sort(starts)
        cdef types.Batch view = types.Batch(
            attributes.shape[0], &starts[0], &token_starts[0], _start(attributes),
            NULL, 0, NULL, NULL,
        )
        if values is not None:
            view.values = _start(values)
        self._build(view, values is not None and not _are_binary(values))
        if batch.vectors is not None:
            self._add_vectors(&view, batch)
        if layout.edge_places != NULL:
            self._add_edges(view)
        if labelling is not None:
            self._add_labelling(labelling, n_tokens)
        if weights is not None:
            _require(weights.shape[0] == self.n_batch_sequences, "one weight a sequence is due")
            self.weights = <float*>self.arena.take(self.n_sequences, sizeof(float))
            for s in range(self.n_sequences):
                self.weights[s] = weights[self.order[s]]
        return 0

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
        cdef LayoutView view = self.layout.layout_view()
        cdef int64_t n_tokens = batch.starts[self.n_batch_sequences]
        cdef int64_t max_rows = batch.n_entries + types.LOOK_AHEAD
        cdef Buffer pairs = self.arena.new_buffer(), pair_values = self.arena.new_buffer()
        _take_offsets(&self.plan, self.arena, self.n_sequences, n_tokens)
        self.plan.rows = <uint32_t*>self.arena.take(max_rows, sizeof(uint32_t))
        if has_values:
            self.plan.row_values = <float*>self.arena.take(max_rows, sizeof(float))
        with nogil:
            fill_plan(&self.plan, pairs, pair_values, batch, self.order, self.n_sequences, view)
        return 0

    cdef int _add_vectors(self, types.Batch* view, batch) except -1:
        cdef const int32_t[::1] columns = batch.columns
        cdef const float[:, ::1] vectors = batch.vectors
        cdef int64_t n_tokens = self.n_tokens(), n = columns.shape[0]
        _require(vectors.shape[0] == n_tokens and vectors.shape[1] == n > 0, "vectors are missing")
        self.columns = Plan(self.layout, batch.column_batch())
        _require(self.columns.n_sequences == 1 and self.columns.n_tokens() == n, "no such columns")
        _require(_are_ids(columns, -1, self.layout.n_attributes), "a column is out of range")
        view.n_columns, view.columns = n, &columns[0]
        view.vectors = &vectors[0, 0] if n_tokens else NULL
        self.plan.n_columns, self.plan.columns = n, &self.columns.plan
        self.plan.vectors = <float*>self.arena.take(n_tokens * n, sizeof(float))
        with nogil:
            copy_vectors(&self.plan, view[0], self.n_sequences)
        return 0

    cdef int _add_edges(self, types.Batch batch) except -1:
        cdef Buffer entries = self.arena.new_buffer()
        self.plan.slot_cells = self.layout.slot_cells
        self.plan.edge_starts = <int64_t*>self.arena.take(self.n_tokens() + 1, sizeof(int64_t))
        with nogil:
            plan_edges(&self.plan, entries, batch, self.n_sequences, self.layout.edge_places)
        if entries.size == 0:
            self.plan.edge_starts = NULL
        return 0

    cdef int _add_labelling(self, labelling, int64_t n_tokens) except -1:
        cdef const int32_t[::1] ids = labelling.ids, members = labelling.members
        cdef const int64_t[::1] set_starts = labelling.set_starts
        cdef int64_t n_sets = set_starts.shape[0] - 1, n_members = members.shape[0]
        cdef int n_labels = self.layout.n_labels
        _require(ids.shape[0] == n_tokens, "one label a token is due")
        _require(_are_offsets(set_starts, n_members), "the label sets are out of order")
        _require(
            _are_ids(ids, <int32_t>-n_sets, n_labels) and _are_ids(members, 0, n_labels),
            "a label is out of range",
        )
        self.labelling.ids = <int32_t*>self.arena.copy(_start(ids), n_tokens, sizeof(int32_t))
        self.n_sets = n_sets
        if n_sets:
            self.labelling.set_starts = <int64_t*>self.arena.copy(
                &set_starts[0], n_sets + 1, sizeof(int64_t)
            )
            self.labelling.members = <int32_t*>self.arena.copy(
                _start(members), n_members, sizeof(int32_t)
            )
        return 0

    @property
    def starts(self):
        """Token offsets of the sequences, in the plan's order."""
        return np.array(<int64_t[:self.n_sequences + 1]>self.plan.starts)

    @property
    def n_bytes(self):
        return self.arena.n_bytes()

    cdef void _find_pointers(self, void*** pointers) noexcept:
        cdef types.Plan* plan = &self.plan
        cdef void** found[PLAN_ARRAYS]
        found[:] = [
            <void**>&self.order, <void**>&self.weights, <void**>&plan.origins,
            <void**>&plan.starts, <void**>&plan.pair_starts, <void**>&plan.row_starts,
            <void**>&plan.rows, <void**>&plan.row_values, <void**>&plan.pairs,
            <void**>&plan.pair_values, <void**>&plan.vectors, <void**>&plan.edge_starts,
            <void**>&plan.edge_entries, <void**>&self.labelling.ids,
            <void**>&self.labelling.set_starts, <void**>&self.labelling.members,
        ]
        memcpy(pointers, found, sizeof(found))

    def parts(self):
        """Return the sizes and copies of the arrays, from which `from_parts` remakes the plan."""
        cdef void** pointers[PLAN_ARRAYS]
        cdef types.Plan* plan = &self.plan
        cdef int64_t n = self.n_sequences, n_tokens = self.n_tokens()
        cdef int64_t n_rows = plan.row_starts[n_tokens], n_pairs = plan.pair_starts[n]
        cdef int64_t n_edges = 0 if plan.edge_starts == NULL else plan.edge_starts[n_tokens]
        cdef int64_t n_members = self.labelling.set_starts[self.n_sets] if self.n_sets else 0
        sizes = [  # in bytes, and in the order of the pointers
            8 * n, 4 * n, 8 * n,
            8 * (n + 1), 8 * (n + 1), 8 * (n_tokens + 1),
            4 * (n_rows + types.LOOK_AHEAD), 4 * n_rows, 8 * (n_pairs + types.LOOK_AHEAD),
            4 * n_pairs, 4 * n_tokens * plan.n_columns, 8 * (n_tokens + 1),
            sizeof(EdgeEntry) * n_edges, 4 * n_tokens,
            8 * (self.n_sets + 1), 4 * n_members,
        ]
        self._find_pointers(pointers)
        arrays = [
            None if pointers[k][0] == NULL
            else np.frombuffer((<char*>pointers[k][0])[:sizes[k]], np.uint8)
            for k in range(PLAN_ARRAYS)
        ]
        columns = None if self.columns is None else self.columns.parts()
        return (n, self.n_batch_sequences, self.n_sets, plan.n_columns), columns, arrays

    @staticmethod
    def from_parts(Layout layout not None, parts):
        """Return a plan that points into the arrays of `parts`, without copying them.

        Nothing is checked, so the parts must come from a plan of this same layout.
        """
        cdef void** pointers[PLAN_ARRAYS]
        cdef const uint8_t[::1] array
        cdef Plan plan = Plan(layout, None)
        counts, columns, plan.borrowed = parts
        plan.n_sequences, plan.n_batch_sequences, plan.n_sets, plan.plan.n_columns = counts
        plan._find_pointers(pointers)
        for k in range(PLAN_ARRAYS):
            array = plan.borrowed[k]
            pointers[k][0] = NULL if array is None else <void*>_start(array)
        plan.plan.slot_cells = layout.slot_cells
        if columns is not None:
            plan.columns = Plan.from_parts(layout, columns)
            plan.plan.columns = &plan.columns.plan
        return plan

    @property
    def n_columns(self):
        return self.plan.n_columns

    cdef inline int64_t n_tokens(self) noexcept nogil:
        return self.plan.starts[self.n_sequences]

    cdef int64_t bundle_tokens(self, int64_t first) noexcept:
        """Return the most tokens in any bundle from sequence `first` on, which the first has."""
        return self.plan.starts[min(first + BUNDLE, self.n_sequences)] - self.plan.starts[first]

    cdef Task task(self, int64_t first, int64_t last) noexcept:
        return Task(&self.plan, first, last, self.labelling, self.weights)
