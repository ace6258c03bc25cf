"""The choice of which weights a model gets."""
