"""A trained model in memory: its weights, its parameters and the record of its training."""
