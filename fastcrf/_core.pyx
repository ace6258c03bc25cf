"""The one door to the kernels: it picks a build, checks shapes and ranges, and releases the GIL.

This file holds what the bindings share, and ends by including them from _bindings/.
_kernels/types.pxd defines the terms: row, stride, table, slot, chain, step, bundle and plan.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY
from libc.stdint cimport (
    INT32_MAX, UINT32_MAX, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t,
)
from libc.string cimport memcpy, memset

import os
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from ._base.threads import raise_if_stopping

from ._base.attribute_block cimport AttributeBlock
from ._base.buffer cimport Buffer, push
from ._kernels cimport types
from ._kernels.chain cimport posterior
from ._kernels.chain.lattice cimport length_of, path_score
from ._kernels.chain.nbest cimport rank_paths
from ._kernels.hashing cimport scramble
from ._kernels.scoring.bundles cimport clamp
from ._kernels.scoring.planning cimport LayoutView, copy_vectors, fill_plan, plan_edges
from ._kernels.simd cimport cpu_has_avx2, cpu_has_avx512, flush_denormals, restore_denormals
from ._kernels.types cimport (
    BUNDLE, CHAIN_ROWS, MAX_MEMORY, EdgeEntry, Lattice, Place, Run, Task,
)

cdef enum:
    CACHE_LINE = 64  # in bytes

# These are the builds that are installed and that this CPU runs, narrowest first. A universal macOS
# binary has only the baseline, whatever the processor.
BUILDS = tuple([
    name
    for name, runs in [("baseline", True), ("avx2", cpu_has_avx2()), ("avx512", cpu_has_avx512())]
    if runs and find_spec(f"fastcrf._kernels.builds.{name}")
])
BUILD = os.environ.get("FASTCRF_KERNELS") or max(BUILDS, key=BUILDS.index)
if BUILD not in BUILDS:
    raise ImportError(f"FASTCRF_KERNELS is {BUILD!r}, but this CPU runs only {', '.join(BUILDS)}")

cdef types.Kernels* kernels = <types.Kernels*>PyCapsule_GetPointer(
    import_module(f"fastcrf._kernels.builds.{BUILD}").capsule, "fastcrf.kernels"
)
# Python code reads these copies of the kernels' constants, which simd.h and types.pxd define.
LANES = kernels.lanes
BUNDLE_SIZE = BUNDLE
LABEL_BITS = types.LABEL_BITS
SCORING_COST = types.SCORING_COST
MAX_MEMORIES = MAX_MEMORY
RULES = {
    "ftrl": types.FTRL, "perceptron": types.PERCEPTRON, "arow": types.AROW,
    "passive-aggressive": types.PASSIVE_AGGRESSIVE,
}


class NoPathError(ValueError):
    """Raised when every labelling of some sequence is forbidden.

    Constraints, `allowed` labels and scores of -inf all forbid labellings, and together they can
    leave none. This is a subclass of `ValueError`.

    Example:
        BIO's constraints do not let a sequence start with "I-LOC":

        >>> from fastcrf import CRF, NoPathError
        >>> X = [[{"word": "New"}, {"word": "York"}]]
        >>> crf = CRF(constraints="auto").fit(X, [["B-LOC", "I-LOC"]])
        >>> try:
        ...     crf.predict(X, allowed=[["I-LOC", None]])
        ... except NoPathError as error:
        ...     print(error)
        sequence 0 has no labelling that keeps to the constraints and its allowed labels
    """


cdef int _require(bint condition, str problem) except -1:
    if not condition:
        raise ValueError(problem)
    return 0


ctypedef fused item:
    uint8_t
    int32_t
    float
    double


@cython.boundscheck(False)
cdef inline const item* _start(const item[::1] view) noexcept nogil:
    """Return an array's address. Bounds checks are always off here, as the array may be empty."""
    return &view[0]


cdef bint _are_offsets(const int64_t[::1] offsets, int64_t total) noexcept:
    """Return whether the offsets go from 0 to `total` without ever falling."""
    cdef Py_ssize_t n = offsets.shape[0], i
    cdef bint rising = n > 0 and offsets[0] == 0 and offsets[n - 1] == total
    for i in range(1, n):
        rising &= offsets[i - 1] <= offsets[i]
    return rising


