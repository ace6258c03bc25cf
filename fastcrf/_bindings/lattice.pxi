# These helpers allocate the `Lattice` and `Run` structs that the kernels work in, and run
# forward-backward on one bundle.
# They take `kernels`, `_Arena`, `_round_up` and `_should_stop` from _core.pyx, and `Layout` from
# layout.pxi.

cdef _Arena _open_lattice(Lattice* lattice, int n_labels, int64_t n_tokens, bint log_space):
    """Give a lattice room for `n_tokens`. It is valid while the returned arena lives."""
    cdef _Arena arena = _Arena.__new__(_Arena)
    cdef int64_t stride = _round_up(n_labels, kernels.lanes)
    cdef int64_t by_token = n_tokens * stride, by_label = n_labels * stride
    memset(lattice, 0, sizeof(Lattice))
    lattice.n_labels = n_labels
    lattice.stride = <int>stride
    lattice.log_space = log_space
    lattice.should_stop = _should_stop
    lattice.stop_context = <void*>arena
    lattice.nodes = <float*>arena.take(4 * by_token + 3 * by_label + n_tokens, sizeof(float))
    lattice.forward = lattice.nodes + by_token
    lattice.backward = lattice.forward + by_token
    lattice.marginals = lattice.backward + by_token
    lattice.step = lattice.marginals + by_token
    lattice.factors = lattice.step + by_label
    lattice.factors_transposed = lattice.factors + by_label
    lattice.scales = lattice.factors_transposed + by_label
    return arena


cdef int _count_pairs_in(Lattice* lattice, _Arena arena) except -1:
    """Give a lattice `pair_counts`, so that forward-backward sums its edge marginals."""
    cdef int64_t size = <int64_t>lattice.n_labels * lattice.stride
    lattice.pair_counts = <double*>arena.take_zeros(size, sizeof(double))
    return 0


cdef int _sum_bundle(Lattice* lattice) noexcept nogil:
    """Run `forward_backward`, and return NO_PATH if any sequence has no legal path."""
    cdef int status = kernels.forward_backward(lattice), s
    for s in range(lattice.n_sequences if status == types.OK else 0):
        if lattice.log_z[s] == -INFINITY:
            lattice.dead_end = s
            return types.NO_PATH
    return status


cdef _Arena _open_run(
    Run* run, Layout layout, const float[::1] table, decode_bias, int64_t n_tokens,
    int64_t n_columns, bint log_space,
):
    """Give a run room for bundles of `n_tokens`. It is valid while the returned arena lives."""
    memset(run, 0, sizeof(Run))
    cdef _Arena arena = _open_lattice(&run.lattice, layout.n_labels, n_tokens, log_space)
    cdef int64_t chain_size = <int64_t>(layout.n_labels + CHAIN_ROWS) * layout.stride
    run.table, run.is_local, run.fixed = layout.checked(table), layout.is_local, layout.fixed
    run.decode_bias = layout.padded_chain(decode_bias, arena)
    if run.fixed != NULL or run.decode_bias != NULL:
        run.chain_sums = <float*>arena.take(2 * chain_size, sizeof(float))
    else:
        run.lattice.tiles = layout.tiles
    if n_columns:
        run.column_weights = <float*>arena.take(n_columns * layout.stride, sizeof(float))
    return arena
