"""Write predictions into a column or CoNLL-U file, and leave the rest of it as it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain, islice, tee

from ..labels.ids import Label
from ._rows import add_column, fill_field
from .columns import TableSentence
from .conll import ColumnReader

Tagger = Callable[[Iterable[TableSentence]], Iterable[Sequence[Label]]]


def annotate(
    reader: ColumnReader, tag: Tagger, conllu_field: int | None, *, with_tabs: bool = False
) -> Iterator[str]:
    """Yield the file's text with each token's tag added as a column, or put in `conllu_field`.

    `with_tabs` separates the columns by tabs, which a tag that holds a space needs.
    """
    raw, to_parse = tee(reader.file.blocks())
    sentences, to_tag = tee(reader.parse(to_parse))
    lines = chain.from_iterable(StringIO(block, newline="\n") for block in raw)
    first, layout, separator = 1, None, ""
    for sentence, tags in zip(sentences, tag(to_tag), strict=True):
        layout = sentence.layout
        separator = "\t" if with_tabs else layout.separator
        # The blank line is sent with its sentence, because the reader of a pipe waits for it.
        passage = list(islice(lines, sentence.lines[-1] + 2 - first))
        if layout.format != "conllu":
            add_column(passage, first, sentence.lines, tags, layout, separator)
        elif conllu_field is not None:
            fill_field(passage, first, sentence.lines, tags, conllu_field)
        else:
            raise ValueError(
                "the model was not trained on CoNLL-U, so name the field to fill with --label"
            )
        first += len(passage)
        yield "".join(passage)
    rest = list(lines)
    if layout and layout.format != "conllu":
        add_column(rest, first, (), (), layout, separator)
    yield from rest
