"""Feature templates: CRF++'s syntax, with transforms. docs/templates.md is the manual."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from ..corpora.text import read_text
from . import _transforms
from ._expansion import MACRO_LIMIT, Expander

MAX_OFFSET = 32
MAX_COLUMN = 1_000_000
EDGE_PREFIX = "B"  # Lines that start with this, and their attributes, weigh pairs of labels.

Transform = Callable[[list[str]], list[str]]

_STEP = re.compile(r'\|\s*(\w+)\s*(?:\(\s*(?:"((?:[^"\\]|\\.)*)"|([^\s"()]+))\s*\)\s*)?')
_MACRO = re.compile(rf"%x\[\s*([-+]?[0-9]+)\s*,\s*([0-9]+)\s*((?:{_STEP.pattern})*)\]")
_PLAIN: dict[str, Transform] = {
    "lower": _transforms.lower,
    "nfc": _transforms.nfc,
    "shape": _transforms.shape,
    "collapse": _transforms.collapse,
}
_AFFIXES = {"prefix": _transforms.prefix, "suffix": _transforms.suffix}


class Line(NamedTuple):
    """A `U` or `B` line: literal texts, with an (offset, field index) macro between each two."""

    texts: list[str]
    macros: list[tuple[int, int]]


class Template:
    """Rules that turn a token and its neighbours into attributes, in CRF++'s syntax.

    Each `U` line gives every token one attribute: the line, with its macros expanded. The macro
    `%x[-1,0]` is column 0 of the previous token, and `%x[0,0|lower|suffix(3)]` adds transforms. A
    lone `B` gives the model transitions. docs/templates.md has the full syntax.

    Args:
        text: The template's lines. To read them from a file, use `Template.from_file`.
        word_lists: The lists of words that the transform `in(name)` refers to, by name.

    Raises:
        ValueError: If a line cannot be read, or names a word list that is not given.

    Example:
        >>> from fastcrf import CRF, Template
        >>> template = Template("U0:%x[0,0|lower|in(cities)]\\nB", {"cities": ["oslo", "porto"]})
        >>> crf = CRF(template=template).fit([["To", "Oslo"]], [["O", "B-LOC"]])
        >>> sorted(crf.state_features_)
        [('U0:false', 'O'), ('U0:true', 'B-LOC')]
        >>> crf.predict_single(["Via", "Porto"])
        ['O', 'B-LOC']
    """

    def __init__(self, text: str, word_lists: Mapping[str, Iterable[str]] | None = None) -> None:
        if not isinstance(text, str):
            raise TypeError("Template takes a template's text; Template.from_file takes a path")
        if re.fullmatch(r"[^\n%]*[./\\][^\n%]*", text):
            raise ValueError(f"{text!r} is not a template's text; Template.from_file reads a path")
        parser = _Parser(text, "template", partial(_given_list, word_lists or {}))
        self.text = text
        self.word_lists = parser.word_lists
        self.has_transitions = parser.has_transitions
        self.expander = Expander(list(parser.fields), parser.lines)
        self.columns = self.expander.columns

    @staticmethod
    def from_file(
        path: str | os.PathLike[str],
        word_lists: Mapping[str, Iterable[str]] | None = None,
        *,
        encoding: str = "utf-8",
    ) -> Template:
        """Read a template from a file.

        Args:
            path: The template's file.
            word_lists: The lists of words that `in(name)` refers to, by name. A list that is not
                given is read from the file of that name beside the template, one word a line.
            encoding: The encoding of the template's file and of the word lists' files.

        Returns:
            A template that holds its text and word lists, and so needs none of the files again.

        Raises:
            OSError: If the template's file cannot be opened.
            ValueError: If a line or a word list cannot be read.

        Example:
            >>> from pathlib import Path
            >>> from fastcrf import Template
            >>> _ = Path("ner.tpl").write_text("U0:%x[0,0|in(cities.txt)]\\nB\\n")
            >>> _ = Path("cities.txt").write_text("Oslo\\nPorto\\n")
            >>> sorted(Template.from_file("ner.tpl").word_lists["cities.txt"])
            ['Oslo', 'Porto']
        """

        def find_list(name: str) -> Iterable[str]:
            if word_lists and name in word_lists:
                return _given_list(word_lists, name)
            words = read_text(os.path.join(os.path.dirname(path), name), encoding).split("\n")
            return filter(None, (word.strip(" \t\r") for word in words))

        text = read_text(path, encoding)
        return Template(text, _Parser(text, os.fspath(path), find_list).word_lists)

    def __reduce__(self) -> tuple[type[Template], tuple[object, ...]]:
        return Template, (self.text, self.word_lists)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"<Template of {len(self.text.splitlines())} lines>"


def _given_list(word_lists: Mapping[str, Iterable[str]], name: str) -> Iterable[str]:
    if name not in word_lists:
        raise ValueError(f"there is no word list {name!r}; pass it in word_lists")
    if isinstance(word_lists[name], str):
        raise ValueError(f"the word list {name!r} must be a collection of words, not one str")
    return word_lists[name]


class _Parser:
    """Parses a template's text into lines and fields. A field is a column with its transforms."""

    def __init__(self, text: str, origin: str, find_list: Callable[[str], Iterable[str]]) -> None:
        self.lines: list[Line] = []
        self.fields: dict[tuple[int, tuple[Transform, ...]], int] = {}
        self.word_lists: dict[str, frozenset[str]] = {}
        self.has_transitions = False
        self._find_list = find_list
        self._transforms: dict[tuple[str, str | None], Transform] = {}
        for number, line in enumerate(text.split("\n"), 1):
            try:
                self._read_line(line.strip(" \t\r"))
            except (ValueError, re.error, OSError) as error:
                raise ValueError(f"{origin}, line {number}: {error}") from None
        if not self.lines and not self.has_transitions:
            raise ValueError(f"{origin} has no U or B line")

    def _read_line(self, line: str) -> None:
        if line.startswith("U") or (line.startswith(EDGE_PREFIX) and "%" in line):
            self.lines.append(self._with_macros(line))
        elif line.startswith(EDGE_PREFIX):
            self.has_transitions = True
        elif not line.startswith("#") and ("%x[" in line.lower() or line == "b"):
            # CRF++ skips any other line, but this one was surely meant to count.
            raise ValueError("a line starts with a capital U or B, or with # to be a comment")

    def _with_macros(self, line: str) -> Line:
        texts, macros, end = [], [], 0
        for macro in _MACRO.finditer(line):
            texts.append(line[end : macro.start()])
            end = macro.end()
            offset, column = int(macro[1]), int(macro[2])
            if abs(offset) > MAX_OFFSET:
                raise ValueError(f"a macro reaches at most {MAX_OFFSET} tokens away")
            if column > MAX_COLUMN:
                raise ValueError(f"a macro's column is at most {MAX_COLUMN:,}")
            steps = tuple(self._transform(step) for step in _STEP.finditer(macro[3]))
            macros.append((offset, self.fields.setdefault((column, steps), len(self.fields))))
        texts.append(line[end:])
        if stray := next((text[text.index("%") :] for text in texts if "%" in text), None):
            raise ValueError(f"cannot read {stray!r}; a macro is %x[row,column] or %x[0,0|lower]")
        if len(macros) > MACRO_LIMIT:
            raise ValueError(f"a line holds at most {MACRO_LIMIT} macros")
        return Line(texts, macros)

    def _transform(self, step: re.Match[str]) -> Transform:
        """Return one function for equal transforms, so that equal fields are computed once."""
        key = step[1], step[3] or step[2]
        if key not in self._transforms:
            self._transforms[key] = self._new_transform(*key)
        return self._transforms[key]

    def _new_transform(self, name: str, argument: str | None) -> Transform:
        if argument is None:
            if name in _PLAIN:
                return _PLAIN[name]
        elif name in _AFFIXES and re.fullmatch("[1-9][0-9]{0,5}", argument):
            return partial(_AFFIXES[name], int(argument))
        elif name == "matches":
            return partial(_transforms.test, re.compile(argument).search)
        elif name == "in":
            words = self.word_lists[argument] = frozenset(self._find_list(argument))
            if not all(isinstance(word, str) for word in words):
                raise ValueError(f"the word list {argument!r} must hold only str")
            return partial(_transforms.test, words.__contains__)
        step = name if argument is None else f"{name}({argument})"
        raise ValueError(
            f"cannot read the transform {step!r}; there are {', '.join(_PLAIN)}, "
            'prefix(3), suffix(3), matches("regex") and in(word_list)'
        )
