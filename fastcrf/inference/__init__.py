"""The questions that a trained model answers about new input."""
