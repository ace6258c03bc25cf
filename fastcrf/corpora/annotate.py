"""Write predictions into a column or CoNLL-U file, and leave the rest of it as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain, islice, tee

from .columns import ColumnLayout, TableSentence
from .conll import ColumnReader

Tagger = Callable[[Iterable[TableSentence]], Iterable[Sequence[str]]]


def annotate(reader: ColumnReader, tag: Tagger, conllu_field: int | None) -> Iterator[str]:
    """The file's text with each token's tag added as a column, or put in `conllu_field`."""
    raw, to_parse = tee(reader.file.blocks())
    sentences, to_tag = tee(reader.parse(to_parse))
    lines = chain.from_iterable(StringIO(block, newline="\n") for block in raw)
    n_written = 0
    for sentence, tags in zip(sentences, tag(to_tag), strict=True):
        if sentence.layout.format == "conllu" and conllu_field is None:
            raise ValueError(
                "the model was not trained on CoNLL-U, so name the field to fill with --label"
            )
        passage = list(islice(lines, sentence.lines[-1] - n_written))
        for number, text in zip(sentence.lines, tags, strict=True):
            index = number - n_written - 1
            passage[index] = _with_tag(passage[index], text, sentence.layout, conllu_field or 0)
        n_written += len(passage)
        yield "".join(passage)
    yield from lines


def _with_tag(line: str, tag: str, layout: ColumnLayout, conllu_field: int) -> str:
    content = line.rstrip("\r\n")
    ending = line[len(content) :]
    if layout.format == "conllu":
        fields = content.split("\t")
        fields[conllu_field] = tag
        return "\t".join(fields) + ending
    return content.rstrip(" \t") + layout.separator + tag + ending
