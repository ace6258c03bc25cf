# The body of every build: a table of the kernels, for `_core` to call through.

from cpython.pycapsule cimport PyCapsule_New

from ..scoring cimport bundles
from ..learning cimport gradient
from ..learning cimport online
from ..learning cimport lbfgs as search
from ..chain.forward_backward cimport forward_backward, set_transitions
from ..simd cimport LANES
from ..types cimport Kernels
from ..chain.viterbi cimport viterbi

cdef Kernels table = Kernels(
    lanes=LANES,
    forward_backward=forward_backward,
    set_transitions=set_transitions,
    viterbi=viterbi,
    begin_task=bundles.begin_task,
    load_next_bundle=bundles.load_next_bundle,
    differentiate=gradient.differentiate,
    learn=online.learn,
    absorb=search.absorb,
    bend=search.bend,
    aim=search.aim,
    advance=search.advance,
)
capsule = PyCapsule_New(&table, "fastcrf.kernels", NULL)
