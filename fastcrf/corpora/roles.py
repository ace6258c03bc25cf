"""Decide what each column of a table is, from its first rows.

Every reader of columns asks here. Where one reading is plainly right it is taken, and where two
are, the error shows both. An option that the user gave is never second-guessed.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

from ..labels.ids import Label
from ..labels.spelling import marks_spans, to_iob2
from .columns import CONLLU_FIELDS, ColumnLayout, Format
from .markers import Markers
from .sample import (
    DOCUMENT_TITLE,
    FEW_ROWS,
    LABEL_TITLE,
    MANY_ROWS,
    SENTENCE_TITLE,
    TAG_TITLE,
    WORD_TITLE,
    Sample,
)

Column = int | str

PREDICTED = "predicted"  # the title of the column that `fastcrf tag` adds

# Each pattern finds a marker on words that start in a range: en:Paris, or a digit after Han.
_MARKERS = {"^[a-z]{2,3}:": ("", "\U0010ffff"), "(?<=.)[0-9]+$": ("\u3400", "\u9fff")}


@dataclass(frozen=True)
class Choices:
    """The options that the readers of columns share."""

    label: Column | None = "auto"
    columns: Sequence[Column] | None = None
    words: Column | None = None
    sentence: Column | None = "auto"
    label_names: Sequence[Label] | None = None
    strip: str | None = None
    skip_bad_rows: bool = False
    markers: Markers = field(default_factory=Markers)
    # A model sets this to its own layout. It knows its columns, so nothing is left to ask.
    trained: ColumnLayout | None = None
    trained_labels: frozenset[str] = frozenset()

    def as_trained_on(self, names: Sequence[str]) -> "Choices":
        """Choose the columns with the titles that the model's had, where the user chose none."""
        if not (self.trained and (titles := self.trained.names)):
            return self
        chosen, inputs = self, [titles[column] for column in self.trained.inputs]
        if self.words is None and self.columns is None and {*inputs} <= {*names}:
            chosen = replace(chosen, words=inputs[0], columns=inputs[1:])
        label = None if self.trained.label is None else titles[self.trained.label]
        return replace(chosen, label=label) if self.label == "auto" and label in names else chosen


class Roles(NamedTuple):
    layout: ColumnLayout
    sentence: int | None  # A new value in this column starts a sentence,
    restart: str | None  # or else this value does, which is a counter's first.
    translate: Callable[[list[Any]], list[Any]] | None  # It turns cells into labels.
    document: int | None = None  # The sentences' ids may start again when this column changes.


def decide(sample: Sample, format: Format, separator: str, choices: Choices) -> Roles:
    """Apply the user's choices to a table that starts with `sample`, and work out the rest."""
    names = CONLLU_FIELDS if format == "conllu" else sample.names
    find = partial(column_index, names=names, width=sample.width)
    sentence, restart = _sentence_column(sample, format, choices, find)
    label, key = choices.label, None
    if format == "conllu":
        label, key = _label_field(choices)
    elif label == "auto":
        label = _label_column(sample, format, choices, sentence)
    label = None if label is None else find(label)
    inputs = _input_columns(sample, format, choices, label, find)
    if label in inputs:
        raise ValueError(f"column {label} is both the label and an input")
    if not inputs:
        raise ValueError(
            "there is no column besides the label; tabs or spaces separate columns, `read_table` "
            "reads commas, and a file without labels needs label=None"
        )
    named = choices.label != "auto", choices.columns is not None or choices.words is not None
    lead = _lead(sample, choices, label, inputs) if format == "columns" else None
    layout = ColumnLayout(
        format, separator, sample.width, label, inputs, *named, lead, sample.names, key
    )
    layout = replace(layout, strip=_pattern_to_strip(sample, layout.from_words[0], choices))
    translate: Any = None
    if choices.label_names is not None:
        translate = partial(_named, {str(k): name for k, name in enumerate(choices.label_names)})
    elif label is not None and key is None and marks_spans(sample.values[label]):
        translate = to_iob2
    document = None if sentence is None else _document_column(sample, sentence, layout)
    return Roles(layout, sentence, restart, translate, document)


def _label_field(choices: Choices) -> tuple[int | None, str | None]:
    if choices.label != "auto":
        return (None, None) if choices.label is None else conllu_field(choices.label)
    trained = choices.trained
    return (
        (trained.label, trained.label_key)
        if trained and trained.label_key
        else conllu_field("upos")
    )


