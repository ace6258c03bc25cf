"""The steps from a batch of attributes to the scores in a lattice."""
