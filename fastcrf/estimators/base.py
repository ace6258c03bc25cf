"""The methods that CRF, MEMM and HMM share: predicting, scoring, saving and pickling."""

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
NOTEBOOK_LABELS = 50  # the most labels whose top features a notebook shows


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before it was trained or loaded.

    Like scikit-learn's error of this name, it is both a ValueError and an AttributeError. So
    `hasattr(crf, "classes_")` is false before training.

    Example:
        >>> from fastcrf import CRF, NotFittedError
        >>> try:
        ...     CRF().predict([["Ann", "left"]])
        ... except NotFittedError as error:
        ...     print(error)
        this CRF has no model yet; call fit, or use fastcrf.load
    """


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(ResourceParameters, PredictionParameters, ScikitEstimator):
    """The base of CRF, MEMM and HMM, with everything that a trained model can do.

    A subclass adds its parameters and `fit`. Without a model, whatever needs one raises
    `NotFittedError`.
    """

    KIND: ClassVar[str]

    def __post_init__(self) -> None:
        self._fit: TrainedModel | None = None
        # This caches `predictor_`, after the arguments that it was made from.
        self._latest: tuple[object, Predictor] | None = None

    @classmethod
    def from_trained(cls, trained: TrainedModel) -> Self:
        """Wrap a `TrainedModel` in an estimator that has the parameters of its training."""
        params = {name: getattr(trained.settings, name) for name in cls.parameter_names()}
        return cls(**params)._use(trained)

    def predict(self, X: Sequences, *, allowed: LabelSequences | None = None) -> list[list[Label]]:
        """Find the most probable labels of each sequence.

        Like all the ways to predict, this obeys `constraints`, `label_bias` and `allowed`.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            allowed: Limits on the labels, in the shape of `y`. Each token has a label, a set of
                labels to choose from, or None for any label.

        Returns:
            A list of labels for each sequence.

        Raises:
            NoPathError: If the constraints and `allowed` leave a sequence no labelling.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> crf.predict([["Eve", "left"], ["Ann"]])
            [['B-PER', 'O'], ['B-PER']]
            >>> crf.predict([["Eve", "left"]], allowed=[["O", None]])
            [['O', 'O']]
        """
        return Predictions(self.predictor_.decode(X, allowed))

    def predict_stream(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> Iterator[list[Label]]:
        """Yield the results of `predict` one by one, for input that is too large to hold.

        Args:
            X: The sequences to tag. They are read only a little ahead of the results.
            allowed: Limits on each token's labels, as in `predict`.

        Returns:
            An iterator over each sequence's list of labels.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> for labels in crf.predict_stream(line.split() for line in ["Eve left", "Ann"]):
            ...     print(labels)
            ['B-PER', 'O']
            ['B-PER']
        """
        return self.predictor_.decode(X, allowed)

    def predict_single(
        self, tokens: Iterable[Any], *, allowed: Iterable[PartialLabel] | None = None
    ) -> list[Label]:
        """Find the most probable labels of one sequence.

        Args:
            tokens: The sequence's tokens.
            allowed: For each token, a label, a set of labels to choose from, or None for any label.

        Returns:
            A label for each token.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> crf.predict_single(["Eve", "left"])
            ['B-PER', 'O']
        """
        if allowed is not None:
            return self.predict([tokens], allowed=[allowed])[0]
        predictor = self.predictor_
        return predictor.decode_one(predictor.model.inputs.encode_one(tokens))

    def predict_proba(self, X: Sequences, *, allowed: LabelSequences | None = None) -> list[Floats]:
        """Compute the marginal probability of each label at each token.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            allowed: Limits on each token's labels, as in `predict`.

        Returns:
            A (length, labels) float32 array for each sequence. Its columns follow `classes_`.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> (marginals,) = crf.predict_proba([["Eve", "left"]])
            >>> crf.classes_, marginals.round(1)
            (['B-PER', 'O'], array([[0.8, 0.2], [0.1, 0.9]], dtype=float32))
        """
        return list(self.predictor_.marginals(X, allowed))

    def predict_pair_proba(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> list[Floats]:
        """Compute the probability of each pair of labels at each pair of adjacent tokens.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            allowed: Limits on each token's labels, as in `predict`.

        Returns:
            A (length - 1, labels, labels) float32 array for each sequence. Its [t, i, j] is the
            probability of `classes_[i]` at token t together with `classes_[j]` at token t + 1.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> (pairs,) = crf.predict_pair_proba([["Ann", "left"]])
            >>> pairs.shape, round(float(pairs[0, 0, 1]), 1)  # p(B-PER, then O)
            ((1, 2, 2), 0.8)
        """
        return list(self.predictor_.pair_marginals(X, allowed))

    def predict_nbest(
        self, X: Sequences, n: int, *, allowed: LabelSequences | None = None
    ) -> list[list[Path]]:
        """Find the n most probable labellings of each sequence.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            n: The number of labellings. A sequence with fewer legal ones gets all of those.
            allowed: Limits on each token's labels, as in `predict`.

        Returns:
            For each sequence, a list of (labels, probability), the most probable first.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> for labels, probability in crf.predict_nbest([["Eve", "left"]], 2)[0]:
            ...     print(labels, probability)
            ['B-PER', 'O'] 0.7...
            ['O', 'O'] 0.1...
        """
        return list(self.predictor_.best_paths(X, n, allowed))

    def predict_spans(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> list[list[Span]]:
        """Find the chunks in the labels that `predict` gives, each with its probability.

        Where the labels are not chunk labels, a span is a run of one label other than "O".

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            allowed: Limits on each token's labels, as in `predict`.

        Returns:
            For each sequence, a list of `Span(start, end, type, probability)`.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> crf.predict_spans([["Eve", "left"]])
            [[Span(start=0, end=1, type='PER', probability=0.8...)]]
        """
        return list(self.predictor_.spans(X, allowed))

    def sample(
        self,
        X: Sequences,
        n: int = 1,
        *,
        allowed: LabelSequences | None = None,
        random_state: int | None = None,
    ) -> list[list[list[Label]]]:
        """Draw labellings of each sequence at random, by their probability.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            n: The number of labellings to draw for each sequence.
            allowed: Limits on each token's labels, as in `predict`.
            random_state: A seed, which gives the same draws on any number of threads.

        Returns:
            For each sequence, a list of n lists of labels.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> (draws,) = crf.sample([["Ann", "left"]], 5000, random_state=0)
            >>> round(draws.count(["B-PER", "O"]) / len(draws), 1)
            0.8
        """
        check(random_state=random_state)
        return list(self.predictor_.samples(X, n, random_state, allowed))

    def tag_text(self, text: str, *, split: Split = "auto") -> TaggedText:
        """Find the entities in a raw text, which `tokenizer_` cuts into tokens.

        Args:
            text: The text.
            split: Which pieces of the text are tagged as separate sequences. "auto" chooses pieces
                like the training data's, and ends an entity at a blank line unless one in training
                crossed such a line. It may also be "paragraphs", "lines", a compiled pattern that
                matches the pieces, or a function that returns the pieces or their (start, end).
                None tags the whole text as one sequence.

        Returns:
            A list of `Entity`, whose offsets count characters in the whole text. A notebook shows
            the text with the entities marked.

        Raises:
            TypeError: If the model reads attributes and not words.
            ValueError: If the model's template reads any column but the first.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> crf.tag_text("Eve left")
            [Entity(start=0, end=3, type='PER', probability=0.8..., text='Eve')]
        """
        return next(self.tag_texts([text], split=split))

    def tag_texts(self, texts: Iterable[str], *, split: Split = "auto") -> Iterator[TaggedText]:
        """Find the entities in many texts. This uses all threads, unlike a loop over `tag_text`.

        Args:
            texts: The texts. They are read only a little ahead of the results.
            split: Which pieces of a text are tagged as separate sequences, as in `tag_text`.

        Returns:
            An iterator over each text's list of `Entity`.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> [[e.text for e in found] for found in crf.tag_texts(["Eve left", "Bob stayed"])]
            [['Eve'], ['Bob']]
        """
        tokenization = self._fitted().tokenization or Tokenization("words", "tokens")
        tokenization = tokenization._replace(tokenizer=self.tokenizer_)
        return find_entities(self.predictor_, texts, tokenization, split)

    def segment(self, text: str) -> list[str]:
        """Cut a text into words, with a model that was trained on `read_segmented`.

        Args:
            text: The text. A space in it always ends a word.

        Returns:
            The words, in order.

        Raises:
            ValueError: If the model's labels do not mark the starts of words, as BMES labels do.

        Example:
            >>> from pathlib import Path
            >>> from fastcrf import CRF, read_segmented
            >>> _ = Path("words.txt").write_text("the cat\\nthe dog\\n" * 5)
            >>> crf = CRF().fit(read_segmented("words.txt"))
            >>> crf.segment("thecat")
            ['the', 'cat']
        """
        return next(self.segment_texts([text]))

    def segment_texts(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Cut many texts into words. This uses all threads, unlike a loop over `segment`.

        Args:
            texts: The texts. They are read only a little ahead of the results.

        Returns:
            An iterator over each text's list of words.

        Example:
            >>> from pathlib import Path
            >>> from fastcrf import CRF, read_segmented
            >>> _ = Path("words.txt").write_text("the cat\\nthe dog\\n" * 5)
            >>> crf = CRF().fit(read_segmented("words.txt"))
            >>> list(crf.segment_texts(["thecat", "thedog"]))
            [['the', 'cat'], ['the', 'dog']]
        """
        return find_words(self.predictor_, texts, self.tokenizer_)

    def top_features(self, n: int = 10, *, negative: bool = False) -> dict[Label, list[Feature]]:
        """List the features with the largest weights for each label.

        Args:
            n: The most features to list for a label.
            negative: List the features that count most against each label, instead of for it.

        Returns:
            A dict from each label to a list of (name, weight), the strongest first. The transition
            from a label such as O has the name "(after O)".

        Example:
            >>> from fastcrf import CRF
            >>> X = [[{"word": "Ann"}, {"word": "left"}], [{"word": "Bob"}, {"word": "left"}]]
            >>> crf = CRF().fit(X, [["B-PER", "O"]] * 2)
            >>> [(name, round(weight, 1)) for name, weight in crf.top_features(2)["O"]]
            [('(after B-PER)', 0.5), ('word:left', 0.3)]
        """
        check_count(n)
        return explanations.top_features(self.model_, n, negative=negative)

    def log_likelihood(self, X: Sequences, y: LabelSequences | None = None) -> Doubles:
        """Compute log p(labels | tokens) for each sequence, without constraints or label bias.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            y: The labels of each sequence. Sentences from a corpus carry their own. A None is
                summed over all labels, and a set over its members.

        Returns:
            A float64 array of the shape (sequences,). It has -inf for a sequence with a label that
            the model lacks.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> crf.log_likelihood([["Ann", "left"]] * 2, [["B-PER", "O"], ["B-LOC", "O"]]).round(1)
            array([-0.2, -inf])
        """
        return np.fromiter(self.predictor_.log_likelihoods(X, y), np.float64)

    def gold_and_predicted(
        self, X: Sequences, y: LabelSequences | None = None
    ) -> Iterator[tuple[list[PartialLabel], list[Label]]]:
        """Pair each sequence's gold labels with its predicted ones, in one pass over the input.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            y: The gold labels of each sequence. Sentences from a corpus carry their own.

        Returns:
            An iterator over each sequence's (gold labels, predicted labels).

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> list(crf.gold_and_predicted([["Oslo", "left"]], [["B-LOC", "O"]]))
            [(['B-LOC', 'O'], ['B-PER', 'O'])]
        """
        return self.predictor_.decode_with_gold(X, y)

    def evaluate(
        self, X: Sequences, y: LabelSequences | None = None, *, strict: bool = False
    ) -> Report:
        """Tag the sequences, and score the predictions against the gold labels.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            y: The gold labels of each sequence. Sentences from a corpus carry their own.
            strict: Count only well-formed chunks, as in `fastcrf.evaluate`.

        Returns:
            A `Report`, with the token accuracy and the chunks' precision, recall and F1.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> X, y = [["Eve", "left"], ["Oslo", "left"]], [["B-PER", "O"], ["B-LOC", "O"]]
            >>> report = crf.evaluate(X, y)
            >>> report.f1, report.accuracy
            (0.5, 0.75)
        """
        return evaluate_pairs(self.gold_and_predicted(X, y), strict=strict)

    def score(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        sample_weight: Iterable[float] | None = None,
    ) -> float:
        """Compute the token accuracy, which scikit-learn's searches use by default.

        Args:
            X: A corpus, or an iterable of sequences of tokens like those of training.
            y: The gold labels of each sequence. Sentences from a corpus carry their own.
            sample_weight: A number for each sequence, which says how much its tokens count.

        Returns:
            The share of tokens whose predicted label is right, from 0 to 1.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
            >>> crf.score([["Eve", "left"], ["Oslo", "left"]], [["B-PER", "O"], ["B-LOC", "O"]])
            0.75
        """
        if sample_weight is None:
            return self.evaluate(X, y).accuracy
        return weighted_accuracy(self.gold_and_predicted(X, y), sample_weight)

    def save(self, path: str | os.PathLike[str] | IO[bytes], format: str = "fastcrf") -> None:
        """Write the model in a form that `fastcrf.load` reads.

        The present `constraints`, `label_bias`, `tokenizer` and `log_space` are saved with it. If
        the tokenizer is a function, only its name is saved, so set it again after loading.

        Args:
            path: A path or a binary stream. An existing file stays until the new one is complete.
            format: "fastcrf", or "crfsuite" for a file that CRFsuite can read too.

        Raises:
            ValueError: If the format is unknown, or is "crfsuite" and CRFsuite would tag
                differently with this model.

        Example:
            >>> from fastcrf import CRF, load
            >>> CRF().fit([["Ann", "left"]], [["B-PER", "O"]]).save("people.fcrf")
            >>> load("people.fcrf").classes_
            ['B-PER', 'O']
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
        """The immutable `Model` behind the estimator, with its labels, attributes and weights."""
        return self._fitted().model

    @property
    def predictor_(self) -> Predictor:
        """The `Predictor` that answers for the model under the present parameters.

        It is cached, and is made again when the model or a parameter that it uses has changed.
        """
        rules = self.constraints, self.label_bias
        if type(self.constraints) not in (str, type(None)) or self.label_bias is not None:
            check(constraints=self.constraints, label_bias=self.label_bias)
            # The cache keeps copies, so that it notices a list or a dict that is changed in place.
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
        """The chunk scheme that the training labels follow, such as "IOB2", or None."""
        return self.model_.scheme

    @property
    def tokenizer_(self) -> Tokenizer:
        """The tokenizer that cuts raw text: `tokenizer` if set, or else the training data's."""
        tokenization = self._fitted().tokenization
        return self.tokenizer or (tokenization.tokenizer if tokenization else "words")

    @property
    def is_segmenter_(self) -> bool:
        """Whether the model was trained on `read_segmented`."""
        tokenization = self._fitted().tokenization
        return tokenization is not None and tokenization.source == "segmented"

    @property
    def summary_(self) -> str:
        """A line that gives the model's size and how its training ended."""
        return self._fitted().describe()

    @property
    def loss_(self) -> float:
        """The objective at the trained weights."""
        return self._fitted().summary.loss

    @property
    def n_weights_(self) -> int:
        """The number of weights that were trained, including those that ended at zero."""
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
        """Give only plain values, so that a pickle names no internal class and those can move."""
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
