"""Read CoNLL column files and CoNLL-U."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat, tee
from typing import Literal

from ._rows import parse_rows, split, trim
from .columns import CONLLU_FIELDS, Column, ColumnLayout, Format, Table, TableSentence
from .concatenation import Sources, corpus_over
from .corpus import Corpus
from .markers import Markers
from .text import TextFile, before_pauses, numbered_lines, without_bom

FIRST_ROWS = 50  # A model examines this many rows to choose a separator.

_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_QUOTED = re.compile(r'".+"')
_WORD_TITLE = re.compile(r"(?i)(word|token|form|text)s?")
_TAG_TITLE = re.compile(r"(?i)(\w+_)?(tag|label|ner|chunk|[ux]?pos)s?")
_NAME_AND_VALUE = re.compile(r"[^=:]+[=:].")


def read_conll(
    path: Sources,
    *,
    label: Column | None = "auto",
    columns: Sequence[Column] | None = None,
    format: Format | Literal["auto"] = "auto",
    separator: str | None = None,
    encoding: str = "utf-8",
    unknown: str | None = None,
    alternatives: str | None = None,
) -> Corpus:
    r"""Read files with one token on each line and a blank line after each sentence.

    Args:
        path: A path, an open binary stream, or a list of them. A path may end in .gz.
        label: The label's column: an index from 0, a CoNLL-U field's name, or None for a file
            without labels. "auto" is the last column, or UPOS in CoNLL-U.
        columns: The input columns. The default is those left of the label, or all the others if
            the label is first or absent. In CoNLL-U it is FORM alone.
        format: "columns", "conllu", or "auto" to decide by the first row.
        separator: A tab, or a space for runs of spaces. None decides by the first row.
        encoding: The files' text encoding.
        unknown: The text, such as "?", that stands for an unknown label.
        alternatives: The text that joins a token's possible labels, such as "|" in `A|B`.

    Returns:
        A `Corpus` in which each token is a tuple of its input columns.

    Raises:
        ValueError: An option is invalid or, when the corpus is iterated, a row is malformed.

    Example:
        >>> from io import BytesIO
        >>> from fastcrf import read_conll
        >>> read_conll(BytesIO(b"Ann NNP B-PER\nleft VBD O\n"))[0]
        Sentence([('Ann', 'NNP'), ('left', 'VBD')], ['B-PER', 'O'], 'columns')
    """
    if format not in ("auto", "columns", "conllu"):
        raise ValueError(f"format must be 'auto', 'columns' or 'conllu', not {format!r}")
    if separator not in (None, " ", "\t"):
        raise ValueError(f"separator must be a space or a tab, not {separator!r}")
    options = label, columns, format, separator, Markers(unknown, alternatives)
    return corpus_over(path, encoding, lambda file: ColumnReader(file, *options))


@dataclass(frozen=True)
class ColumnReader:
    """Reads one column or CoNLL-U file, with the options of `read_conll`."""

    file: TextFile
    label: Column | None
    columns: Sequence[Column] | None
    format: Format | Literal["auto"]
    # A function chooses the separator from the first rows. With None, the very first row decides.
    separator: str | Callable[[list[str]], str | None] | None
    markers: Markers

    def __str__(self) -> str:
        return self.file.name

    def __iter__(self) -> Iterator[TableSentence]:
        return self.parse(self.file.blocks())

    def parse(self, blocks: Iterable[str]) -> Iterator[TableSentence]:
        blocks, ahead = tee(without_bom(blocks))
        first_rows = _first_rows(ahead)
        del ahead  # Otherwise `tee` would keep every block in memory.
        if not first_rows:
            return
        number, line = first_rows[0]
        first_lines = [line for _, line in first_rows]
        separator = self.separator(first_lines) if callable(self.separator) else self.separator
        layout = self._layout(number, line, separator or ("\t" if "\t" in line else " "))
        is_guess = self.separator is None and layout.separator == " " and layout.width > 1
        is_guess = is_guess and not (layout.inputs_were_named or isinstance(self.label, int))
        table = Table(self.file.name, self.markers, first_lines if is_guess else ())
        parsed = parse_rows(blocks, self.file, layout, number)
        # Finding a pause means parsing one sentence ahead. A regular file never pauses and skips
        # that, so it yields every sentence that comes before an error.
        unmarked = zip(filter(None, parsed), repeat(False))
        for (rows, lines), is_last in unmarked if self.file.rereadable else before_pauses(parsed):
            sentence = TableSentence(rows, layout, table, lines)
            if is_last:
                sentence.precedes_pause = True
            yield sentence

    def _layout(self, number: int, line: str, separator: str) -> ColumnLayout:
        fields = split(line, separator)
        is_conllu = separator == "\t" and len(fields) == len(CONLLU_FIELDS)
        is_conllu = is_conllu and bool(_CONLLU_ID.fullmatch(fields[0]))
        if self.format == "conllu" and not is_conllu:
            raise self.file.error(number, "CoNLL-U has ten tab-separated fields, the first an id")
        if self.format == "auto" and not is_conllu and (problem := self._misfit(fields)):
            raise self.file.error(number, f"{problem}; `format='columns'` reads it as it is")
        format: Format = "conllu" if is_conllu and self.format != "columns" else "columns"
        try:
            return ColumnLayout.choose(format, separator, len(fields), self.label, self.columns)
        except ValueError as error:
            raise self.file.error(number, str(error)) from None

    def _misfit(self, first_row: list[str]) -> str | None:
        """Explain why this row is plainly not a token, if so. It would otherwise be learned."""
        if first_row[0].startswith('{"') and first_row[-1].endswith("}"):
            return "this looks like JSON Lines, so use `read_spans`"
        if len(first_row) > 1 and all(map(_QUOTED.fullmatch, first_row)):
            return "every field is in quotes, so save the file without them"
        if any(map(_WORD_TITLE.fullmatch, first_row)) and any(map(_TAG_TITLE.fullmatch, first_row)):
            return "this looks like a header row, so remove it"
        first, *rest = (bool(_NAME_AND_VALUE.match(field)) for field in first_row)
        by_default = self.label == "auto" and self.columns is None
        if by_default and not first and sum(rest) > max(1, len(rest) // 2):
            return "this looks like a feature file, so use `read_features`"
        return None


def _first_rows(blocks: Iterable[str]) -> list[tuple[int, str]]:
    """Return the first lines that are surely rows, with their numbers.

    A line that starts with # may be a comment, so a hashtag's line is only a last resort.
    """
    rows: list[tuple[int, str]] = []
    hashtags = []
    line = ""
    for numbered in numbered_lines(blocks):
        if numbered is None:
            if rows and not line:  # The pipe has sent whole sentences, and waits for their tags.
                break
            continue
        number, line = numbered[0], trim(numbered[1])
        if line and not line.startswith("#"):
            rows.append((number, line))
            if len(rows) == FIRST_ROWS:
                break
        elif line and not line.startswith("# "):
            hashtags = [(number, line)]
    return rows or hashtags
