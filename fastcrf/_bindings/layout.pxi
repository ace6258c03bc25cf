# This defines `Layout`, which maps a model's weights to the slots of a table.
# It takes `kernels`, `_Arena`, `zeros`, `_round_up`, `CACHE_LINE` and the argument checks from
# _core.pyx, and nothing from the other includes.

cdef inline int64_t _first_pair(
    const int32_t[::1] outcomes, int64_t start, int64_t end, int n_labels
) noexcept:
    """Return the index where an attribute's outcomes turn from labels to pairs of labels."""
    while start < end and 0 <= outcomes[start] < n_labels:
        start += 1
    return start


@cython.final
cdef class Layout:
    """A map from each weight of a model to the slot that holds it in a table.

    The weights are the transitions that exist, row by row, and then those of each attribute.

    Args:
        transitions: (labels, labels), true where a transition has a weight.
        starts: (attributes + 1,), each attribute's first index in `outcomes`.
        outcomes: What each attribute's weights score: first its labels, then its pairs of labels.
        dense: (attributes,), true for the attributes that get a whole row.
        tiers: (attributes,). Attributes of one tier lie together, so that the frequent ones share
            cache lines.
        is_local: Whether each step is normalised on its own, as in an MEMM.
        fixed: A (labels + 3, labels) chain of scores that are not weights, or None.
    """

    cdef readonly int n_labels
    cdef readonly int stride
    cdef readonly int64_t n_attributes
    cdef readonly int64_t n_weights
    cdef readonly int64_t n_slots
    cdef bint is_local
    cdef const float* fixed  # a padded chain, or NULL
    cdef _Arena arena
    cdef types.Tiles* tiles  # (2,), as in `Lattice`; or NULL
    cdef uint32_t* slots  # (n_weights,): each weight's slot
    cdef Place* places  # (n_attributes,), after an empty places[-1] for unknown attributes
    cdef int16_t* slot_labels  # by slot; set only for the packed slots of labels
    cdef int max_pairs  # the most packed slots of any attribute, and at least 1
    cdef EdgeEntry* edge_places  # indexed like `places`; NULL without edge attributes
    cdef int32_t* slot_cells  # (n_slots,); set only for the packed slots of edge attributes

    def __cinit__(
        self, const uint8_t[:, ::1] transitions not None, const int64_t[::1] starts not None,
        const int32_t[::1] outcomes not None, const uint8_t[::1] dense not None,
        const uint8_t[::1] tiers not None, bint is_local, fixed,
    ):
        cdef int64_t n_transitions = 0, n_edge_weights
        cdef int i, j
        _require(0 < transitions.shape[0] == transitions.shape[1], "transitions must be square")
        _require(transitions.shape[0] < 1 << types.LABEL_BITS, "too many labels")
        self.n_labels = <int>transitions.shape[0]
        self.stride = <int>_round_up(self.n_labels, kernels.lanes)
        self.n_attributes = dense.shape[0]
        _require(dense.shape[0] == tiers.shape[0] == starts.shape[0] - 1, "attributes are missing")
        _require(_are_offsets(starts, outcomes.shape[0]), "the attributes' starts are out of order")
        self.n_weights = np.count_nonzero(transitions) + outcomes.shape[0]
        self.arena = _Arena()
        self.is_local, self.fixed = is_local, self.padded_chain(fixed, self.arena)
        self.slots = <uint32_t*>self.arena.take(self.n_weights, sizeof(uint32_t))
        for i in range(self.n_labels):
            for j in range(self.n_labels):
                if transitions[i, j]:
                    self.slots[n_transitions] = i * self.stride + j
                    n_transitions += 1
        if self.n_labels >= types.MIN_TILED_LABELS and 8 * n_transitions < transitions.size:
            self._list_tiles(np.asarray(transitions))
        n_edge_weights = self._count_labels(starts, outcomes)
        self._place_states(self.slots + n_transitions, starts, outcomes, dense, tiers)
        if n_edge_weights:
            self._place_edges(self.slots + n_transitions, starts, outcomes)

    cdef int _list_tiles(self, transitions) except -1:
        """List the tiles that hold a transition, unless they are too many to save any time."""
        cdef int n = self.n_labels, width = self.stride // kernels.lanes, side
        cdef types.Tiles* tiles = <types.Tiles*>self.arena.take(2, sizeof(types.Tiles))
        cdef const int32_t[::1] listed
        for side, table in enumerate((transitions, transitions.T)):
            held = np.logical_or.reduceat(table, np.arange(0, n, kernels.lanes), axis=1).T
            if 3 * np.count_nonzero(held) > held.size:  # A tile costs more alone than in a row.
                return 0
            starts = [0], np.cumsum(held.sum(axis=1))
            listed = np.concatenate([*starts, np.nonzero(held)[1]]).astype(np.int32)
            tiles[side].starts = <int32_t*>self.arena.copy(&listed[0], len(listed), sizeof(int32_t))
            tiles[side].rows = tiles[side].starts + width + 1
        self.tiles = tiles
        return 0

    cdef int64_t _count_labels(
        self, const int64_t[::1] starts, const int32_t[::1] outcomes
    ) except -1:
        """Note in each place how many of its outcomes are labels; return how many are not."""
        cdef int64_t n_others = 0, a, k
        self.places = <Place*>self.arena.take_zeros(self.n_attributes + 1, sizeof(Place)) + 1
        for a in range(self.n_attributes):
            k = _first_pair(outcomes, starts[a], starts[a + 1], self.n_labels)
            _require(k - starts[a] <= self.n_labels, "an attribute has more weights than labels")
            self.places[a].n_pairs = <int16_t>(k - starts[a])
            n_others += starts[a + 1] - k
        return n_others

    cdef int _end_at(self, int64_t slot) except -1:
        self.n_slots = _round_up(slot, CACHE_LINE // sizeof(float))
        return _require(self.n_slots <= INT32_MAX, "a model holds at most 2,147,483,647 weights")

    cdef int _place_states(
        self, uint32_t* slots, const int64_t[::1] starts, const int32_t[::1] outcomes,
        const uint8_t[::1] dense, const uint8_t[::1] tiers,
    ) except -1:
        cdef int64_t next_slot[2 * 256]  # by group: the dense tiers, then the packed ones
        cdef int64_t a, k, size, slot
        cdef int group
        memset(next_slot, 0, sizeof(next_slot))
        for a in range(self.n_attributes):
            if dense[a]:
                next_slot[tiers[a]] += self.stride
            else:
                next_slot[256 + tiers[a]] += self.places[a].n_pairs
        slot = <int64_t>(self.n_labels + CHAIN_ROWS) * self.stride
        for group in range(2 * 256):
            next_slot[group], slot = slot, slot + next_slot[group]
        self._end_at(slot)
        self.slot_labels = <int16_t*>self.arena.take(self.n_slots, sizeof(int16_t))
        self.max_pairs = 1
        for a in range(self.n_attributes):
            group = tiers[a] if dense[a] else 256 + tiers[a]
            slot, size = next_slot[group], self.places[a].n_pairs
            next_slot[group] += self.stride if dense[a] else size
            self.places[a] = Place(<uint32_t>slot, -1 if dense[a] else <int16_t>size, 0)
            self.max_pairs = max(self.max_pairs, self.places[a].n_pairs)
            if size:
                self.places[a].first_label = <int16_t>outcomes[starts[a]]
            for k in range(size):
                if dense[a]:
                    slots[starts[a] + k] = <uint32_t>(slot + outcomes[starts[a] + k])
                else:
                    slots[starts[a] + k] = <uint32_t>(slot + k)
                    self.slot_labels[slot + k] = <int16_t>outcomes[starts[a] + k]
        return 0

    cdef int _place_edges(
        self, uint32_t* slots, const int64_t[::1] starts, const int32_t[::1] outcomes
    ) except -1:
        """Place the edge attributes. One that would fill a quarter of a step gets a whole step."""
        cdef int64_t step_size = self.n_labels * self.stride, slot = self.n_slots, a, k, size
        cdef int32_t previous, label
        self.edge_places = (
            <EdgeEntry*>self.arena.take_zeros(self.n_attributes + 1, sizeof(EdgeEntry)) + 1
        )
        for a in range(self.n_attributes):
            size = starts[a + 1] - _first_pair(outcomes, starts[a], starts[a + 1], self.n_labels)
            if 4 * size >= step_size:
                slot, size = _round_up(slot, kernels.lanes), -1
            self.edge_places[a] = EdgeEntry(<uint32_t>slot, <int32_t>size, 0)
            slot += step_size if size < 0 else size
        self._end_at(slot)
        self.slot_cells = <int32_t*>self.arena.take(self.n_slots, sizeof(int32_t))
        for a in range(self.n_attributes):
            slot = self.edge_places[a].slot
            for k in range(
                _first_pair(outcomes, starts[a], starts[a + 1], self.n_labels), starts[a + 1]
            ):
                previous = (outcomes[k] >> types.LABEL_BITS) - 1
                label = outcomes[k] & ((1 << types.LABEL_BITS) - 1)
                _require(
                    0 <= previous < self.n_labels and label < self.n_labels,
                    "a weight's label is out of range",
                )
                if self.edge_places[a].n_cells < 0:
                    slots[k] = <uint32_t>(slot + previous * self.stride + label)
                else:
                    slots[k] = <uint32_t>slot
                    self.slot_cells[slot] = previous * self.stride + label
                    slot += 1
        return 0

    cdef inline LayoutView layout_view(self) noexcept:
        return LayoutView(self.places, self.slot_labels, self.max_pairs, self.stride)

    def new_table(self):
        """Return a table in which every weight is zero."""
        table = zeros(1, self.n_slots)[0]
        self.chain(table)[self.n_labels + types.EVERY_TOKEN, self.n_labels:] = -np.inf
        return table

    def chain(self, table):
        """Return the table's chain as a (labels + 3, stride) view."""
        return table[:(self.n_labels + CHAIN_ROWS) * self.stride].reshape(-1, self.stride)

    cdef const float* padded_chain(self, scores, _Arena arena) except? NULL:
        """Copy (labels + 3, labels) scores to a chain with padded rows. None gives NULL."""
        cdef const float[:, ::1] rows = scores
        cdef int n = self.n_labels
        cdef int64_t i
        if scores is None:
            return NULL
        _require(rows.shape[0] == n + CHAIN_ROWS and rows.shape[1] == n, "a chain of other labels")
        cdef float* chain = <float*>arena.take_zeros(rows.shape[0] * self.stride, sizeof(float))
        for i in range(rows.shape[0]):
            memcpy(chain + i * self.stride, &rows[i, 0], n * sizeof(float))
        return chain

    cdef float* checked(self, const float[::1] table) except NULL:
        """Return a pointer to the table, after checking that it has this layout's size."""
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

    def read(self, table):
        """Return a copy of the weights in a table, (n_weights,)."""
        cdef const float* slots = self.checked(table)
        result = np.empty(self.n_weights, np.float32)
        cdef float[::1] weights = result
        cdef int64_t k
        for k in range(self.n_weights):
            weights[k] = slots[self.slots[k]]
        return result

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
