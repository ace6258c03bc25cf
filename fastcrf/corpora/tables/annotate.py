"""Write a table again with a column of predictions: CSV as CSV, and any other as JSON Lines."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, tee
from operator import itemgetter
from typing import Any

from ...labels.ids import Label
from ..annotate import Tagger
from ..exports.records import json_line
from ..roles import PREDICTED
from .cells import guarded, spaced
from .reader import TableReader
from .sources import RecordRow, Row, Rows, Sheet, open_rows

Tagged = Iterator[tuple[Row, list[Label]]]  # every row, with the tag of each of its tokens


def annotate_table(reader: TableReader, tag: Tagger) -> Iterator[str]:
    rows = open_rows(reader.source, reader.choices)
    tagged = _tagged(reader, rows, tag)
    if rows.sheet:
        return _as_csv(reader, rows.sheet, tagged)
    return _as_json(reader, rows, tagged)


def _tagged(reader: TableReader, rows: Rows, tag: Tagger) -> Tagged:
    numbered, to_parse = tee(rows.numbered)
    sentences, to_tag = tee(reader.parse(replace(rows, numbered=to_parse)))
    for sentence, tags in zip(sentences, tag(to_tag), strict=True):
        for wanted, pairs in groupby(zip(sentence.lines, tags, strict=True), itemgetter(0)):
            for number, row in numbered:
                if number == wanted:
                    yield row, [tag for _, tag in pairs]
                    break
                yield row, []
    yield from ((row, []) for _, row in numbered)


def _as_csv(reader: TableReader, sheet: Sheet, tagged: Tagged) -> Iterator[str]:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sheet.delimiter)  # It quotes a cell with a CR or an LF.

    def line(cells: Sequence[str]) -> str:
        if not sheet.is_quoted:
            return sheet.delimiter.join(cells) + sheet.ending
        text.seek(0)
        text.truncate()
        writer.writerow(cells)
        return text.getvalue().removesuffix("\r\n") + sheet.ending

    yield "\ufeff" * sheet.has_bom
    yield from map(
        line, [*sheet.preamble[:-1], *((*row, PREDICTED) for row in sheet.preamble[-1:])]
    )
    for row, tags in tagged:
        cell = " ".join(map(str, tags))
        if reader.lists and (spaced not in reader.lists.values() or len(spaced(cell)) != len(tags)):
            cell = json.dumps(tags)
        yield line((*row, guarded(cell)) if row else row)


def _as_json(reader: TableReader, rows: Rows, tagged: Tagged) -> Iterator[str]:
    for row, tags in tagged:
        fields = (
            row.fields if isinstance(row, RecordRow) else dict(zip(rows.names, row, strict=True))
        )
        named = {key: _named(fields[key], names) for key, names in rows.classes.items()}
        predicted = tags if reader.lists else next(iter(tags), None)
        yield json_line({**fields, **named, PREDICTED: predicted}, reader.source.encoding)


def _named(value: Any, names: Sequence[str]) -> Any:
    """Spell out numbered classes, since JSON Lines has no place for their names."""
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    return names[value] if isinstance(value, int) and 0 <= value < len(names) else value
