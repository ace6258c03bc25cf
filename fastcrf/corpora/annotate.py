"""Write predictions into a column or CoNLL-U file, and leave the rest of it as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain, islice, tee

from ..labels import Label
from ._rows import put_tags
from .columns import TableSentence
from .conll import ColumnReader

Tagger = Callable[[Iterable[TableSentence]], Iterable[Sequence[Label]]]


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
        field = conllu_field if sentence.layout.format == "conllu" else None
        put_tags(passage, n_written + 1, sentence.lines, tags, sentence.layout.separator, field)
        n_written += len(passage)
        yield "".join(passage)
    yield from lines
