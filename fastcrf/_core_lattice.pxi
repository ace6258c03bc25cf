@cython.final
cdef class ScoreLattice:
    """The lattice of one sequence over given scores, in which -inf forbids.

    `nodes` is (length, labels) and `transitions` (labels, labels). `edges`, if given, is
    (length - 1, labels, labels) and adds to the transitions at each position.
    """

    cdef Lattice lattice
    cdef types.Edges callbacks
    cdef _Arena arena
    cdef int64_t length
    cdef const float[:, ::1] transitions
    cdef const float[:, :, ::1] edges
    cdef float[:, :, ::1] edge_marginals

    def __cinit__(self, nodes, transitions, edges=None, bint log_space=False):
        cdef int n
        self.length, n = np.shape(nodes)
        _require(self.length > 0 and n > 0, "a lattice needs a token and a label")
        _require(np.shape(transitions) == (n, n), "transitions must be (labels, labels)")
        self.arena = _open_lattice(&self.lattice, n, self.length, log_space)
        self.lattice.n_sequences = 1
        self.lattice.starts[1] = self.length
        self.lattice.weights[0] = 1
        self._rows(self.lattice.nodes, self.length)[:] = self._padded(nodes)
        self.transitions = self._padded(transitions)
        self.lattice.transitions = &self.transitions[0, 0]
        if edges is not None:
            _require(np.shape(edges) == (self.length - 1, n, n), "one edge table a step is due")
            self.edges = self._padded(edges)
            self.callbacks = types.Edges(<void*>self, _add_edge_scores, _take_edge_marginals)
            self.lattice.edges = &self.callbacks

    cdef _rows(self, float* memory, int64_t n_rows):
        return np.asarray(<float[:n_rows, :self.lattice.stride]>memory)

    cdef _padded(self, scores):
        _require(np.all(np.less(scores, np.inf)), "scores must be finite or -inf")
        *rows, _ = np.shape(scores)
        padded = np.full((*rows, self.lattice.stride), -np.inf, np.float32)
        padded[..., :self.lattice.n_labels] = scores
        return padded

    def forward_backward(self):
        """log Z, the node marginals and the edge marginals.

        The last are by position if there are edge scores, and otherwise summed over positions.
        """
        cdef int n = self.lattice.n_labels, status
        _count_pairs_in(&self.lattice, self.arena)
        if self.lattice.edges != NULL:
            self.edge_marginals = np.zeros((self.length - 1, n, self.lattice.stride), np.float32)
        with _Flushed(), nogil:
            kernels.set_transitions(&self.lattice, self.lattice.transitions)
            status = kernels.forward_backward(&self.lattice)
        _raise_for(status, self.arena)
        if self.lattice.edges != NULL:
            pairs = np.asarray(self.edge_marginals)
        else:
            pairs = np.asarray(<double[:n, :self.lattice.stride]>self.lattice.pair_counts)
        nodes = self._rows(self.lattice.marginals, self.length)
        return self.lattice.log_z[0], nodes[:, :n].copy(), pairs[..., :n].copy()

    def viterbi(self):
        """The best path's label ids."""
        path = np.empty(self.length, np.int32)
        cdef int32_t[::1] view = path
        cdef int32_t* labels = &view[0]
        cdef int status
        with _Flushed(), nogil:
            status = kernels.viterbi(&self.lattice, &labels)
        _raise_for(status, self.arena)
        return path


cdef void _add_edge_scores(void* owner, int64_t token, float* scores) noexcept nogil:
    cdef const float* edge = &(<ScoreLattice>owner).edges[token - 1, 0, 0]
    cdef const Lattice* lattice = &(<ScoreLattice>owner).lattice
    cdef int i
    for i in range(lattice.n_labels * lattice.stride):
        scores[i] += edge[i]


cdef void _take_edge_marginals(void* owner, int64_t token, float* marginals) noexcept nogil:
    cdef const Lattice* lattice = &(<ScoreLattice>owner).lattice
    memcpy(
        &(<ScoreLattice>owner).edge_marginals[token - 1, 0, 0], marginals,
        sizeof(float) * lattice.n_labels * lattice.stride,
    )
