"""A CRF layer for PyTorch, on the kernels of `fastcrf.lattice`."""

from .layer import CRF

__all__ = ["CRF"]
