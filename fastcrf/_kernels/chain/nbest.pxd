"""Find the n best paths, in order, from the rows that Viterbi leaves in `forward`.

A path is read from its end. Every other path is a *detour* from a better one: it shares the labels
after some t, takes another label at t, and then the best way back to the start. That costs

    arrival_t(the parent's label) - arrival_t(the other label)
    where arrival_t(i) = best_t(i) + edge_{t+1}(i, the label at t + 1)

Candidates wait in a heap, ordered by cost. A path that leaves the heap adds its cheapest detour at
each position before the one where it left its parent. It also adds its next *sibling*, the next
cheapest detour from that parent at that position. So each path enters the heap at most once, and
each costs length x labels to find.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..._base.buffer cimport Buffer
from ..types cimport Lattice
from .lattice cimport length_of, must_stop, scores_into


cdef struct Detour:
    double cost  # how far its score is below the best path's
    double parent_cost
    int64_t parent  # the rank of the path that it leaves
    int64_t t  # the position where it leaves that path
    int32_t label  # the label that it takes there


cdef inline int _push(Buffer heap, Detour detour) except -1 nogil:
    heap.extend(sizeof(Detour))
    cdef Detour* items = <Detour*>heap.data
    cdef int64_t at = heap.size // sizeof(Detour) - 1
    while at > 0 and detour.cost < items[(at - 1) // 2].cost:
        items[at] = items[(at - 1) // 2]
        at = (at - 1) // 2
    items[at] = detour
    return 0


cdef inline Detour _pop(Buffer heap) noexcept nogil:
    heap.size -= sizeof(Detour)
    cdef Detour* items = <Detour*>heap.data
    cdef int64_t n = heap.size // sizeof(Detour), at = 0, child = 1
    cdef Detour cheapest = items[0]
    while child < n:
        child += child + 1 < n and items[child + 1].cost < items[child].cost
        if items[child].cost >= items[n].cost:
            break
        items[at] = items[child]
        at, child = child, 2 * child + 1
    items[at] = items[n]
    return cheapest


cdef inline const float* _arrivals(
    Lattice* lattice, int s, int64_t t, const int32_t* path
) noexcept nogil:
    """Return arrival_t for the path's label at t + 1, valid until the next call."""
    cdef int stride = lattice.stride, i
    cdef const float* best = lattice.forward + (lattice.starts[s] + t) * stride
    if t + 1 == length_of(lattice, s):
        return best
    cdef const float* column = scores_into(lattice, t + 1) + path[t + 1]
    for i in range(lattice.n_labels):
        lattice.backward[i] = best[i] + column[i * stride]
    return lattice.backward


cdef inline int32_t _next_label(
    const float* arrivals, int n, int32_t after, int32_t skipped
) noexcept nogil:
    """Return the label that ranks next below `after`, or the top one if `after` is -1.

    The label `skipped` is passed over. The result is -1 if no legal label is left.
    """
    cdef float ceiling = INFINITY if after < 0 else arrivals[after], top = -INFINITY, score
    cdef int32_t winner = -1, i
    for i in range(n):
        score = arrivals[i]
        if score > top and i != skipped and (score < ceiling or score == ceiling and i > after):
            winner, top = i, score
    return winner


cdef inline int _offer(
    Buffer heap, const float* arrivals, int n, int32_t taken, Detour previous
) except -1 nogil:
    """Push the next sibling of `previous`, if any. Their parent has the label `taken` there."""
    cdef Detour detour = previous
    detour.label = _next_label(arrivals, n, previous.label, taken)
    if detour.label >= 0:
        detour.cost = detour.parent_cost + max(<double>arrivals[taken] - arrivals[detour.label], 0)
        _push(heap, detour)
    return 0


cdef inline int64_t rank_paths(
    Lattice* lattice, int s, const int32_t* best, int64_t limit, Buffer paths, Buffer heap
) except -1 nogil:
    """Append `best` and the next best to `paths`, `limit` at most, and return how many."""
    cdef int64_t length = length_of(lattice, s), size = sizeof(int32_t) * length
    cdef int64_t offset = paths.size, rank = 0, t
    cdef int n = lattice.n_labels
    cdef Detour taken = Detour(0, 0, 0, length, 0)
    cdef int32_t* path = <int32_t*>memcpy(paths.extend(size), best, size)
    cdef const float* arrivals
    heap.size = 0
    while True:
        for t in range(taken.t - 1, -1, -1):
            if must_stop(lattice, 1):
                return 0
            arrivals = _arrivals(lattice, s, t, path)
            if rank > 0:
                path[t] = max(_next_label(arrivals, n, -1, -1), 0)
            if rank + 1 < limit:
                _offer(heap, arrivals, n, path[t], Detour(0, taken.cost, rank, t, -1))
        rank += 1
        if rank == limit or heap.size == 0:
            return rank
        taken = _pop(heap)
        path = <int32_t*>paths.extend(size)
        memcpy(path, paths.data + offset + taken.parent * size, size)
        _offer(heap, _arrivals(lattice, s, taken.t, path), n, path[taken.t], taken)
        path[taken.t] = taken.label
