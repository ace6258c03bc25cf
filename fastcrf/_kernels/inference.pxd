"""Take a plan's sequences through scoring and the lattice a bundle at a time, within the cache."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .forward_backward cimport forward_backward, set_transitions
from .lattice cimport length_of, row_of, width_of
from .scoring cimport GATHER, exchange
from .simd cimport add_to, vec
from .types cimport BUNDLE, EVERY_TOKEN, FIRST_TOKEN, LAST_TOKEN, NO_PATH, OK, Lattice, Task
from .viterbi cimport viterbi


cdef inline void load_bundle(Lattice* lattice, const Task* task, int64_t first) noexcept nogil:
    """Fill the lattice with the node scores of the task's next sequences, from `first` on."""
    cdef int width = width_of(lattice), s, v
    cdef const vec* extra = row_of(lattice, task.chain, lattice.n_labels)
    cdef vec* nodes
    cdef int64_t t, length
    lattice.n_sequences = <int>min(<int64_t>BUNDLE, task.last - first)
    for s in range(lattice.n_sequences + 1):
        lattice.starts[s] = task.plan.starts[first + s] - task.plan.starts[first]
    for s in range(lattice.n_sequences):
        lattice.weights[s] = 1 if task.weights == NULL else task.weights[first + s]
        nodes = row_of(lattice, lattice.nodes, lattice.starts[s])
        length = length_of(lattice, s)
        for v in range(width):
            for t in range(length):
                nodes[t * width + v] = extra[<int>EVERY_TOKEN * width + v]
        add_to(nodes, extra + <int>FIRST_TOKEN * width, width)
        add_to(nodes + (length - 1) * width, extra + <int>LAST_TOKEN * width, width)
        exchange(task.plan[0], first + s, <float*>task.table, <float*>nodes, lattice.stride, GATHER)


cdef inline int sum_bundle(Lattice* lattice, const Task* task, int64_t first) noexcept nogil:
    """Load a bundle and run forward-backward on it."""
    load_bundle(lattice, task, first)
    cdef int status = forward_backward(lattice), s
    for s in range(lattice.n_sequences):
        if status == OK and lattice.log_z[s] == -INFINITY:
            status = NO_PATH
    return status


cdef inline double path_score(const Lattice* lattice, int s, const int32_t* path) noexcept nogil:
    cdef const float* nodes = lattice.nodes + lattice.starts[s] * lattice.stride
    cdef double total = nodes[path[0]]
    cdef int64_t t
    for t in range(1, length_of(lattice, s)):
        total += (
            <double>nodes[t * lattice.stride + path[t]]
            + lattice.transitions[path[t - 1] * lattice.stride + path[t]]
        )
    return total


cdef inline int decode(Lattice* lattice, const Task* task, int32_t* labels) noexcept nogil:
    """Write the best label of each token, by its place in the batch."""
    cdef int32_t* paths[BUNDLE]
    cdef int64_t first
    cdef int s, status
    lattice.transitions = task.chain
    first = task.first
    while first < task.last:
        load_bundle(lattice, task, first)
        for s in range(lattice.n_sequences):
            paths[s] = labels + task.plan.origins[first + s]
        status = viterbi(lattice, paths)
        if status != OK:
            return status
        first += BUNDLE
    return OK


cdef inline void _copy_marginals(const Lattice* lattice, int s, float* out) noexcept nogil:
    cdef const float* row = lattice.marginals + lattice.starts[s] * lattice.stride
    cdef int j
    for _ in range(length_of(lattice, s)):
        for j in range(lattice.n_labels):
            # What is left in a forbidden cell is the scaled pass's leak.
            out[j] = min(row[j], <float>1) if row[j] > <float>1e-20 else 0
        row += lattice.stride
        out += lattice.n_labels


cdef inline int infer(
    Lattice* lattice, const Task* task, double* log_likelihoods, float* marginals
) noexcept nogil:
    """Write log p(gold) by sequence of the plan, and marginals by token of the batch.

    Either may be NULL.
    """
    cdef int64_t first, origin
    cdef int s, status
    set_transitions(lattice, task.chain)
    first = task.first
    while first < task.last:
        status = sum_bundle(lattice, task, first)
        if status != OK:
            return status
        for s in range(lattice.n_sequences):
            origin = task.plan.origins[first + s]
            if log_likelihoods != NULL:
                log_likelihoods[first + s] = (
                    path_score(lattice, s, task.labels + origin) - lattice.log_z[s]
                )
            if marginals != NULL:
                _copy_marginals(lattice, s, marginals + origin * lattice.n_labels)
        first += BUNDLE
    return OK
