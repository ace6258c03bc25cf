"""CoNLL column files and CoNLL-U."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, tee
from typing import Literal

from ._rows import parse_rows, split, trim
from .columns import CONLLU_FIELDS, Column, ColumnLayout, Format, TableSentence
from .corpus import Corpus
from .text import Source, TextFile, without_bom

_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_QUOTED = re.compile(r'".+"')
_WORD_TITLE = re.compile(r"(?i)(word|token|form|text)s?")
_LABEL_TITLE = re.compile(r"(?i)(\w+_)?(tag|label|ner|chunk|[ux]?pos)s?")
_NAME_AND_VALUE = re.compile(r"[^=:]+[=:].")


def read_conll(
    path: Source,
    *,
    label: Column | None = "auto",
    columns: Sequence[Column] | None = None,
    format: Format | Literal["auto"] = "auto",
    separator: str | None = None,
    encoding: str = "utf-8",
) -> Corpus:
    """A corpus over a file with one token a line and a blank line after each sentence.

    `label` is a column index, a CoNLL-U field name, or None for a file without labels; "auto" is
    the last column, or UPOS. `columns` are the inputs: by default those left of the label, and
    for CoNLL-U only FORM. The first row tells the format and the separator unless they are given.
    """
    if format not in ("auto", "columns", "conllu"):
        raise ValueError(f"format must be 'auto', 'columns' or 'conllu', not {format!r}")
    if separator not in (None, " ", "\t"):
        raise ValueError(f"separator must be a space or a tab, not {separator!r}")
    file = TextFile(path, encoding)
    reader = ColumnReader(file, label, columns, format, separator)
    return Corpus(reader, rereadable=file.rereadable)


@dataclass(frozen=True)
class ColumnReader:
    file: TextFile
    label: Column | None
    columns: Sequence[Column] | None
    format: Format | Literal["auto"]
    # A function gets the first row's line, and may answer None to leave the choice to it.
    separator: str | Callable[[str], str | None] | None
    trained: ColumnLayout | None = None  # a table of the same shape has its label in this place

    def __iter__(self) -> Iterator[TableSentence]:
        return self.parse(self.file.blocks())

    def parse(self, blocks: Iterable[str]) -> Iterator[TableSentence]:
        blocks, ahead = tee(without_bom(blocks))
        first = _first_row(ahead)
        del ahead  # or it would hold every block that the other iterator reads
        if first is None:
            return
        layout = self._layout(*first)
        for rows, lines in parse_rows(blocks, self.file, layout, first[0]):
            yield TableSentence(rows, layout, self.file.name, lines)

    def _layout(self, number: int, line: str) -> ColumnLayout:
        separator = self.separator(line) if callable(self.separator) else self.separator
        separator = separator or ("\t" if "\t" in line else " ")
        fields = split(line, separator)
        looks_like_conllu = bool(
            separator == "\t"
            and len(fields) == len(CONLLU_FIELDS)
            and _CONLLU_ID.fullmatch(fields[0])
        )
        if self.format == "conllu" and not looks_like_conllu:
            raise self.file.error(number, "CoNLL-U has ten tab-separated fields, the first an id")
        by_default = (self.format, self.label, self.columns) == ("auto", "auto", None)
        if by_default and not looks_like_conllu and _looks_like_features(line.split("\t")):
            raise self.file.error(
                number,
                "this looks like a feature file; read it with read_features (--format features), "
                "or pass format='columns' if it is not",
            )
        if self.format == "auto" and (problem := _spreadsheet_problem(fields)):
            raise self.file.error(number, f"{problem}, or pass format='columns' if this is a token")
        format: Format = "conllu" if looks_like_conllu and self.format != "columns" else "columns"
        label, trained = self.label, self.trained
        if label == "auto" and trained and (trained.format, trained.width) == (format, len(fields)):
            label = trained.label
        try:
            return ColumnLayout.choose(format, separator, len(fields), label, self.columns)
        except ValueError as error:
            raise self.file.error(number, str(error)) from None


def _looks_like_features(fields: list[str]) -> bool:
    label, *rest = map(_NAME_AND_VALUE.match, fields)
    return not label and len(rest) > 2 and 2 * sum(map(bool, rest)) > len(rest)


def _spreadsheet_problem(first_row: list[str]) -> str | None:
    """What an export from a table leaves, and would otherwise be learned as words and labels."""
    if len(first_row) > 1 and all(map(_QUOTED.fullmatch, first_row)):
        return "every field is in quotes; save the file without them"
    if any(map(_WORD_TITLE.fullmatch, first_row)) and any(map(_LABEL_TITLE.fullmatch, first_row)):
        return "this looks like a header row; remove it"
    return None


def _first_row(blocks: Iterable[str]) -> tuple[int, str] | None:
    """The first line that is surely a row, with its number; failing that, a hashtag's."""
    lines = chain.from_iterable(block.removesuffix("\n").split("\n") for block in blocks)
    hashtag = None
    for number, line in enumerate(map(trim, lines), 1):
        if line and not line.startswith("#"):
            return number, line
        if line and not line.startswith("# "):
            hashtag = hashtag or (number, line)
    return hashtag