def _document_column(sample: Sample, sentence: int, layout: ColumnLayout) -> int | None:
    found = *sample.titled(DOCUMENT_TITLE), *filter(sample.is_id, range(sentence))
    return next((c for c in found if c not in (layout.label, *layout.from_words)), None)


def _lead(sample: Sample, choices: Choices, label: int | None, inputs: Sequence[int]) -> int | None:
    """Count the columns before the words. Inputs that were named are taken as they are."""
    if choices.words is not None:
        return inputs[0]
    if choices.columns is not None:
        return None
    is_after_label = sample.lead == 0 and (label == 0 or _has_labels_first(sample, choices))
    return 1 if is_after_label else sample.lead


def _has_labels_first(sample: Sample, choices: Choices) -> bool:
    """Tell by a model's labels that they precede the words, where they do not look like tags."""
    if not (trained := choices.trained) or sample.width < trained.width:
        return False
    first, last = (sample.holds(column, choices.trained_labels) for column in (0, -1))
    if trained.label == 0:
        return first or not last
    return first and not last and len(sample.values[0]) < len(sample.values[1])


def useful_inputs(sample: Sample, layout: ColumnLayout) -> tuple[int, ...]:
    """Keep the inputs that the built-in features can learn from. The first has the words."""
    words, *others = layout.from_words
    return (words, *(column for column in others if not sample.is_counter(column)))


def column_index(column: Column, names: Sequence[str], width: int) -> int:
    """Resolve a title, or an index that may be negative, to an index from 0."""
    if isinstance(column, str):
        for spelled in (list(names), [name.lower() for name in names]):
            if (wanted := column if column in spelled else column.lower()) in spelled:
                return spelled.index(wanted)
    if not isinstance(column, Integral):
        titles = f" or one of {', '.join(names)}" if names else ""
        raise ValueError(f"a column is an index from 0{titles}, not {column!r}")
    if not -width <= int(column) < width:
        raise ValueError(f"there is no column {column}: rows have {width}, counted from 0")
    return int(column) % width


def conllu_field(label: Column) -> tuple[int, str | None]:
    """Resolve a field, or a key in one such as "misc.name", to its index and the key."""
    name, _, key = label.partition(".") if isinstance(label, str) else (label, "", "")
    return column_index(name, CONLLU_FIELDS, len(CONLLU_FIELDS)), key or None


def _sentence_column(
    sample: Sample, format: Format, choices: Choices, find: Callable[[Column], int]
) -> tuple[int | None, str | None]:
    """Find what ends a sentence, if that is not a blank row, or far more often than one."""
    if choices.sentence != "auto":
        return None if choices.sentence is None else find(choices.sentence), None
    n_blocks = len(sample.sentences)
    titled = [c for c in sample.titled(SENTENCE_TITLE) if format == "table" or n_blocks == 1]
    leading = range(sample.width - 1 if sample.names else sample.lead or 0)
    if format == "conllu" or sample.width < (2 if choices.label is None else 3):
        leading = range(0)  # The words and the labels leave no room.
    # Beside the ids of documents, those of sentences have more values.
    ids = {c: len(sample.values[c]) for c in titled or filter(sample.is_id, leading)}
    if ids and (titled or max(ids.values()) >= 2 * n_blocks):
        return max(ids, key=ids.__getitem__), None
    for column in filter(sample.is_counter, leading):
        if sample.columns[column].count(first := sample.columns[column][0]) >= 2 * n_blocks:
            return column, first
    return None, None


def _label_column(
    sample: Sample, format: Format, choices: Choices, sentence: int | None
) -> int | None:
    """It is the last, unless titles or values plainly show another, or that there is none."""
    given = *listed_columns(choices.words), *listed_columns(choices.columns)
    taken = [column_index(c, sample.names, sample.width) for c in given] if sample.names else []
    taken = taken or sample.titled(WORD_TITLE)
    predicted = [column for column, name in enumerate(sample.names) if name == PREDICTED]
    free = [c for c in range(sample.width) if c not in (sentence, *taken, *predicted)]
    if sample.names and all(map(sample.is_counter, free)):
        return None
    if not free or not sample.n_rows:
        return -1
    if len(titled := [c for c in sample.titled(LABEL_TITLE) if c in free]) == 1:
        return titled[0]
    if titled := [c for c in sample.titled(TAG_TITLE) if c in free]:
        free = [c for c in free if c in titled or sample.types[c]]
    candidates = _candidates(sample, free)
    if (
        format == "table"
        and sample.names
        and candidates == free[-1:]
        and not sample.types[free[-1]]
    ):
        # Unlike a column file, a table has no custom of putting its label last.
        varied = [c for c in free if len(sample.values[c]) > 1 and not sample.is_counter(c)]
        candidates = varied[not (taken or titled) :] or candidates
    if len(candidates) > 1 and not choices.trained and sample.n_rows >= FEW_ROWS:
        spelled = [repr(sample.names[c]) if sample.names else c for c in candidates]
        raise ValueError(
            f"the label could be {' or '.join(map(sample.describe, candidates))}; "
            f"pass {' or '.join(f'`label={each}`' for each in spelled)}"
        )
    return candidates[-1]


