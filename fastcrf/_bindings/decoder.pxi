# This defines `Decoder`, the fast path for tagging one short sequence.
# It takes `kernels`, `_Arena` and the argument checks from _core.pyx, `Layout` from layout.pxi,
# `_open_run` from lattice.pxi and `_take_offsets` from plan.pxi.

# A sequence is short if it is within both of these limits.
cdef enum:
    SHORT_TOKENS = 512
    SHORT_WORK = 1 << 24  # This is about a millisecond, so the lattice never polls for Ctrl-C.


@cython.final
cdef class Decoder:
    """A tagger for one short sequence at a time, which reuses its scratch and makes no arrays.

    For such a sequence, setting those up would cost more than decoding it. The decoder keeps the
    GIL and runs no Python while it uses its scratch, so threads can share it.
    """

    cdef Layout layout
    cdef object table  # The run points into this, so it must be kept alive.
    cdef tuple names
    cdef int64_t max_tokens
    cdef _Arena arena
    cdef Run run
    cdef types.Plan plan
    cdef Buffer rows, pairs, pair_values

    def __cinit__(self, Layout layout not None, table, decode_bias, tuple names not None):
        cdef int64_t token_work = <int64_t>layout.stride * (layout.stride + types.SCORING_COST)
        _require(len(names) == layout.n_labels, "one name a label is due")
        self.layout, self.table, self.names = layout, table, names
        token_work *= 16 if layout.is_local else 1
        self.max_tokens = min(<int64_t>SHORT_TOKENS, SHORT_WORK // token_work)
        if self.max_tokens == 0 or layout.edge_places != NULL:
            self.max_tokens = 0
            return
        self.arena = _open_run(&self.run, layout, table, decode_bias, self.max_tokens, 0, False)
        self.run.task.plan, self.run.task.last = &self.plan, 1
        _take_offsets(&self.plan, self.arena, 1, self.max_tokens)
        self.rows, self.pairs, self.pair_values = Buffer(), Buffer(), Buffer()

    def decode(self, AttributeBlock block not None):
        """Return the best labels of the block's one sequence, or None if it needs a `Posterior`.

        It needs one if it is empty or too long, if it has no legal path, or if the model has edge
        attributes.
        """
        cdef int32_t labels[SHORT_TOKENS]
        cdef int32_t* path = labels
        cdef int64_t t
        if not 0 < block.n_tokens <= self.max_tokens:
            return None
        self._plan(block)
        self.run.lattice.work = 0
        kernels.begin_task(&self.run)
        kernels.load_next_bundle(&self.run)
        if kernels.viterbi(&self.run.lattice, &path) != types.OK:
            return None
        cdef list result = [None] * block.n_tokens
        for t in range(block.n_tokens):
            result[t] = self.names[labels[t]]
        return result

    cdef int _plan(self, AttributeBlock block) except -1:
        cdef int64_t n = block.n_entries, max_rows = n + types.LOOK_AHEAD, only = 0
        cdef types.Batch batch = types.Batch(
            n, <int64_t*>block.starts.data, <int64_t*>block.token_starts.data,
            <int32_t*>block.ids.data, NULL, 0, NULL, NULL,
        )
        _require(block.starts.size == 2 * sizeof(int64_t), "one sequence is due")
        _require(block.names.count == 0, "the attributes have no ids")
        _require(
            _are_within(batch.attributes, n, -1, self.layout.n_attributes),
            "an attribute is out of range",
        )
        self.rows.size = 0
        self.plan.rows = <uint32_t*>self.rows.extend((sizeof(uint32_t) + sizeof(float)) * max_rows)
        self.plan.row_values = self.plan.pair_values = NULL
        if block.has_values:
            batch.values = <float*>block.values.data
            self.plan.row_values = <float*>(self.plan.rows + max_rows)
        return fill_plan(
            &self.plan, self.pairs, self.pair_values, batch, &only, 1, self.layout.layout_view()
        )
