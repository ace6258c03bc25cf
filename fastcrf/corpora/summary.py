"""Describe what a corpus was read as, so that a misreading shows before any training."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .._base.display import visible
from ..labels.ids import Label
from ..labels.schemes import detect_scheme
from .columns import CONLLU_FIELDS, TableSentence
from .sentence import Sentence

SHOWN_LABELS = 30
MAX_SCHEME_LABELS = 3000  # A table of all pairs of more labels would be too large.


@dataclass(frozen=True)
class CorpusSummary:
    """What a pass over a corpus found. `str()` gives all of it, and `line` the main points.

    Attributes:
        format: The name of the format, such as "CSV".
        columns: The role of each column by its title or index: "words", "input" or "label".
        n_sentences: The number of sentences.
        n_tokens: The number of tokens.
        labels: The number of tokens with each label, commonest first. Partial labels are left out.
        scheme: The scheme of the chunk labels, such as "IOB2", or None.
        skipped: How many of each kind of thing were left out, such as "bad rows".
    """

    format: str
    columns: dict[str | int, str]
    n_sentences: int
    n_tokens: int
    labels: dict[Label, int]
    scheme: str | None
    skipped: dict[str, int]

    @property
    def line(self) -> str:
        labels = f"{len(self.labels):,} labels" + f" in {self.scheme}" * bool(self.scheme)
        sizes = f"{self.n_sentences:,} sentences, {self.n_tokens:,} tokens, {labels}"
        roles = f" ({self._roles})" * bool(self.columns)
        return f"{self.format}{roles}, {sizes}" + f"; skipped {counted(self.skipped)}" * bool(
            self.skipped
        )

    @property
    def _roles(self) -> str:
        return ", ".join(f"{role} in {name!r}" for name, role in self.columns.items())

    def __str__(self) -> str:
        shown = [f"{visible(str(k))} {n:,}" for k, n in self.labels.items()][:SHOWN_LABELS]
        more = [f"and {len(self.labels) - len(shown):,} more"] * (len(self.labels) > len(shown))
        facts = {
            "format": self.format,
            "columns": self._roles,
            "sentences": f"{self.n_sentences:,}",
            "tokens": f"{self.n_tokens:,}",
            "labels": ", ".join(shown + more) or "none",
            "scheme": self.scheme or "none",
            "skipped": counted(self.skipped) or "nothing",
        }
        return "\n".join(f"{name:<10} {value}" for name, value in facts.items() if value)


def summarise(sentences: Iterable[Sentence], readers: Sequence[Any]) -> CorpusSummary:
    """Make one pass over `sentences`, and then ask their `readers` what they left out."""
    pairs: Counter[tuple[Any, Any]] = Counter()
    n_sentences, n_tokens, columns, edge = 0, 0, None, object()
    for sentence in sentences:
        n_sentences, n_tokens = n_sentences + 1, n_tokens + len(sentence)
        if columns is None and isinstance(sentence, TableSentence):
            columns = _columns(sentence)
        if labels := sentence.labels:
            known = (None if isinstance(label, set) else label for label in labels)
            pairs.update(pairwise([edge, *known, edge]))
    counts: Counter[Label] = Counter()
    for (label, _), count in pairs.items():
        if not (label is None or label is edge or isinstance(label, frozenset)):
            counts[label] += count
    ids = {label: k for k, label in enumerate([*counts, edge])}
    scheme = None
    if len(ids) <= MAX_SCHEME_LABELS:
        table = np.zeros((len(ids), len(ids)), np.int64)
        for (before, after), count in pairs.items():
            if before in ids and after in ids:
                table[ids[before], ids[after]] = count
        scheme = detect_scheme(list(counts), table) if counts else None
    formats = dict.fromkeys(getattr(reader, "format", "sentences in memory") for reader in readers)
    sizes = n_sentences, n_tokens, dict(counts.most_common())
    return CorpusSummary(" and ".join(formats), columns or {}, *sizes, scheme, skipped_by(readers))


def skipped_by(readers: Sequence[Any]) -> dict[str, int]:
    """Add up what the readers left out in their latest passes."""
    total: Counter[str] = Counter()
    for reader in readers:
        total += getattr(reader, "skipped", Counter())
    return dict(total)


def counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def _columns(sentence: TableSentence) -> dict[str | int, str]:
    layout = sentence.layout
    names = CONLLU_FIELDS if layout.format == "conllu" else layout.names or range(layout.width)
    roles = {names[column]: "input" if k else "words" for k, column in enumerate(layout.from_words)}
    if layout.label is not None:
        roles[
            f"{names[layout.label]}.{layout.label_key}" if layout.label_key else names[layout.label]
        ] = "label"
    return roles
