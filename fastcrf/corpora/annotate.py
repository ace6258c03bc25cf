"""Write predictions into a column or CoNLL-U file, and leave the rest of it as it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import StringIO
from itertools import chain, islice, tee

from ..labels.ids import Label
from ._rows import add_column, fill_field
from .columns import TableSentence
from .conll import ColumnReader
from .dialect import Dialect
from .inline import Inline
from .roles import PREDICTED

Tagger = Callable[[Iterable[TableSentence]], Iterable[Sequence[Label]]]


def annotate(
    reader: ColumnReader,
    tag: Tagger,
    field: int | None,
    key: str | None = None,
    *,
    with_tabs: bool = False,
) -> Iterator[str]:
    """Yield the file's text with each token's tag added as a column, or put in a CoNLL-U `field`.

    With a `key`, the tag becomes that key's value in the field. `with_tabs` separates the columns
    by tabs, which a tag that holds a space needs.
    """
    raw, to_parse = tee(reader.blocks())
    sentences, to_tag = tee(reader.parse(to_parse))
    lines = chain.from_iterable(StringIO(block, newline="\n") for block in raw)
    first, add = 1, None
    for sentence, tags in zip(sentences, tag(to_tag), strict=True):
        style, numbers = reader.style, sentence.lines
        # Take one line past the last token, as a program that reads our output waits for that
        # blank line. Where none ends a sentence, the next line belongs to the next sentence.
        end = numbers[-1] + (isinstance(style, Dialect) and not style.has_sentence_ids)
        passage = list(islice(lines, end + 1 - first))
        if isinstance(style, Inline):
            passage[-1] = style.with_tags(passage[-1], tags)
        elif style and sentence.layout.format != "conllu":
            separator = "\t" if with_tabs else style.separator
            add = partial(add_column, dialect=style, separator=separator)
            titles = dict.fromkeys([0, style.header or 0], PREDICTED)
            add(passage, first, dict(zip(numbers, tags, strict=True)) | titles)
        elif field is None:
            raise ValueError("the model was not trained on CoNLL-U, so name the field with `label`")
        else:
            cells = (row[field] for row in sentence.rows)
            filled = tags if key is None else list(map(partial(_with_key, key), cells, tags))
            fill_field(passage, first, numbers, filled, field)
        first += len(passage)
        yield "".join(passage)
    rest = list(lines)
    if add:
        add(rest, first, {})
    yield from rest


def _with_key(key: str, cell: str, tag: Label) -> str:
    parts = [part for part in cell.split("|") if part != "_" and not part.startswith(f"{key}=")]
    return "|".join([*parts, f"{key}={tag}"])
