"""A small model-labelled corpus of named entities, for examples and first experiments.

`DEMO_DATA` is the folder that holds its files: train.conll, test.conll and export.jsonl.
"""

from pathlib import Path

DEMO_DATA = Path(__file__).parent
