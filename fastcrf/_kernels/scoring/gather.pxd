"""Gather weights into node scores, or scatter the nodes' derivatives back to the weights.

    nodes_t(j) = sum over the attributes a of token t of value(t, a) * weight(a, j)

A dense attribute adds a whole row of the table. The rest are a flat list of (cell, slot) pairs,
so neither loop branches on an attribute. An edge's scores are the same sum, over pairs of labels.
"""

from libc.stdint cimport int32_t, int64_t

from ..._base.prefetch cimport prefetch
from ..simd cimport LANES, splat, vec
from ..types cimport LOOK_AHEAD, EdgeEntry, Pair, Plan

cdef enum Flow:
    GATHER  # cells += value * table
    SCATTER  # table += value * cells
    SCATTER_SQUARED  # table += value^2 * cells

cdef enum:
    MAX_WIDTH = 4  # At most this many SIMD vectors of a row are held in registers.


cdef inline float _value(const float* values, int64_t entry, Flow flow) noexcept nogil:
    if values == NULL:
        return 1
    return values[entry] * values[entry] if flow == SCATTER_SQUARED else values[entry]


cdef inline void _dense_strip(
    Plan plan, int64_t sequence, float* table, float* cells, int stride, Flow flow, int width
) noexcept nogil:
    """Do `exchange` for the dense attributes, over `width` SIMD vectors of each row."""
    cdef vec held[MAX_WIDTH]
    cdef vec value
    cdef vec* row
    cdef int64_t token, entry
    cdef int v
    for token in range(plan.starts[sequence], plan.starts[sequence + 1]):
        for v in range(width):
            held[v] = (<vec*>cells)[v]
        for entry in range(plan.row_starts[token], plan.row_starts[token + 1]):
            row = <vec*>(table + plan.rows[entry + LOOK_AHEAD])
            for v in range((width * LANES + 15) // 16):
                prefetch(<float*>row + 16 * v)
            row = <vec*>(table + plan.rows[entry])
            value = splat(_value(plan.row_values, entry, flow))
            for v in range(width):
                if flow == GATHER:
                    held[v] = value * row[v] + held[v]
                else:
                    row[v] = value * held[v] + row[v]
        if flow == GATHER:
            for v in range(width):
                (<vec*>cells)[v] = held[v]
        cells += stride


cdef inline void exchange(
    Plan plan, int64_t sequence, float* table, float* cells, int stride, Flow flow
) noexcept nogil:
    """Add the table to one sequence's cells, or its cells to the table."""
    cdef int column = 0
    cdef int64_t entry
    cdef Pair pair
    while stride - column >= MAX_WIDTH * LANES:
        _dense_strip(plan, sequence, table + column, cells + column, stride, flow, MAX_WIDTH)
        column += MAX_WIDTH * LANES
    if stride - column == 3 * LANES:
        _dense_strip(plan, sequence, table + column, cells + column, stride, flow, 3)
    elif stride - column == 2 * LANES:
        _dense_strip(plan, sequence, table + column, cells + column, stride, flow, 2)
    elif stride - column == LANES:
        _dense_strip(plan, sequence, table + column, cells + column, stride, flow, 1)
    for entry in range(plan.pair_starts[sequence], plan.pair_starts[sequence + 1]):
        prefetch(table + plan.pairs[entry + LOOK_AHEAD].slot)
        pair = plan.pairs[entry]
        if flow == GATHER:
            cells[pair.cell] += _value(plan.pair_values, entry, flow) * table[pair.slot]
        else:
            table[pair.slot] += _value(plan.pair_values, entry, flow) * cells[pair.cell]


cdef inline void exchange_edge(
    const Plan* plan, int64_t token, float* table, float* step, int step_size, Flow flow
) noexcept nogil:
    """Do `exchange` between the table and the step of the edge that ends at a token of the plan."""
    cdef const int32_t* cells
    cdef float* slots
    cdef float value
    cdef EdgeEntry entry
    cdef int64_t index
    cdef int k
    for index in range(plan.edge_starts[token], plan.edge_starts[token + 1]):
        entry = plan.edge_entries[index]
        slots, cells = table + entry.slot, plan.slot_cells + entry.slot
        value = _value(&entry.value, 0, flow)
        for k in range(step_size // LANES if entry.n_cells < 0 else 0):
            if flow == GATHER:
                (<vec*>step)[k] = splat(value) * (<vec*>slots)[k] + (<vec*>step)[k]
            else:
                (<vec*>slots)[k] = splat(value) * (<vec*>step)[k] + (<vec*>slots)[k]
        for k in range(entry.n_cells):
            if flow == GATHER:
                step[cells[k]] += value * slots[k]
            else:
                slots[k] += value * step[cells[k]]
