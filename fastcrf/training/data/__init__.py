"""The training data as arrays of ids, in memory or on disk."""
