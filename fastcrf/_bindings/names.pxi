# These functions put label names on results, faster than a loop in Python would.
# They take the argument checks from _core.pyx, and nothing from the other includes.

def name_labels(
    const int32_t[::1] ids not None, const int64_t[::1] starts not None, tuple names not None
):
    """Return a list of label names for each sequence of ids."""
    _require(_are_offsets(starts, ids.shape[0]), "sequence starts are out of order")
    _require(_are_ids(ids, 0, len(names)), "a label is out of range")
    cdef Py_ssize_t s, t
    return [
        [names[ids[t]] for t in range(starts[s], starts[s + 1])] for s in range(starts.shape[0] - 1)
    ]


def name_columns(const float[:, ::1] rows not None, tuple names not None):
    """Return a dict for each row, from each column's name to its value."""
    _require(rows.shape[1] == len(names), "one name a column is due")
    cdef dict blank = dict.fromkeys(names), row
    cdef list result = []
    cdef Py_ssize_t t, j
    for t in range(rows.shape[0]):
        row = blank.copy()  # which spares it growing
        for j in range(rows.shape[1]):
            row[names[j]] = rows[t, j]
        result.append(row)
    return result
