"""Walks over a lattice of scores, which know nothing of features or weights."""
