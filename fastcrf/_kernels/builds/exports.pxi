# This is the body of every build. It compiles the inline kernels with that build's flags, and
# exports pointers to them in a capsule, through which _core.pyx calls them. It takes nothing from
# the file that includes it.

from cpython.pycapsule cimport PyCapsule_New

from ..chain.forward_backward cimport forward_backward, set_transitions
from ..chain.viterbi cimport viterbi
from ..learning cimport gradient, lbfgs, online
from ..scoring cimport bundles
from ..simd cimport LANES
from ..types cimport Kernels

cdef Kernels table = Kernels(
    lanes=LANES,
    forward_backward=forward_backward,
    set_transitions=set_transitions,
    viterbi=viterbi,
    begin_task=bundles.begin_task,
    load_next_bundle=bundles.load_next_bundle,
    differentiate=gradient.differentiate,
    learn=online.learn,
    update_history=lbfgs.update_history,
    first_loop=lbfgs.first_loop,
    second_loop=lbfgs.second_loop,
    trial_step=lbfgs.trial_step,
)
capsule = PyCapsule_New(&table, "fastcrf.kernels", NULL)
