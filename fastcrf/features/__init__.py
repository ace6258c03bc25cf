"""Turns tokens into batches of attribute ids, so that the kernels never see a string."""
