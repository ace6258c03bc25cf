"""From a batch of attribute ids to a plan: the slots that score each token.

`places` is indexed by attribute, and places[-1] is empty. Entries whose value is zero are left out.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t

from .types cimport LOOK_AHEAD, Batch, Place, Plan


cdef struct PlanSize:
    int64_t n_rows
    int64_t n_pairs
    bint has_values


cdef inline bint measure_plan(
    Batch batch, const Place* places, int64_t n_attributes, PlanSize* size
) noexcept nogil:
    """Count what `fill_plan` will write. False if an attribute id is out of range."""
    cdef int64_t n_rows = 0, n_pairs = 0, entry
    cdef bint has_values = False
    cdef int32_t attribute, count
    cdef float value
    for entry in range(batch.token_starts[batch.starts[batch.n_sequences]]):
        attribute = batch.attributes[entry]
        if not -1 <= attribute < n_attributes:
            return False
        if batch.values != NULL:
            value = batch.values[entry]
            has_values |= (value != 0) & (value != 1)
            attribute |= -<int32_t>(value == 0)
        count = places[attribute].n_pairs
        n_rows += count < 0
        n_pairs += count + (count < 0)
    size[0] = PlanSize(n_rows, n_pairs, has_values)
    return True


cdef inline void fill_plan(
    Plan plan, Batch batch, const int64_t* order, int64_t n_sequences,
    const Place* places, const int32_t* slot_labels, int stride,
) noexcept nogil:
    """Plan the sequences in `order`. The arrays of entries need LOOK_AHEAD to spare."""
    cdef int64_t n_tokens = 0, n_rows = 0, n_pairs = 0, s, token, entry
    cdef int32_t attribute, k
    cdef uint32_t first_cell
    cdef float value = 1
    cdef Place place
    for s in range(n_sequences):
        plan.origins[s] = batch.starts[order[s]]
        plan.starts[s] = n_tokens
        plan.pair_starts[s] = n_pairs
        first_cell = 0
        for token in range(batch.starts[order[s]], batch.starts[order[s] + 1]):
            plan.row_starts[n_tokens] = n_rows
            for entry in range(batch.token_starts[token], batch.token_starts[token + 1]):
                attribute = batch.attributes[entry]
                if batch.values != NULL:
                    value = batch.values[entry]
                    attribute |= -<int32_t>(value == 0)
                place = places[attribute]
                # Written either way and kept only for a dense row, which spares a branch.
                plan.rows[n_rows] = place.slot
                if plan.row_values != NULL:
                    plan.row_values[n_rows] = value
                n_rows += place.n_pairs < 0
                for k in range(place.n_pairs):
                    plan.pairs[n_pairs].slot = place.slot + k
                    plan.pairs[n_pairs].cell = first_cell + slot_labels[place.slot + k]
                    if plan.pair_values != NULL:
                        plan.pair_values[n_pairs] = value
                    n_pairs += 1
            n_tokens += 1
            first_cell += stride
    plan.starts[n_sequences] = n_tokens
    plan.pair_starts[n_sequences] = n_pairs
    plan.row_starts[n_tokens] = n_rows
    for k in range(LOOK_AHEAD):
        plan.rows[n_rows + k] = plan.pairs[n_pairs + k].slot = 0
