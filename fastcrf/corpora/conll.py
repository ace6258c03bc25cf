"""Read CoNLL column files and CoNLL-U."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat, tee
from typing import Any, Literal

from ..labels.ids import Label
from ._rows import parse_rows
from .columns import CONLLU_FIELDS, Format, Table, TableSentence
from .corpus import Corpus
from .dialect import Dialect, LineRules, Lines, first_lines, survey
from .inline import Inline
from .markers import Markers
from .roles import Choices, Column, decide
from .row_rules import RowRules
from .sample import FEW_ROWS, TAG_TITLE, Sample
from .sources import Sources, corpus_over
from .text import TextFile, before_pauses, without_bom

FIRST_ROWS = 50  # A model examines this many rows to choose a separator.

_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_PRINTED_LISTS = re.compile(r"""['"]\]"?\t"?\[.+\]"?$""")
_NAME_AND_VALUE = re.compile(r"[^=:]+[=:].")


def read_conll(
    path: Sources,
    *,
    label: Column | None = "auto",
    columns: Sequence[Column] | None = None,
    format: Literal["auto", "columns", "conllu"] = "auto",
    separator: str | None = None,
    sentence: Column | None = "auto",
    label_names: Sequence[Label] | None = None,
    strip: str | None = None,
    skip_bad_rows: bool = False,
    encoding: str = "utf-8",
    unknown: str | None = None,
    alternatives: str | None = None,
) -> Corpus:
    r"""Read files with one token on each line and a blank line after each sentence.

    The first rows show what each column is, and whether there is a title or a header. Lines such as
    `Ann/B-PER left/O` are read too. Where two readings are possible, the error names both.

    Args:
        path: A path, an open binary stream, or a list of them. A path may end in .gz.
        label: The label's column: an index from 0, a title, a CoNLL-U field such as "xpos" or
            "misc.name", or None for a file without labels. "auto" is the last column unless the
            rows show another, and UPOS in CoNLL-U.
        columns: The input columns. The default is those left of the label, or all the others if
            the label comes first or is absent. In CoNLL-U it is FORM alone.
        format: "conllu", or "columns" to take every row for a token, or "auto" to decide.
        separator: A tab, or a space for runs of spaces. None decides by the first rows.
        sentence: The column of sentence ids, in a file without blank lines. None has none.
        label_names: The name for each label that the file gives as a number.
        strip: A regular expression to remove from each word, such as "^en:".
        skip_bad_rows: Leave out malformed rows, and count them in `Corpus.summary`.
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
    markers = Markers(unknown, alternatives)
    choices = Choices(label, columns, None, sentence, label_names, strip, skip_bad_rows, markers)
    return corpus_over(path, encoding, lambda file: ColumnReader(file, choices, format, separator))


@dataclass
class ColumnReader:
    """Reads one column or CoNLL-U file, with the options of `read_conll`."""

    file: TextFile
    choices: Choices
    kind: str = "auto"  # the `format` that was asked for
    # A function chooses the separator from the first rows, or leaves that open with None.
    separator: str | Callable[[list[str]], str | None] | None = None
    # These describe the latest pass.
    format: str = field(default="columns", init=False)
    skipped: Counter[str] = field(default_factory=Counter, init=False)
    style: Dialect | Inline | None = field(default=None, init=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "markers" in state:  # Older pickles of a corpus hold the options one by one.
            markers = state.pop("markers")
            choices = Choices(state.pop("label"), state.pop("columns"), markers=markers)
            state |= {"choices": choices, "kind": state.pop("format"), "skipped": Counter()}
        vars(self).update(state)

    def __str__(self) -> str:
        return self.file.name

    def __iter__(self) -> Iterator[TableSentence]:
        return self.parse(self.blocks())

    def blocks(self) -> Iterator[str]:
        return self.file.blocks(lenient=self.choices.skip_bad_rows)

    def parse(self, blocks: Iterable[str]) -> Iterator[TableSentence]:
        blocks, ahead = tee(without_bom(blocks))
        lines = first_lines(ahead)
        del ahead  # Otherwise `tee` would keep every block in memory.
        # A line that starts with # may be a comment, so a hashtag's line is only a last resort.
        rows = [(number, text) for number, text in lines if text and text[0] != "#"]
        rows = rows or [(number, text) for number, text in lines if text and text[:2] != "# "][-1:]
        if not rows:
            return
        texts = [text for _, text in rows[:200]]
        if self.kind == "auto" and _PRINTED_LISTS.search(texts[:2][-1]):
            raise self.file.error(rows[0][0], "its cells are lists, so use `read_table`")
        is_open = self.kind == "auto" and not isinstance(self.separator, str)
        inline = Inline.of(texts) if is_open else None
        asked = self.separator if inline is None else None
        separator = asked(texts[:FIRST_ROWS]) if callable(asked) else asked
        try:
            if inline:
                rules = self._inline_rules(inline, texts)
            else:
                rules = self._rules(lines, rows, separator)
        except ValueError as error:
            raise self.file.error(rows[0][0], str(error)) from None
        self.skipped = rules.skipped
        parsed = inline.parse(blocks, rules) if inline else parse_rows(blocks, rules)
        # Finding a pause means parsing one sentence ahead. A regular file never pauses and skips
        # that, so it yields every sentence that comes before an error.
        unmarked = zip(filter(None, parsed), repeat(False))
        yield from rules.sentences(unmarked if self.file.rereadable else before_pauses(parsed))

    def _inline_rules(self, inline: Inline, texts: list[str]) -> RowRules:
        if inline.joiner == "\t" and TAG_TITLE.fullmatch(texts[0].rpartition("\t")[2]):
            raise ValueError("this is a header above whole sentences, so use `read_table`")
        self.format, self.style = "a sentence on each line", inline
        roles = decide(Sample(filter(None, map(inline.rows, texts))), "columns", " ", self.choices)
        table = Table(self.file.name, self.choices.markers, (), roles.translate)
        return RowRules(table, roles._replace(sentence=None), self.choices)

    def _rules(self, lines: Lines, rows: Lines, separator: str | None) -> LineRules:
        choices, first = self.choices, rows[0][1].split("\t")
        is_conllu = len(first) == len(CONLLU_FIELDS) and bool(_CONLLU_ID.fullmatch(first[0]))
        is_conllu = is_conllu and separator != " " and self.kind != "columns"
        if self.kind == "conllu" and not is_conllu:
            raise ValueError("CoNLL-U has ten tab-separated fields, the first an id")
        as_it_is = self.kind != "auto"
        dialect, sample = survey(lines, rows, separator, is_conllu, choices, as_it_is=as_it_is)
        if not (as_it_is or is_conllu) and (problem := self._misfit(dialect.cells(rows[0][1]))):
            raise ValueError(f"{problem}; `format='columns'` reads it as it is")
        if not as_it_is and dialect.width == 1 and _are_delimited(sample.columns[0]):
            raise ValueError("commas or semicolons separate its columns, so use `read_table`")
        if dialect.has_ids and choices.columns is None and "FORM" in dialect.names:
            choices = replace(choices, words="FORM")
        format: Format = "conllu" if is_conllu else "columns"
        self.format, self.style = "CoNLL-U" if dialect.has_ids else "columns", dialect
        roles = decide(sample, format, dialect.separator, choices)
        dialect.has_sentence_ids = roles.sentence is not None
        is_guess = self.separator is None and dialect.separator == " " and dialect.width > 1
        is_guess = is_guess and choices.columns is None and not isinstance(choices.label, int)
        texts = [text for _, text in rows[:FIRST_ROWS]] if is_guess else ()
        table = Table(self.file.name, choices.markers, texts, roles.translate)
        skipped, last = Counter({"title lines": dialect.n_title_lines}), sample.values[-1]
        return LineRules(table, roles, choices, skipped, dialect=dialect, last_values=last)

    def _misfit(self, first_row: list[str]) -> str | None:
        """Explain why this row is plainly not a token, if so. It would otherwise be learned."""
        if first_row[0].startswith('{"') and first_row[-1].endswith("}"):
            return "this looks like JSON Lines, so use `read_spans` or `read_table`"
        first, *rest = (bool(_NAME_AND_VALUE.match(field)) for field in first_row)
        by_default = self.choices.label == "auto" and self.choices.columns is None
        if by_default and not first and sum(rest) > max(1, len(rest) // 2):
            return "this looks like a feature file, so use `read_features`"
        return None


def _are_delimited(cells: Sequence[str]) -> bool:
    """Tell the lines of a CSV file from words, of which only a few hold a comma."""
    n_delimited = sum(bool(re.search(r"[,;].*[^\W\d]", cell)) for cell in cells)
    return len(cells) >= FEW_ROWS and n_delimited > 0.6 * len(cells)