cdef bint _are_within(const int32_t* ids, int64_t n, int32_t lowest, int64_t count) noexcept:
    """Return whether lowest <= id < count for each of n ids."""
    cdef int32_t low = lowest, high = -1
    cdef int64_t i
    for i in range(n):
        low, high = min(low, ids[i]), max(high, ids[i])
    return low == lowest and high < count


cdef bint _are_ids(const int32_t[::1] ids, int32_t lowest, int64_t count) noexcept:
    return _are_within(_start(ids), ids.shape[0], lowest, count)


cdef bint _are_binary(const float[::1] values) noexcept:
    cdef bint binary = True
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        binary &= (values[i] == 0) | (values[i] == 1)
    return binary


cdef int64_t _round_up(int64_t n, int64_t multiple) noexcept nogil:
    return (n + multiple - 1) // multiple * multiple


def zeros(int64_t n_vectors, int64_t size):
    """Return `n_vectors` rows of float32 zeros, each aligned and padded to whole cache lines.

    The rows share one allocation, which is more likely to get huge pages than several.
    """
    cdef int64_t per_line = CACHE_LINE // sizeof(float), padded = _round_up(size, per_line)
    memory = np.zeros(n_vectors * padded + per_line, np.float32)
    cdef const float[::1] view = memory
    cdef int64_t skip = (-<uintptr_t>&view[0] % <uintptr_t>CACHE_LINE) // sizeof(float)
    return memory[skip:skip + n_vectors * padded].reshape(n_vectors, padded)


@cython.final
cdef class _Flushed:
    """While entered, this thread treats denormal floats as zero; they are slow on x86."""

    cdef unsigned mode

    def __enter__(self):
        self.mode = flush_denormals()

    def __exit__(self, _kind, _error, _traceback):
        restore_denormals(self.mode)


@cython.final
cdef class _Arena:
    """The owner of some arrays that are aligned to cache lines and are freed together with it."""

    cdef list buffers
    cdef object interruption  # the exception that stopped the kernel that was using the arrays

    def __cinit__(self):
        self.buffers = []

    cdef Buffer new_buffer(self):
        cdef Buffer buffer = Buffer.__new__(Buffer)
        self.buffers.append(buffer)
        return buffer

    cdef void* take(self, int64_t count, int64_t item_size) except NULL:
        cdef char* memory = <char*>self.new_buffer().extend(count * item_size + CACHE_LINE)
        return memory + -<uintptr_t>memory % <uintptr_t>CACHE_LINE

    cdef int64_t n_bytes(self):
        cdef Buffer buffer
        return sum([buffer.capacity for buffer in self.buffers])

    cdef void* take_zeros(self, int64_t count, int64_t item_size) except NULL:
        return memset(self.take(count, item_size), 0, count * item_size)

    cdef void* copy(self, const void* items, int64_t count, int64_t item_size) except NULL:
        return memcpy(self.take(count, item_size), items, count * item_size)


cdef bint _should_stop(void* arena) noexcept with gil:
    """Tell a kernel whether to stop, as after Ctrl-C, and keep the exception for `_raise_for`."""
    try:
        PyErr_CheckSignals()
        raise_if_stopping()
    except BaseException as error:
        (<_Arena>arena).interruption = error
        return True
    return False


cdef int _raise_for(int status, _Arena arena) except -1:
    if status == types.STOPPED:
        error, arena.interruption = arena.interruption, None
        raise error
    if status == types.NO_MEMORY:
        raise MemoryError()
    if status == types.NO_PATH:
        raise NoPathError("the constraints leave a sequence no legal labelling")
    return 0


include "_bindings/layout.pxi"
include "_bindings/lattice.pxi"
include "_bindings/plan.pxi"
include "_bindings/posterior.pxi"
include "_bindings/names.pxi"
include "_bindings/decoder.pxi"
include "_bindings/training.pxi"
include "_bindings/scores.pxi"
include "_bindings/lbfgs.pxi"
