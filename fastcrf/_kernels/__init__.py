"""Numerical kernels: one source in the .pxd files, compiled once for each instruction set."""
