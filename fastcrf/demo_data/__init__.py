"""A small model-labelled corpus of named entities: train.conll, test.conll and export.jsonl."""

from pathlib import Path

DEMO_DATA = Path(__file__).parent
