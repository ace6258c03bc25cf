"""Read tables with named columns, in which a row is either a token or a sentence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice, repeat
from operator import eq
from typing import Any

from ...labels.ids import Label
from .._rows import group_rows, text_rows
from ..columns import Table, TableSentence
from ..corpus import Corpus
from ..markers import Markers
from ..roles import Choices, Column, column_index, decide, listed_columns
from ..row_rules import RowRules
from ..sample import MANY_ROWS, SAMPLE_ROWS, TAG_TITLE, WORD_TITLE, Sample
from ..sources import corpus_over
from ..text import TextFile, is_file
from .cells import Splitter, as_text, as_texts, holds_integers, spaced, splitter_for
from .sources import Row, Rows, open_rows

Numbered = tuple[int, Row]  # A row without cells ends a sentence.

_PANDAS_HINT = " (pandas takes NA and null for missing values, unless keep_default_na=False)"


def read_table(
    source: Any,
    *,
    words: Column | None = None,
    label: Column | None = "auto",
    sentence: Column | None = "auto",
    columns: Sequence[Column] | None = None,
    label_names: Sequence[Label] | None = None,
    strip: str | None = None,
    skip_bad_rows: bool = False,
    encoding: str = "utf-8",
    unknown: str | None = None,
    alternatives: str | None = None,
) -> Corpus:
    """Read a table: CSV, Parquet, JSON Lines of tokens, a data frame or a Hugging Face data set.

    A row is a token, or a sentence whose cells are lists or are separated by spaces. The titles and
    the first rows show what each column is. Where two readings are possible, the error names both.

    Args:
        source: A path, an open binary stream or a list of them; or a pandas, Polars or Arrow
            table, a `datasets.Dataset`, a list of dicts or a dict of columns.
        words: The column of words, by its title or by its index from 0.
        label: The column of labels, or None if there are none.
        sentence: The column of sentence ids, if a row is a token. An empty id continues the
            sentence. Without ids, an empty row ends one.
        columns: Further input columns, such as parts of speech. The default is the words alone.
        label_names: The name for each label that the table gives as a number. A Hugging Face data
            set and its Parquet files bring their own.
        strip: A regular expression to remove from each word, such as "^en:".
        skip_bad_rows: Leave out malformed rows, and count them in `Corpus.summary`.
        encoding: The files' text encoding.
        unknown: The text, such as "?", that stands for an unknown label.
        alternatives: The text that joins a token's possible labels, such as "|" in `A|B`.

    Returns:
        A `Corpus` in which each token is a tuple of its input columns.

    Raises:
        ValueError: When the corpus is iterated, a row is malformed or a column is in doubt.

    Example:
        >>> from fastcrf import read_table
        >>> records = [{"tokens": ["Ann", "left"], "ner_tags": [1, 0]}]
        >>> read_table(records, label_names=["O", "B-PER"])[0]
        Sentence([('Ann',), ('left',)], ['B-PER', 'O'], 'columns')
    """
    markers = Markers(unknown, alternatives)
    choices = Choices(label, columns, words, sentence, label_names, strip, skip_bad_rows, markers)
    source = list(source) if isinstance(source, Iterator) and not is_file(source) else source
    if is_file(source) or (isinstance(source, list | tuple | set) and all(map(is_file, source))):
        return corpus_over(source, encoding, lambda file: TableReader(file, choices))
    if isinstance(source, bytes) or not (
        isinstance(source, Iterable)
        or hasattr(source, "__arrow_c_stream__")
        or hasattr(source, "features")
    ):
        raise TypeError(f"expected a path, a binary stream or a table, not {type(source).__name__}")
    return Corpus(TableReader(source, choices))


@dataclass
class TableReader:
    """Reads one table, with the options of `read_table`."""

    source: Any
    choices: Choices
    # These describe the latest pass. If a row is a sentence, `lists` splits its cells.
    format: str = field(default="table", init=False)
    skipped: Counter[str] = field(default_factory=Counter, init=False)
    width: int = field(default=0, init=False)
    lists: dict[int, Splitter] = field(default_factory=dict, init=False)

    def __str__(self) -> str:
        return self.source.name if isinstance(self.source, TextFile) else "<table>"

    def __iter__(self) -> Iterator[TableSentence]:
        yield from self.parse(open_rows(self.source, self.choices))

    def parse(self, rows: Rows) -> Iterator[TableSentence]:
        head = list(islice(rows.numbered, SAMPLE_ROWS))
        self.format = rows.format
        if not (filled := [row for _, row in head if not rows.sheet or any(row)]):
            return
        self.width = len(rows.names) or Counter(map(len, filled)).most_common(1)[0][0]
        choices = self.choices.as_trained_on(rows.names)
        try:
            whole = [row for row in filled[:MANY_ROWS] if len(row) == self.width]
            self.lists = _list_columns(whole, rows.names, choices)
            rules = self._rules(rows, head, choices)
        except ValueError as error:
            raise ValueError(f"{self}: {error}") from None
        self.skipped = rules.skipped
        if rows.sheet:
            self.skipped["title lines"] = sum(map(any, rows.sheet.preamble[:-1]))
        tokens = self._tokens(rows, chain(head, rows.numbered), rules)
        yield from rules.sentences(zip(group_rows(tokens, rules), repeat(False)))

    def _rules(self, rows: Rows, head: list[Numbered], choices: Choices) -> RowRules:
        kept = list(self.lists or range(self.width))
        tokens = (cells for _, cells in islice(self._tokens(rows, iter(head), None), SAMPLE_ROWS))
        groups = groupby((cells for cells in tokens if len(cells) in (0, len(kept))), key=any)
        names = [rows.names[column] for column in kept if rows.names]
        sample = Sample((list(cells) for is_filled, cells in groups if is_filled), names)
        if self.lists:
            choices = _among(choices, kept, rows.names, self.width)
        roles = decide(sample, "table", "\t", choices)
        words, label, translate = roles.layout.inputs[0], roles.layout.label, roles.translate
        n_long = sum(value.count(" ") > 1 for value in sample.values[words])
        if not self.lists and 2 * n_long > len(sample.values[words]):
            raise ValueError(
                f"{sample.describe(words)} holds sentences, but no column has a label for each of "
                "their words; `read_spans` reads labelled ranges, and `tag_text` tags plain text"
            )
        is_plain = not (translate or rows.sheet or rows.classes) and choices.markers == Markers()
        if is_plain and label is not None and holds_integers(head[0][1][kept[label]]):
            translate = _integers
        table = Table(str(self), choices.markers, (), translate, rows.unit)
        return RowRules(table, roles, choices, hint=_PANDAS_HINT * (rows.format == "DataFrame"))

    def _tokens(
        self, rows: Rows, numbered: Iterator[Numbered], rules: RowRules | None
    ) -> Iterator[Numbered]:
        """Return a row of text for each token. Without `rules`, bad rows are passed over."""
        classes = rows.classes if self.choices.label_names is None else {}
        names = [classes.get(name) for name in rows.names] or [None] * self.width
        if self.lists:
            return chain.from_iterable(self._sentences(rows, numbered, names, rules))
        return numbered if rows.sheet else text_rows(numbered, names, as_text)

    def _sentences(
        self, rows: Rows, numbered: Iterator[Numbered], names: list[Any], rules: RowRules | None
    ) -> Iterator[Iterable[Numbered]]:
        for number, row in numbered:
            row = () if rows.sheet and not any(map(str.strip, row)) else row
            try:
                if row and len(row) != self.width:
                    raise ValueError(
                        f"other rows have {self.width} columns, but this has {len(row)}"
                    )
                columns = [
                    as_texts(split(row[k]), names[k]) for k, split in self.lists.items() if row
                ]
                if len(set(map(len, columns))) > 1:
                    titles = (rows.names[k] if rows.names else f"column {k}" for k in self.lists)
                    counts = map("{} in {}".format, map(len, columns), titles)
                    raise ValueError(f"its lists differ in length: {', '.join(counts)}")
            except ValueError as error:
                if rules:
                    rules.refuse(number, str(error))
                continue
            if any(columns):
                yield zip(repeat(number), chain(zip(*columns, strict=True), [()]))
            elif rules and row:
                rules.skipped["rows without tokens"] += 1


def _integers(cells: list[str]) -> list[Label]:
    return [int(cell) if cell.removeprefix("-").isdecimal() else cell for cell in cells]


def _list_columns(rows: list[Row], names: Sequence[str], choices: Choices) -> dict[int, Splitter]:
    """Find the columns that hold a list for each sentence. A table of tokens has none."""
    cells = list(zip(*rows, strict=True))
    found = {k: split for k, column in enumerate(cells) if (split := splitter_for(column))}
    lengths = {k: [_length(split, cell) for cell in cells[k]] for k, split in found.items()}
    if choices.words is not None:
        options = [column_index(choices.words, names, len(cells))]
    else:
        titled = [k for k, name in enumerate(names) if WORD_TITLE.fullmatch(name)]
        options = titled or list(found)
    # A column of lists outranks one of running text, which may be the same sentence untokenised.
    options = sorted((k for k in options if k in found), key=lambda k: found[k] is spaced)
    for words in options:
        agreeing = {k: sum(map(eq, lengths[k], lengths[words])) for k in found}
        alike = [k for k in found if 2 * agreeing[k] > len(rows)]
        if found[words] is not spaced:
            # A column of tags counts even if its lengths are wrong, so that they are reported.
            tags = [k for k in found if names and TAG_TITLE.fullmatch(names[k])]
            texts = [k for k in options if found[k] is spaced]
            return {k: found[k] for k in found if k in (*alike, *tags) and k not in texts}
        was_split = names and choices.trained and names[words] in choices.trained.names
        if len(alike) > 1 or was_split:
            return {k: found[k] for k in alike}
    return {}


def _among(choices: Choices, kept: list[int], names: Sequence[str], width: int) -> Choices:
    """Restate the choices for the columns of lists alone."""

    def place(column: Any) -> Any:
        if column in (None, "auto"):
            return column
        if (index := column_index(column, names, width)) not in kept:
            raise ValueError(f"column {column!r} does not have a value for each token")
        return kept.index(index)

    columns = choices.columns and list(map(place, listed_columns(choices.columns)))
    label, words = place(choices.label), place(choices.words)
    return replace(choices, label=label, words=words, columns=columns, sentence=None)


def _length(split: Splitter, cell: Any) -> int:
    with suppress(ValueError):
        return len(split(cell))
    return 0
