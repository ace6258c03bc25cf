"""From labelled input to a model."""
