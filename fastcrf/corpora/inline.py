"""Files with a sentence on each line: `Ann/B-PER left/O`, or the words, a tab and their tags."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ._rows import split, trim
from .row_rules import Grouped, RowRules
from .text import numbered_lines

JOINERS = "/|_"  # These may join a word to its tags.


class Inline(NamedTuple):
    joiner: str  # one of JOINERS, or a tab if each column's cells stand together
    width: int

    @staticmethod
    def of(lines: Sequence[str]) -> "Inline | None":
        """Recognise the format in a file's first lines, allowing for one bad line in twenty."""
        if not any(" " in line for line in lines[:20]):
            return None
        if "\t" in lines[0].lstrip("\t"):
            options = [Inline("\t", lines[0].count("\t") + 1)]
        else:
            tokens = split(lines[0].lstrip("\t"), " ")
            options = [Inline(j, 1 + min(t[1:].count(j) for t in tokens)) for j in JOINERS]
        for option in (option for option in options if option.width > 1):
            lengths = [len(option.rows(line) or ()) for line in lines[:200]]
            # In a table of columns, every line would be a "sentence" of the same length.
            is_running = len({*lengths} - {0}) > 1 or len(lines) == 1 or lengths[0] > 3
            if (
                lengths.count(0) <= len(lengths) / 20
                and is_running
                and sum(lengths) > 1.5 * len(lengths)
            ):
                return option
        return None

    def rows(self, line: str) -> list[tuple[str, ...]] | None:
        """Cut a line into a row for each token, or return None if its parts do not match up."""
        if self.joiner == "\t":
            columns = [split(part, " ") for part in line.split("\t")]
            is_sound = len(columns) == self.width and len(set(map(len, columns))) == 1
            return list(zip(*columns, strict=True)) if is_sound else None
        line = line.lstrip("\t")
        rows = [tuple(token.rsplit(self.joiner, self.width - 1)) for token in split(line, " ")]
        return rows if all(len(row) == self.width and all(row) for row in rows) else None

    def parse(self, blocks: Iterable[str], rules: RowRules) -> Iterator[Grouped | None]:
        """Yield each line's rows with its number for each, and None at each pause."""
        for numbered in numbered_lines(blocks):
            if numbered is None:
                yield None
            elif line := trim(numbered[1].removeprefix("\ufeff")):
                if rows := self.rows(line):
                    yield rows, [numbered[0]] * len(rows)
                else:
                    rules.refuse(numbered[0], "its words and their tags do not match up")

    def with_tags(self, line: str, tags: Sequence[object]) -> str:
        content = line.rstrip(" \t\r\n")
        ending = line[len(line.rstrip("\r\n")) :]
        if any(" " in str(tag) or self.joiner in str(tag) for tag in tags):
            raise ValueError(f"this format cannot hold a label with a space or {self.joiner!r}")
        if self.joiner == "\t":
            return f"{content}\t{' '.join(map(str, tags))}{ending}"
        pairs = zip(split(content, " "), tags, strict=True)
        return " ".join(f"{token}{self.joiner}{tag}" for token, tag in pairs) + ending
