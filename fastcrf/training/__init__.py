"""Training, which turns labelled input into a model. `trainer.py` ties the parts together."""
