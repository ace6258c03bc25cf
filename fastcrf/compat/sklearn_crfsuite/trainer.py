"""The trainer that `CRF` uses unless it is given a `trainer_cls`."""

from ..pycrfsuite import Trainer as LinePerIterationTrainer

__all__ = ["LinePerIterationTrainer"]
