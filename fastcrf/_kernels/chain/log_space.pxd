"""The float64 walks of log_space.pyx, which are compiled once and shared by every build."""

from libc.stdint cimport int32_t

from ..types cimport Lattice

cdef int lattice_forward_backward(Lattice* lattice, int sequence) noexcept nogil
cdef int lattice_viterbi(Lattice* lattice, int sequence, int32_t* path) noexcept nogil
