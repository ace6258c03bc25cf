"""Work out how a column file's lines split into cells, and which of its lines are no rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ._rows import is_comment, split, trim
from .roles import Choices, listed_columns
from .row_rules import RowRules
from .sample import (
    FEW_ROWS,
    MANY_ROWS,
    SAMPLE_ROWS,
    Sample,
    chunk_types,
    has_usual_titles,
    is_header,
    is_tag,
)
from .text import numbered_lines

Lines = list[tuple[int, str]]  # numbered, and with an empty text for a sentence break

MAX_TITLE_LINES = 3

_PLUS = re.compile(r"# global\.columns *= *(.+)")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def first_lines(blocks: Iterable[str]) -> Lines:
    """Read the lines that the decisions rest on. A pipe that waits has sent all that there are."""
    lines: Lines = []
    for numbered in numbered_lines(blocks):
        if numbered is not None:
            lines.append((numbered[0], trim(numbered[1])))
        elif lines and not lines[-1][1] and any(text[:1] not in "#" for _, text in lines):
            break
        if len(lines) >= SAMPLE_ROWS and lines[-1][1][:1] != "#":
            break
    return lines


@dataclass
class Dialect:
    """How one file is written."""

    separator: str
    width: int = 0
    is_lined_up: bool = False  # A run of tabs is one separator.
    is_quoted: bool = False  # A spreadsheet has put some cells in quotes.
    is_ragged: bool = False  # Many rows differ in width.
    is_cut: bool = False  # The user has named the columns, so any past `width` are ignored.
    has_ids: bool = False  # As in CoNLL-U, a first cell numbers the words, and # starts a comment.
    has_sentence_ids: bool = False  # A column, and not a blank line, ends a sentence.
    names: Sequence[str] = ()
    first_row: int = 0  # The lines before this one are a title, a header or comments.
    header: int | None = None  # the header's line
    n_title_lines: int = 0

    def cells(self, line: str) -> list[str]:
        cells = split(line, self.separator)
        if self.separator == " " and "\t" in line:
            return split(line.replace("\t", " "), " ")
        if self.is_lined_up:
            cells = [cell for cell in cells if cell]
        cells = cells[: self.width] if self.is_cut else cells
        return _unquoted(cells) if self.is_quoted and '"' in line else cells


def survey(
    lines: Lines,
    rows: Lines,
    separator: str | None,
    is_conllu: bool,
    choices: Choices,
    *,
    as_it_is: bool,
) -> tuple[Dialect, Sample]:
    """Find the dialect of a file that starts with these `lines`, of which `rows` are no comments.

    `as_it_is` takes the first row for a token, even if it looks like a title or a header.
    """
    texts = [text for _, text in rows]
    tabbed = ["\t" in text.lstrip("\t") for text in texts[:MANY_ROWS]]
    has_tabs = 2 * sum(tabbed) >= len(tabbed)
    dialect = Dialect(separator or ("\t" if has_tabs or is_conllu else " "), has_ids=is_conllu)
    as_it_is = as_it_is or is_conllu
    if dialect.separator == "\t" and not is_conllu:
        whole = "\t".join(texts)
        # A spreadsheet never leaves a lone quote.
        dialect.is_quoted = '\t"\t' not in f"\t{whole}\t"
        if "\t\t" in whole and len({text.count("\t") for text in texts}) > 1:
            widths = {len(re.split("\t+", text.lstrip("\t"))) for text in texts[1:]}
            dialect.is_lined_up = len(widths) == 1
    table = list(map(dialect.cells, texts))
    dialect.width = len(table[0]) if is_conllu else Counter(map(len, table)).most_common(1)[0][0]
    n_odd = sum(len(cells) != dialect.width for cells in table)
    dialect.is_ragged = n_odd > max(10, len(table) / 50)
    named = [choices.label or 0, *listed_columns(choices.columns)]
    if dialect.is_ragged and named[1:] and all(isinstance(c, int) and c >= 0 for c in named):
        dialect.width, dialect.is_cut = 1 + max(map(int, named)), True
        table = list(map(dialect.cells, texts))
    if plus := not is_conllu and _PLUS.fullmatch(lines[0][1]):
        dialect.names, dialect.has_ids = plus[1].split(), plus[1].startswith("ID")
        if len(dialect.names) != dialect.width:
            raise ValueError(
                f"global.columns names {len(dialect.names)} columns, but rows have {dialect.width}"
            )
    start = 0 if as_it_is else _title_length(lines, rows, table, dialect.width)
    dialect.n_title_lines = start
    dialect.first_row = rows[start - 1][0] + 1 if start else 0
    first = table[start]
    rest = Sample([[row for row in table[start + 1 : 2 * MANY_ROWS] if len(row) == dialect.width]])
    is_known = len(first) > 1 and {*first} <= {*(choices.trained.names if choices.trained else ())}
    is_possible = not (as_it_is or plus) and len(first) == dialect.width
    if is_possible and (is_known or is_header(first, rest)):
        dialect.names, dialect.header = table[start], rows[start][0]
        dialect.first_row, start = dialect.header + 1, start + 1
    return dialect, _sample(lines, rows[start:], table[start:], dialect)


@dataclass
class LineRules(RowRules):
    """The rules for rows that come as lines of text."""

    dialect: Dialect = field(kw_only=True)
    last_values: Sequence[str] = field(kw_only=True)  # those that the sample has in the last column

    def mend(self, row: Any, number: int, starts_sentence: bool) -> list[str] | None:
        dialect, line = self.dialect, trim(row.removeprefix("\ufeff"))
        cells = dialect.cells(line)
        if not any(cells):
            return []
        if line[0] == "#" and (
            dialect.has_ids or (starts_sentence and self._is_comment(line, cells))
        ):
            return None
        if len(cells) != dialect.width:
            # Tabs and spaces may be mixed. A word with a space that lacks its label must not pass.
            loose = split(line.replace("\t", " "), " ")
            if len(loose) != dialect.width or not self._may_end_a_row(loose[-1]):
                return self._refuse_width(number, len(cells))
            cells = loose
        if dialect.has_ids and not cells[0].isdigit():
            if _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
                return None
            return self.refuse(number, f"{cells[0]!r} is not a CoNLL-U word id")
        if dialect.has_ids and cells[0] == "1" and not starts_sentence:
            return self.refuse(number, "a new sentence starts with no blank line before it")
        return super().mend(cells, number, starts_sentence)

    def _refuse_width(self, number: int, found: int) -> list[str] | None:
        kind = "tabs" if self.dialect.separator == "\t" else "spaces"
        count = f"{found} column{'s' * (found != 1)}"
        problem = f"{count}, but other rows have {self.dialect.width} (between {kind})"
        if self.dialect.is_ragged and not (self.dialect.is_cut or self.choices.skip_bad_rows):
            raise ValueError(
                f"{self.table.name}, line {number}: {problem}, and many more differ; if rows end "
                "in optional columns, name the others with `label` and `columns`"
            )
        return self.refuse(number, problem)

    def _is_comment(self, line: str, cells: list[str]) -> bool:
        """`# doc1` may have as many cells as a row. Its last is then no label."""
        if is_comment(line, len(cells), self.dialect.width):
            return True
        if cells[0] != "#" or len(self.last_values) < FEW_ROWS or self._may_end_a_row(cells[-1]):
            return False
        return self._ends_in_tags or bool(re.fullmatch(r"[a-z]+[-_]?[0-9]+", cells[-1]))

    def _may_end_a_row(self, cell: str) -> bool:
        return is_tag(cell, self.last_values) if self._ends_in_tags else cell in self.last_values

    @cached_property
    def _ends_in_tags(self) -> bool:
        return bool(chunk_types(self.last_values))


def _title_length(lines: Lines, rows: Lines, table: list[list[str]], width: int) -> int:
    """Count the odd rows at the top, if a blank line or a header sets them apart from the rest."""
    count = next((k for k, cells in enumerate(table) if len(cells) == width), 0)
    titled = (k for k, row in enumerate(table[: MAX_TITLE_LINES + 1]) if has_usual_titles(row))
    count = max(count, next(titled, 0))
    if not 0 < count <= MAX_TITLE_LINES or len(table) < count + FEW_ROWS:
        return 0
    rest = Sample([[cells for cells in table[count + 1 :] if len(cells) == width]])
    is_apart = not lines[rows[count - 1][0] - lines[0][0] + 1][1]
    return count if is_apart or is_header(table[count], rest) else 0


def _sample(lines: Lines, rows: Lines, table: list[list[str]], dialect: Dialect) -> Sample:
    """Group the sound rows into sentences."""
    sentences: list[list[list[str]]] = [[]]
    breaks = {number + 1 for number, text in lines if not text or text[0] == "#"}
    for (number, _), cells in zip(rows, table, strict=True):
        is_filled = any(cells)
        if number in breaks or not is_filled:
            sentences.append([])
        if (
            is_filled
            and len(cells) == dialect.width
            and (not dialect.has_ids or cells[0].isdigit())
        ):
            sentences[-1].append(cells)
    return Sample(sentences, dialect.names, dialect.width)


def _unquoted(cells: list[str]) -> list[str]:
    """Undo a spreadsheet's quoting: of every cell, or of those with a comma or a quote."""
    matches = list(map(_QUOTED.fullmatch, cells))
    is_all = len(cells) > 1 and all(matches)
    return [
        match[1].replace('""', '"') if match and (is_all or re.search('[,"]', match[1])) else cell
        for cell, match in zip(cells, matches, strict=True)
    ]
