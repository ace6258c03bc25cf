"""Scoring predicted labels against gold ones, by chunk where the labels mark chunks."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from operator import eq
from typing import Any

import numpy as np

from .._base.arrays import Integers
from .._base.display import align, visible
from .._base.errors import warn
from .._base.html import element, isolated, number, picture, row
from .ids import Label, LabelIds, PartialLabel
from .schemes import Chunks, detect_tags, find_chunks, well_formed
from .spelling import marks_spans, to_iob2

SHOWN_CONFUSIONS = 12  # A notebook shows this many of the commonest confusions.
MANY_TOKENS = 20  # With this many tokens, sharing no label with the gold ones draws a warning.


@dataclass(frozen=True)
class Scores:
    """Precision, recall and F1 (0 to 1; 0 when undefined), and the counts behind them."""

    precision: float
    recall: float
    f1: float
    gold: int
    predicted: int
    correct: int


@dataclass(frozen=True)
class Report(Scores):
    """The scores that `evaluate` returns. `str()` formats them as a table.

    Precision, recall and F1 are micro-averaged. Every rate is from 0 to 1, and 0 when undefined.

    Attributes:
        precision: `correct / predicted`.
        recall: `correct / gold`.
        f1: The harmonic mean of precision and recall.
        gold: The number of gold chunks, or of tokens if not `chunked`.
        predicted: The number of predicted chunks, or of tokens if not `chunked`.
        correct: How many of those match the gold ones exactly.
        accuracy: The share of tokens that have the right label.
        sequence_accuracy: The share of sequences that have no wrong label.
        n_tokens: The number of tokens scored.
        n_sequences: The number of sequences scored.
        chunked: Whether the labels were read as chunk tags.
        per_type: The first six fields for each chunk type, or for each label if not `chunked`.
        confusions: The number of wrong tokens for each (gold, predicted) pair, commonest first.

    Example:
        >>> from fastcrf import evaluate
        >>> report = evaluate([["B-PER", "O", "B-LOC"]], [["B-PER", "O", "O"]])
        >>> report.per_type["PER"].f1, report.confusions
        (1.0, {('B-LOC', 'O'): 1})
    """

    accuracy: float
    sequence_accuracy: float
    n_tokens: int
    n_sequences: int
    chunked: bool
    per_type: dict[Label, Scores]
    confusions: dict[tuple[Label, Label], int]

    def to_dict(self) -> dict[str, Any]:
        """Convert the report to plain values for JSON.

        Returns:
            A dict of the fields. JSON's keys must be strings, so those of `per_type` are
            converted, and `confusions` becomes a list of `[gold, predicted, count]`.

        Example:
            >>> from fastcrf import evaluate
            >>> evaluate([["noun", "verb"]], [["noun", "noun"]]).to_dict()["confusions"]
            [['verb', 'noun', 1]]
        """
        fields = asdict(self)
        fields["per_type"] = {str(name): scores for name, scores in fields["per_type"].items()}
        fields["confusions"] = [[*pair, count] for pair, count in self.confusions.items()]
        return fields

    def rows(self) -> list[list[str]]:
        """Format the table of scores as cells of text.

        Returns:
            A header, a row for each type and a row of overall scores, each of seven strings.

        Example:
            >>> from fastcrf import evaluate
            >>> evaluate([["B-PER", "B-PER"]], [["B-PER", "O"]]).rows()[-1]
            ['overall', '100.00%', '50.00%', '66.67%', '2', '1', '1']
        """
        unit = "chunk" if self.chunked else "token"
        rows = [[unit, "precision", "recall", "F1", "gold", "predicted", "correct"]]
        for name, scores in [*self.per_type.items(), ("overall", self)]:
            rates = [f"{rate:.2%}" for rate in (scores.precision, scores.recall, scores.f1)]
            counts = [f"{n:,}" for n in (scores.gold, scores.predicted, scores.correct)]
            rows.append([visible(str(name)) or "(untyped)", *rates, *counts])
        return rows

    def accuracies(self) -> str:
        """Format the token and sequence accuracies.

        Returns:
            The line that `str()` puts under the table.

        Example:
            >>> from fastcrf import evaluate
            >>> evaluate([["noun"], ["verb"]], [["noun"], ["noun"]]).accuracies()
            'accuracy: 50.00% of 2 tokens, 50.00% of 2 sequences'
        """
        return (
            f"accuracy: {self.accuracy:.2%} of {self.n_tokens:,} tokens, "
            f"{self.sequence_accuracy:.2%} of {self.n_sequences:,} sequences"
        )

    def __str__(self) -> str:
        return f"{align(self.rows())}\n\n{self.accuracies()}"

    def _repr_html_(self) -> str:
        header, *rows = self.rows()
        titles = (element("th", title, class_="number" * (i > 0)) for i, title in enumerate(header))
        scores = [row(*titles)]
        scores += [row(element("td", isolated(name)), *map(number, cells)) for name, *cells in rows]
        most = max(self.confusions.values(), default=0)
        confusions = [row(*(element("th", title) for title in ("gold", "predicted", "tokens")))]
        confusions += [
            row(
                *(element("td", isolated(label)) for label in pair),
                number(f"{count:,}", -count / most),
            )
            for pair, count in islice(self.confusions.items(), SHOWN_CONFUSIONS)
        ]
        tables = [element("table", *scores)] + [element("table", *confusions)] * bool(most)
        cards = element("div", *tables, class_="cards wide")
        return picture(cards, element("p", self.accuracies()))


def evaluate(
    y_true: Iterable[Iterable[PartialLabel]],
    y_pred: Iterable[Iterable[Label]],
    *,
    strict: bool = False,
) -> Report:
    """Score predicted label sequences against gold ones.

    Chunk labels in any common spelling, such as B-PER, are scored by whole chunks, as conlleval
    does. Any other labels are scored by token.

    Args:
        y_true: The gold labels of each sequence.
        y_pred: The predicted labels of each sequence.
        strict: Count only chunks that are well formed in the gold labels' scheme, so that
            `O I-PER` holds none under IOB2.

    Returns:
        A `Report` with precision, recall and F1, overall and by type, and the accuracies.

    Raises:
        ValueError: The two differ in the number or the lengths of their sequences.
        TypeError: A label is not a str or an int. Partial labels cannot be scored.

    Example:
        >>> from fastcrf import evaluate
        >>> report = evaluate([["B-PER", "I-PER", "O", "B-LOC"]], [["B-PER", "I-PER", "O", "O"]])
        >>> report.precision, report.recall, report.accuracy
        (1.0, 0.5, 0.75)
    """
    ids = LabelIds()
    gold, starts = ids.flatten(y_true, "y_true")
    predicted, predicted_starts = ids.flatten(y_pred, "y_pred")
    _check_lengths(np.diff(starts), np.diff(predicted_starts))
    labels = ids.labels
    if marks_spans(labels):
        sides = (
            np.split(np.array(labels, object)[side], starts[1:-1]) for side in (gold, predicted)
        )
        return evaluate(*(list(map(to_iob2, side)) for side in sides), strict=strict)
    right = gold == predicted
    if len(gold) >= MANY_TOKENS and not right.any() and not np.isin(predicted, gold).any():
        warn(
            f"the gold labels, such as {labels[gold[0]]!r}, share none with the predicted ones, "
            f"such as {labels[predicted[0]]!r}; is the label column right?"
        )

    names: Sequence[Label]
    tags = detect_tags(labels, gold, starts)
    if tags is None:
        names = labels
        found = gold, predicted, gold[right]
    else:
        names = tags.type_names
        wanted, got = find_chunks(tags, gold, starts), find_chunks(tags, predicted, starts)
        if strict:
            kept = well_formed(tags, gold, wanted)
            wanted, got = kept(gold, wanted), kept(predicted, got)
        found = wanted.types, got.types, _shared_types(wanted, got)
    counts = np.stack([np.bincount(types, minlength=len(names)) for types in found], axis=1)
    per_type = {name: scores_of(*n) for name, n in zip(names, counts.tolist(), strict=True)}

    n_sequences = len(starts) - 1
    errors_per_sequence = np.diff(np.searchsorted(np.flatnonzero(~right), starts))
    return Report(
        **asdict(scores_of(*map(len, found))),
        accuracy=_share(int(right.sum()), len(gold)),
        sequence_accuracy=_share(int((errors_per_sequence == 0).sum()), n_sequences),
        n_tokens=len(gold),
        n_sequences=n_sequences,
        chunked=tags is not None,
        per_type=dict(
            sorted(per_type.items(), key=lambda each: (isinstance(each[0], str), each[0]))
        ),
        confusions=_confusions(labels, gold[~right], predicted[~right]),
    )


def evaluate_pairs(
    pairs: Iterable[tuple[Iterable[PartialLabel], Iterable[Label]]], *, strict: bool = False
) -> Report:
    """Run `evaluate` on a stream of (gold, predicted) label sequences."""
    held = list(pairs)
    return evaluate([gold for gold, _ in held], [predicted for _, predicted in held], strict=strict)


def weighted_accuracy(
    pairs: Iterable[tuple[Sequence[PartialLabel], Sequence[Label]]], weights: Iterable[float]
) -> float:
    """Return the token accuracy of (gold, predicted) sequences, with a weight for each sequence."""
    counts = [(sum(map(eq, gold, predicted)), len(gold)) for gold, predicted in pairs]
    if len(weights := list(weights)) != len(counts):
        raise ValueError(f"X has {len(counts)} sequences, but sample_weight {len(weights)}")
    right, total = np.array(weights, np.float64) @ np.reshape(counts, (-1, 2))
    return float(_share(right, total))


def _check_lengths(gold: Integers, predicted: Integers) -> None:
    if len(gold) != len(predicted):
        raise ValueError(
            f"y_true has {len(gold)} sequences but y_pred has {len(predicted)}: "
            f"sequence {min(len(gold), len(predicted))} has no counterpart"
        )
    if (differs := gold != predicted).any():
        index = differs.argmax()
        raise ValueError(
            f"sequence {index} has {gold[index]} labels in y_true but {predicted[index]} in y_pred"
        )


def _confusions(
    labels: Sequence[Label], gold: Integers, predicted: Integers
) -> dict[tuple[Label, Label], int]:
    cells, counts = np.unique(gold.astype(np.int64) * len(labels) + predicted, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    pairs = (divmod(cell, len(labels)) for cell in cells[order].tolist())
    return {
        (labels[i], labels[j]): n for (i, j), n in zip(pairs, counts[order].tolist(), strict=True)
    }


def _shared_types(wanted: Chunks, got: Chunks) -> Integers:
    """Return the type of each chunk that both sides have, with the same start, end and type."""
    if not len(got.starts):
        return got.types
    rival = np.searchsorted(got.starts[:-1], wanted.starts)  # the only chunk that could match
    same = np.all([ours == theirs[rival] for ours, theirs in zip(wanted, got, strict=True)], axis=0)
    types: Integers = wanted.types[same]
    return types


def scores_of(gold: int, predicted: int, correct: int) -> Scores:
    f1 = _share(2 * correct, gold + predicted)
    return Scores(_share(correct, predicted), _share(correct, gold), f1, gold, predicted, correct)


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
