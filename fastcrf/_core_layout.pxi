@cython.final
cdef class Layout:
    """Which slot of a table holds each weight.

    The weights are the `transitions` that exist, row by row, and then each attribute's: one for
    each of `labels[starts[a]:starts[a + 1]]`. `dense` marks the attributes that get a row.
    Attributes of one `tier` lie together, so that the frequent ones share cache lines.
    """

    cdef readonly int n_labels
    cdef readonly int stride
    cdef readonly int64_t n_attributes
    cdef readonly int64_t n_weights
    cdef readonly int64_t n_slots
    cdef _Arena arena
    cdef uint32_t* slots  # by weight
    cdef Place* places  # by attribute, from -1
    cdef int16_t* slot_labels  # by slot; set for the sparse ones
    cdef int max_pairs

    def __cinit__(
        self, const uint8_t[:, ::1] transitions not None, const int64_t[::1] starts not None,
        const int32_t[::1] labels not None, const uint8_t[::1] dense not None,
        const uint8_t[::1] tiers not None,
    ):
        cdef int64_t next_slot[2 * 256]  # by group: the dense tiers, then the packed ones
        cdef int64_t weight = 0, a, k, size, slot
        cdef int i, j, group
        _require(0 < transitions.shape[0] == transitions.shape[1], "transitions must be square")
        _require(transitions.shape[0] <= INT16_MAX, "too many labels")
        self.n_labels = <int>transitions.shape[0]
        self.stride = <int>_round_up(self.n_labels, kernels.lanes)
        self.n_attributes = dense.shape[0]
        _require(dense.shape[0] == tiers.shape[0] == starts.shape[0] - 1, "attributes are missing")
        _require(_are_offsets(starts, labels.shape[0]), "the attributes' starts are out of order")
        _require(_are_within(labels, 0, self.n_labels), "a weight's label is out of range")
        memset(next_slot, 0, sizeof(next_slot))
        for a in range(self.n_attributes):
            if dense[a]:
                next_slot[tiers[a]] += self.stride
            else:
                next_slot[256 + tiers[a]] += starts[a + 1] - starts[a]
        slot = <int64_t>(self.n_labels + CHAIN_ROWS) * self.stride
        for group in range(2 * 256):
            next_slot[group], slot = slot, slot + next_slot[group]
        self.n_slots = _round_up(slot, CACHE_LINE // sizeof(float))
        _require(self.n_slots <= INT32_MAX, "a model holds at most 2,147,483,647 weights")
        self.n_weights = np.count_nonzero(transitions) + labels.shape[0]

        self.arena = _Arena()
        self.slots = <uint32_t*>self.arena.take(self.n_weights, sizeof(uint32_t))
        self.slot_labels = <int16_t*>self.arena.take(self.n_slots, sizeof(int16_t))
        self.places = <Place*>self.arena.take(self.n_attributes + 1, sizeof(Place))
        self.places[0] = Place(0, 0, 0)
        self.places += 1
        self.max_pairs = 1
        for i in range(self.n_labels):
            for j in range(self.n_labels):
                if transitions[i, j]:
                    self.slots[weight] = i * self.stride + j
                    weight += 1
        for a in range(self.n_attributes):
            group = tiers[a] if dense[a] else 256 + tiers[a]
            slot, size = next_slot[group], starts[a + 1] - starts[a]
            next_slot[group] += self.stride if dense[a] else size
            _require(size <= self.n_labels, "an attribute has more weights than there are labels")
            self.places[a] = Place(<uint32_t>slot, -1 if dense[a] else <int16_t>size, 0)
            self.max_pairs = max(self.max_pairs, self.places[a].n_pairs)
            if size:
                self.places[a].first_label = <int16_t>labels[starts[a]]
            for k in range(size):
                if dense[a]:
                    self.slots[weight + k] = <uint32_t>(slot + labels[starts[a] + k])
                else:
                    self.slots[weight + k] = <uint32_t>(slot + k)
                    self.slot_labels[slot + k] = <int16_t>labels[starts[a] + k]
            weight += size

    def new_table(self):
        """A table in which every weight is zero."""
        table = zeros(1, self.n_slots)[0]
        self.chain(table)[self.n_labels + types.EVERY_TOKEN, self.n_labels:] = -np.inf
        return table

    def chain(self, table):
        """The table's chain, as a view with a row for each transition source and each ChainRow."""
        return table[:(self.n_labels + CHAIN_ROWS) * self.stride].reshape(-1, self.stride)

    def constrained_chain(self, table, penalties):
        """A copy of the chain plus a penalty for each pair of labels; the last is the boundary."""
        cdef int n = self.n_labels
        chain = zeros(1, (n + CHAIN_ROWS) * self.stride)[0]
        rows = self.chain(chain)
        rows[:] = self.chain(table)
        rows[:n, :n] += penalties[:n, :n]
        rows[n + types.FIRST_TOKEN, :n] += penalties[n, :n]
        rows[n + types.LAST_TOKEN, :n] += penalties[:n, n]
        return chain

    cdef float* checked(self, const float[::1] table) except NULL:
        _require(table is not None and table.shape[0] == self.n_slots, "a table of another layout")
        return <float*>&table[0]

    def fill(
        self, float[::1] table, const float[::1] weights not None, int64_t first, int64_t last
    ):
        """Copy weights first..last into their slots."""
        cdef float* slots = self.checked(table)
        cdef int64_t k
        _require(0 <= first <= last <= min(self.n_weights, weights.shape[0]), "no such weights")
        with nogil:
            for k in range(first, last):
                slots[self.slots[k]] = weights[k]

    def drain(
        self, float[:, ::1] tables not None, float[::1] sums not None, int64_t first, int64_t last
    ):
        """Add weights first..last of every table to `sums`, and zero their slots."""
        cdef Py_ssize_t i
        cdef int64_t k
        cdef float* slots
        _require(tables.shape[1] == self.n_slots, "tables of another layout")
        _require(0 <= first <= last <= min(self.n_weights, sums.shape[0]), "no such weights")
        with nogil:
            for i in range(tables.shape[0]):
                slots = &tables[i, 0]
                for k in range(first, last):
                    sums[k] += slots[self.slots[k]]
                    slots[self.slots[k]] = 0
