"""Turn a batch of attribute ids into a plan, which lists the slots that score each token.

A dense attribute becomes the first slot of its row. A sparse one becomes a (cell, slot) pair for
each of its weights, where cell = position * stride + label. gather.pxd does the sums. Unknown
attributes, and entries whose value is zero, are left out.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from ..._base.buffer cimport Buffer
from ..._base.prefetch cimport prefetch
from ..types cimport LOOK_AHEAD, Batch, EdgeEntry, Pair, Place, Plan


cdef struct LayoutView:
    # The part of a `Layout` (_bindings/layout.pxi) that planning reads.
    const Place* places  # (attributes,), after an empty places[-1] for unknown attributes
    const int16_t* slot_labels  # (slots,): the label of each packed slot
    int max_pairs  # the most packed slots of any attribute, and at least 1
    int stride


cdef inline int _make_room(Plan* plan, Buffer pairs, Buffer values, int64_t count) except -1 nogil:
    pairs.size = values.size = 0
    plan.pairs = <Pair*>pairs.extend(sizeof(Pair) * (count + LOOK_AHEAD))
    if plan.row_values != NULL:
        plan.pair_values = <float*>values.extend(sizeof(float) * count)
    return 0


cdef inline int fill_plan(
    Plan* result, Buffer pairs, Buffer pair_values,
    Batch batch, const int64_t* order, int64_t n_sequences, LayoutView layout,
) except -1 nogil:
    """Plan the sequences in `order`.

    The pairs and their values grow in the two buffers. The caller allocates the plan's offsets, its
    `rows` and, if there are values, its `row_values`.
    """
    cdef int64_t n_tokens = 0, n_rows = 0, n_pairs = 0, room = batch.n_entries
    cdef int64_t s, token, entry, end
    cdef int32_t attribute, k
    cdef uint32_t first_cell
    cdef float value = 1
    cdef Place place
    _make_room(result, pairs, pair_values, room)
    cdef Plan plan = result[0]
    for s in range(n_sequences):
        plan.origins[s] = batch.starts[order[s]]
        plan.starts[s] = n_tokens
        plan.pair_starts[s] = n_pairs
        first_cell = 0
        for token in range(batch.starts[order[s]], batch.starts[order[s] + 1]):
            plan.row_starts[n_tokens] = n_rows
            end = batch.token_starts[token + 1]
            if n_pairs + (end - batch.token_starts[token]) * layout.max_pairs > room:
                room = 2 * n_pairs + (end - batch.token_starts[token]) * layout.max_pairs
                _make_room(result, pairs, pair_values, room)
                plan = result[0]
            for entry in range(batch.token_starts[token], end):
                attribute = batch.attributes[min(entry + LOOK_AHEAD, batch.n_entries - 1)]
                prefetch(layout.places + attribute)
                attribute = batch.attributes[entry]
                if batch.values != NULL:
                    value = batch.values[entry]
                    attribute |= -<int32_t>(value == 0)  # A value of zero makes the id -1.
                place = layout.places[attribute]
                # The row and the first pair are written either way, which spares two branches.
                plan.rows[n_rows] = plan.pairs[n_pairs].slot = place.slot
                plan.pairs[n_pairs].cell = first_cell + place.first_label
                for k in range(1, place.n_pairs):
                    plan.pairs[n_pairs + k].slot = place.slot + k
                    plan.pairs[n_pairs + k].cell = first_cell + layout.slot_labels[place.slot + k]
                if plan.row_values != NULL:
                    plan.row_values[n_rows] = value
                    for k in range(place.n_pairs):
                        plan.pair_values[n_pairs + k] = value
                n_rows += place.n_pairs < 0
                n_pairs += place.n_pairs + (place.n_pairs < 0)
            n_tokens += 1
            first_cell += layout.stride
    plan.starts[n_sequences] = n_tokens
    plan.pair_starts[n_sequences] = n_pairs
    plan.row_starts[n_tokens] = n_rows
    for k in range(LOOK_AHEAD):
        plan.rows[n_rows + k] = plan.pairs[n_pairs + k].slot = 0
    return 0


cdef inline void copy_vectors(Plan* plan, Batch batch, int64_t n_sequences) noexcept nogil:
    """Put the feature vectors in the plan's order, so that a bundle's form one matrix."""
    cdef int64_t n = batch.n_columns, s
    for s in range(n_sequences):
        memcpy(
            plan.vectors + plan.starts[s] * n, batch.vectors + plan.origins[s] * n,
            sizeof(float) * (plan.starts[s + 1] - plan.starts[s]) * n,
        )


cdef inline int _add_edge_entry(Buffer entries, EdgeEntry entry, float value) except -1 nogil:
    if entry.n_cells != 0 and value != 0:
        entry.value = value
        (<EdgeEntry*>entries.extend(sizeof(EdgeEntry)))[0] = entry
    return 0


cdef inline int plan_edges(
    Plan* plan, Buffer entries, Batch batch, int64_t n_sequences, const EdgeEntry* by_attribute
) except -1 nogil:
    """List each token's edge attributes. No edge ends at a sequence's first token."""
    cdef int64_t s, t, token, k
    for s in range(n_sequences):
        for t in range(plan.starts[s + 1] - plan.starts[s]):
            plan.edge_starts[plan.starts[s] + t] = entries.size // sizeof(EdgeEntry)
            if t == 0:
                continue
            token = plan.origins[s] + t
            for k in range(batch.token_starts[token], batch.token_starts[token + 1]):
                _add_edge_entry(
                    entries, by_attribute[batch.attributes[k]],
                    1 if batch.values == NULL else batch.values[k],
                )
            for k in range(batch.n_columns):
                _add_edge_entry(
                    entries, by_attribute[batch.columns[k]],
                    batch.vectors[token * batch.n_columns + k],
                )
    plan.edge_starts[plan.starts[n_sequences]] = entries.size // sizeof(EdgeEntry)
    plan.edge_entries = <EdgeEntry*>entries.data
    return 0
