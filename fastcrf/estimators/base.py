"""What every model can do once it is trained, in the manner of scikit-learn."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._base.arrays import Doubles, Floats, check_count
from .._base.files import replacing
from ..analysis import explanations, pictures
from ..analysis.explanations import Feature
from ..corpora.tokenization import Tokenization, Tokenizer, from_json, to_pickle
from ..features.blocks import LabelSequences, Sequences
from ..formats import native
from ..formats.table import FORMATS
from ..inference.predictor import Path, Predictor, Span
from ..inference.text import Split, TaggedText, find_entities, find_words
from ..labels.constraints import as_listed
from ..labels.evaluation import Report, evaluate_pairs, weighted_accuracy
from ..labels.ids import Label, PartialLabel
from ..model.model import Model
from ..model.parameters import DECLARED, PredictionParameters, ResourceParameters, Settings, check
from ..model.trained import TrainedModel
from .scikit import Predictions, ScikitEstimator

if TYPE_CHECKING:
    from typing_extensions import Self

PICKLE_VERSION = 1
NOTEBOOK_LABELS = 50  # whose features a notebook shows


class NotFittedError(ValueError, AttributeError):
    """The estimator has no model yet."""


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(ResourceParameters, PredictionParameters, ScikitEstimator):
    """The base of CRF, MEMM and HMM.

    In `allowed`, a token has a label, a set of labels for one of them, or None for any.
    """

    KIND: ClassVar[str]

    def __post_init__(self) -> None:
        self._fit: TrainedModel | None = None
        self._latest: tuple[object, Predictor] | None = None  # and what it was made from

    @classmethod
    def from_trained(cls, trained: TrainedModel) -> Self:
        params = {name: getattr(trained.settings, name) for name in cls.parameter_names()}
        return cls(**params)._use(trained)

    def predict(self, X: Sequences, *, allowed: LabelSequences | None = None) -> list[list[Label]]:
        """The most probable labels of each sequence."""
        return Predictions(self.predictor_.decode(X, allowed))

    def predict_stream(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> Iterator[list[Label]]:
        """`predict`, reading only a little ahead of what it has yielded."""
        return self.predictor_.decode(X, allowed)

    def predict_single(
        self, tokens: Iterable[Any], *, allowed: Iterable[PartialLabel] | None = None
    ) -> list[Label]:
        """The most probable labels of one sequence."""
        if allowed is not None:
            return self.predict([tokens], allowed=[allowed])[0]
        predictor = self.predictor_
        return predictor.decode_one(predictor.model.inputs.encode_one(tokens))

    def predict_proba(self, X: Sequences, *, allowed: LabelSequences | None = None) -> list[Floats]:
        """For each sequence, a (length, labels) array of marginals, in the order of `classes_`."""
        return list(self.predictor_.marginals(X, allowed))

    def predict_pair_proba(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> list[Floats]:
        """For each sequence, an array whose [t, i, j] is p(label i at t and label j at t + 1)."""
        return list(self.predictor_.pair_marginals(X, allowed))

    def predict_nbest(
        self, X: Sequences, n: int, *, allowed: LabelSequences | None = None
    ) -> list[list[Path]]:
        """For each sequence, its n likeliest (labels, probability), or all if there are fewer."""
        return list(self.predictor_.best_paths(X, n, allowed))

    def predict_spans(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> list[list[Span]]:
        """For each sequence, the (start, end, type, probability) of the chunks in `predict`."""
        return list(self.predictor_.spans(X, allowed))

    def sample(
        self,
        X: Sequences,
        n: int = 1,
        *,
        allowed: LabelSequences | None = None,
        random_state: int | None = None,
    ) -> list[list[list[Label]]]:
        """For each sequence, n labellings drawn by their probability. A seed repeats the draw."""
        check(random_state=random_state)
        return list(self.predictor_.samples(X, n, random_state, allowed))

    def tag_text(self, text: str, *, split: Split = "auto") -> TaggedText:
        """The entities of a raw text, by their characters' offsets in the whole of it.

        By default an entity ends at a blank line, unless one in the training data did not. `split`
        may also be "paragraphs", "lines", or a function that returns the pieces to tag or their
        (start, end). None tags the text as one sequence, with no such limit.
        """
        return next(self.tag_texts([text], split=split))

    def tag_texts(self, texts: Iterable[str], *, split: Split = "auto") -> Iterator[TaggedText]:
        """`tag_text` for each, on all threads, reading only a little ahead."""
        tokenization = self._fitted().tokenization or Tokenization("words", "tokens")
        tokenization = tokenization._replace(tokenizer=self.tokenizer_)
        return find_entities(self.predictor_, texts, tokenization, split)

    def segment(self, text: str) -> list[str]:
        """The words of a text, by a model that was trained on `read_segmented`."""
        return next(self.segment_texts([text]))

    def segment_texts(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """`segment` for each, on all threads, reading only a little ahead."""
        return find_words(self.predictor_, texts, self.tokenizer_)

    def top_features(self, n: int = 10, *, negative: bool = False) -> dict[Label, list[Feature]]:
        """For each label, the (name, weight) that speak most for it, or most against it."""
        check_count(n)
        return explanations.top_features(self.model_, n, negative=negative)

    def log_likelihood(self, X: Sequences, y: LabelSequences | None = None) -> Doubles:
        """log p(labels | tokens) for each sequence, without constraints or label bias."""
        return np.fromiter(self.predictor_.log_likelihoods(X, y), np.float64)

    def gold_and_predicted(
        self, X: Sequences, y: LabelSequences | None = None
    ) -> Iterator[tuple[list[PartialLabel], list[Label]]]:
        """Both labellings of each sequence, from one pass over the input."""
        return self.predictor_.decode_with_gold(X, y)

    def evaluate(self, X: Sequences, y: LabelSequences | None = None) -> Report:
        """Score the predictions against the gold labels."""
        return evaluate_pairs(self.gold_and_predicted(X, y))

    def score(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        sample_weight: Iterable[float] | None = None,
    ) -> float:
        """Token accuracy, in which each sequence's tokens count as much as its weight."""
        if sample_weight is None:
            return self.evaluate(X, y).accuracy
        return weighted_accuracy(self.gold_and_predicted(X, y), sample_weight)

    def save(self, path: str | os.PathLike[str] | IO[bytes], format: str = "fastcrf") -> None:
        """Write to a path or a binary stream. An old file stays until the new one is whole.

        The format "crfsuite" is CRFsuite's. It refuses a model that would tag differently there.
        """
        old = self._fitted()
        if format not in FORMATS:
            raise ValueError(f"format must be {' or '.join(map(repr, FORMATS))}, not {format!r}")
        check(**(present := {f.name: getattr(self, f.name) for f in fields(PredictionParameters)}))
        trained = copy(old)
        trained.settings = replace(old.settings, **present)
        content = FORMATS[format].write(trained)
        with (
            replacing(path) if isinstance(path, str | os.PathLike) else nullcontext(path) as stream
        ):
            stream.write(content)

    @property
    def model_(self) -> Model:
        return self._fitted().model

    @property
    def predictor_(self) -> Predictor:
        """The model under the present parameters. Its methods stream their results."""
        rules = self.constraints, self.label_bias
        if type(self.constraints) not in (str, type(None)) or self.label_bias is not None:
            check(constraints=self.constraints, label_bias=self.label_bias)
            # Copies, so that a list or a dict that was changed in place is noticed.
            rules = as_listed(self.constraints), dict(self.label_bias or {})
        source, latest = (self._fitted().model, *rules, self.log_space, self.n_jobs), self._latest
        if latest is None or latest[0] != source:
            check(constraints=self.constraints, n_jobs=self.n_jobs)
            latest = self._latest = source, Predictor(*source)
        return latest[1]

    @property
    def classes_(self) -> list[Label]:
        """The labels, in the order that training met them."""
        return list(self.model_.labels)

    @property
    def scheme_(self) -> str | None:
        """The chunk scheme that the training labels follow, if any."""
        return self.model_.scheme

    @property
    def tokenizer_(self) -> Tokenizer:
        """`tokenizer`, or else the training data's."""
        tokenization = self._fitted().tokenization
        return self.tokenizer or (tokenization.tokenizer if tokenization else "words")

    @property
    def is_segmenter_(self) -> bool:
        """Whether it was trained on `read_segmented`."""
        tokenization = self._fitted().tokenization
        return tokenization is not None and tokenization.source == "segmented"

    @property
    def summary_(self) -> str:
        """The model's size and how its training ended, in a line."""
        return self._fitted().describe()

    @property
    def loss_(self) -> float:
        """The objective at the trained weights."""
        return self._fitted().summary.loss

    @property
    def n_weights_(self) -> int:
        """How many weights were trained, counting those that ended at zero."""
        return self._fitted().summary.n_weights

    @property
    def state_features_(self) -> dict[tuple[str, Label], float]:
        """The weights that are not zero, by (attribute, label)."""
        return self._fitted().state_features

    @property
    def transition_features_(self) -> dict[tuple[Label, Label], float]:
        """The weights that are not zero, by (previous label, label)."""
        return self._fitted().transition_features

    @property
    def edge_features_(self) -> dict[tuple[str, Label, Label], float]:
        """The weights that are not zero, by (attribute, previous label, label)."""
        return self._fitted().edge_features

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def _repr_html_(self) -> str | None:
        if self._fit is None:
            return None
        top = dict(islice(self.top_features(8).items(), NOTEBOOK_LABELS))
        summary = repr(self), self.summary_
        return pictures.model(summary, self.classes_, self.transition_features_, top)

    def __copy__(self) -> Self:
        """A copy shares the trained model, which never changes."""
        vars(twin := object.__new__(type(self))).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Plain values, so that a pickle names no internal class, and those are free to move."""
        state = vars(self) | {"_latest": None, "tokenizer": to_pickle(self.tokenizer)}
        if trained := self._fit:
            state["_fit"] = {
                "version": PICKLE_VERSION,
                "model": native.write(trained),
                # The model file cannot hold a function.
                "tokenizer": trained.tokenization and to_pickle(trained.tokenization.tokenizer),
                "learner": trained.learner_state(),
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, tokenizer=from_json(state["tokenizer"]))
        if not isinstance(saved := state["_fit"], dict):  # See _pickles.py for the oldest pickles.
            return
        if saved["version"] > PICKLE_VERSION:
            raise ValueError("a later version of fastcrf made this pickle; upgrade fastcrf")
        self._fit = trained = native.read(saved["model"], "the pickled model")
        if old := trained.tokenization:
            trained.tokenization = old._replace(tokenizer=from_json(saved["tokenizer"]))
        if saved["learner"]:
            from ..training.partial_fit import PartlyTrained

            self._fit = PartlyTrained.resumed(trained, saved["learner"])

    def _settings(self) -> Settings:
        params = {name: getattr(self, name) for name in self.parameter_names() if name in DECLARED}
        return Settings(**params, kind=self.KIND).checked()

    def _use(self, trained: TrainedModel | None) -> Self:
        self._fit, self._latest = trained, None
        return self

    def _fitted(self) -> TrainedModel:
        if self._fit is None:
            raise NotFittedError(
                f"this {type(self).__name__} has no model yet; call fit, or use fastcrf.load"
            )
        return self._fit