def _candidates(sample: Sample, free: list[int]) -> list[int]:
    """Return those of the `free` columns whose values suggest the label."""
    *earlier, last = free
    types, sizes, lead = sample.types, list(map(len, sample.values)), sample.lead or 0
    rivals = [c for c in earlier if types[c] and (not types[last] or types[c] & types[last])]
    if rivals == [last - 1] and types[last] and sample.agree(last - 1, last):
        return [last]  # One is a tagger's guess at the other, as in conlleval's input.
    if rivals:
        precede_words = len(rivals) == 1 and not types[last] and rivals[0] < lead
        return rivals if precede_words else [*rivals, last]
    if types[last]:
        return [last]
    # Offsets are no labels, and bare types beside O are likelier ones than a column without an O.
    after_words = [c for c in earlier if c > lead and not sample.is_counter(c)]
    if after_words and sample.is_counter(last):
        return [after_words[-1], last]
    if "O" not in sample.values[last] and (
        runs := [c for c in after_words if sample.holds(c, {"O"})]
    ):
        return [*runs, last]
    if 0 not in earlier:
        return [last]
    if lead == last and sample.precedes_offsets(0):
        return [0]
    # Words are far more varied than labels. Single letters may be tokens with many labels, though.
    is_varied = sample.n_rows >= MANY_ROWS and sizes[last] > max(4 * sizes[0], sample.n_rows / 7)
    if lead or not is_varied or sample.is_counter(last):
        return [last]
    has_letters = any(len(value) == 1 and value.isalpha() for value in sample.values[0][:20])
    return [0, last] if has_letters else [0]


def _input_columns(
    sample: Sample,
    format: Format,
    choices: Choices,
    label: int | None,
    find: Callable[[Column], int],
) -> tuple[int, ...]:
    words, given = (list(map(find, listed_columns(c))) for c in (choices.words, choices.columns))
    others = [column for column in range(sample.width) if column != label]
    if format == "table" and not words:  # Its other columns count only when they are named.
        titled = sorted(sample.titled(WORD_TITLE), key=lambda c: sample.names[c].lower() == "text")
        others = [c for c in others if not (sample.is_id(c) and c in sample.titled(SENTENCE_TITLE))]
        usable = [c for c in others if c >= (sample.lead or 0)] or others
        words = ([c for c in titled if c != label] or usable)[:1]
    if words or choices.columns is not None or format == "table":
        return (*words, *(column for column in given if column not in words))
    if format == "conllu":
        return (CONLLU_FIELDS.index("form"),)
    if label is None or label == 0 or label < (sample.lead or 0):
        return tuple(others)
    return tuple(range(label))


def _pattern_to_strip(sample: Sample, words: int, choices: Choices) -> str | None:
    """A marker on every word, such as en:Paris, would make a model that knows no real word."""
    if choices.strip is not None or choices.trained:
        strip = (
            choices.trained.strip if choices.strip is None and choices.trained else choices.strip
        )
        try:
            return re.compile(strip).pattern if strip else None
        except re.error as error:
            raise ValueError(f"`strip` is not a regular expression: {error}") from None
    for pattern, (low, high) in _MARKERS.items():
        cells = [cell for cell in sample.values[words][:MANY_ROWS] if low <= cell[:1] <= high]
        if len(cells) >= 20 and all(re.search(pattern, cell) for cell in cells):
            raise ValueError(
                f"every word has a marker, as in {cells[0]!r}, which real text lacks; pass "
                f"`strip={pattern!r}` to remove it, or `strip=''` to keep it"
            )
    return None


def listed_columns(columns: Sequence[Column] | Column | None) -> Sequence[Column]:
    return [] if columns is None else [columns] if isinstance(columns, int | str) else columns


def _named(names: dict[str, Label], cells: list[Any]) -> list[Any]:
    try:
        return [names[str(cell)] for cell in cells]
    except KeyError as error:
        raise ValueError(f"`label_names` has {len(names)} names, and none for {error}") from None
