"""A small model-labelled corpus of named entities: train.conll and test.conll."""

from pathlib import Path

DEMO_DATA = Path(__file__).parent
