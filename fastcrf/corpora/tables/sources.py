"""Open whatever holds a table (CSV, Parquet, JSON, a frame, records) as titles and rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, tee
from json import loads
from typing import Any

from ..dialect import MAX_TITLE_LINES
from ..exports.sources import JSON_SUFFIXES, json_items
from ..roles import Choices, listed_columns
from ..sample import MANY_ROWS, SAMPLE_ROWS, TAG_TITLE, Sample, is_header
from ..text import TextFile
from .cells import splitter_for

Row = tuple[Any, ...]

DELIMITERS = ",;\t|"
CHUNK_ROWS = 1000
PARQUET_SUFFIXES = (".parquet", ".pq")

_LONE_QUOTE = re.compile(r'"(?<!\S.)(?!\S)')


@dataclass
class Sheet:
    """How a CSV file is written, so that it can be written again in the same way."""

    delimiter: str
    is_quoted: bool
    ending: str
    has_bom: bool
    preamble: list[Row]  # any title, and then the header


@dataclass
class Rows:
    """One pass over a table. Each row comes with its number, counted as a spreadsheet does."""

    format: str
    names: Sequence[str]
    numbered: Iterator[tuple[int, Row]]
    unit: str = "row"
    sheet: Sheet | None = None  # With one, every cell is text.
    # These name the values of columns that hold classes as numbers, as Hugging Face's do.
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)


class RecordRow(tuple[Any, ...]):
    """A row that keeps the record it came from, as that may have keys that others lack."""

    fields: Mapping[str, Any]


def open_rows(source: Any, choices: Choices) -> Rows:
    if isinstance(source, TextFile):
        return _file_rows(source, choices)
    if hasattr(source, "itertuples"):
        rows = source.itertuples(index=False, name=None)
        return Rows("DataFrame", list(map(str, source.columns)), enumerate(rows))
    if isinstance(features := getattr(source, "features", None), Mapping):
        rows = _record_rows("Dataset", "<table>", enumerate(source), "row")
        rows.classes = _classes(features.to_dict())  # type: ignore[attr-defined]
        return rows
    if hasattr(source, "__arrow_c_stream__"):
        batches = _pyarrow().RecordBatchReader.from_stream(source)
        return _arrow_rows("Arrow", batches.schema, batches)
    if not isinstance(source, Mapping):
        return _record_rows("records", "<table>", enumerate(source), "record")
    if any(hasattr(value, "features") for value in source.values()):
        raise TypeError(f"this holds several data sets; pass one of {', '.join(map(repr, source))}")
    if len({len(values) for values in source.values()}) > 1:
        raise ValueError(f"the columns {', '.join(map(repr, source))} differ in length")
    return Rows("columns", list(map(str, source)), enumerate(zip(*source.values(), strict=True)))


def is_sheet(file: TextFile) -> bool:
    """Tell a CSV file, or a TSV file with a header above sentences, from a file of columns."""
    with suppress(ValueError):  # The reader will report it.
        text = next(file.blocks(lenient=True), "")
        lines = [line.rstrip("\r") for line in text.split("\n") if line.strip()][:MANY_ROWS]
        scores = {delimiter: _regularity(lines, delimiter) for delimiter in "\t,; "}
        if 2 * max(scores.values()) > len(lines):
            is_titled = any(map(TAG_TITLE.fullmatch, lines[0].split("\t")))
            return max(scores, key=scores.__getitem__) in ",;" or (
                is_titled and scores["\t"] > 1 and _has_sentences(lines[1:])
            )
    return ".csv" in file.name.lower()


def _has_sentences(lines: list[str]) -> bool:
    return splitter_for([line.rpartition("\t")[2] for line in lines]) is not None


def holds_json(file: TextFile) -> bool:
    return file.name.lower().removesuffix(".gz").endswith(JSON_SUFFIXES)


def _file_rows(file: TextFile, choices: Choices) -> Rows:
    if file.name.lower().endswith(PARQUET_SUFFIXES):
        return _parquet_rows(file)
    if holds_json(file):
        return _record_rows("JSON", file.name, *json_items(file))
    blocks = filter(None, file.blocks(lenient=choices.skip_bad_rows))
    first = next(blocks, "")
    if first.lstrip("\ufeff \r\n").startswith(('{"', "[{")):
        return _record_rows("JSON", file.name, *json_items(file, chain([first], blocks)))
    return _csv_rows(file, first, blocks, choices)


def _record_rows(format: str, name: str, items: Iterable[tuple[int, Any]], unit: str) -> Rows:
    def checked(numbered: tuple[int, Any]) -> tuple[int, Mapping[str, Any]]:
        if not isinstance(numbered[1], Mapping):
            raise ValueError(
                f"{name}, {unit} {numbered[0]}: expected named fields, as in "
                f'{{"tokens": [...], "tags": [...]}}, not a {type(numbered[1]).__name__}; '
                "Corpus.from_rows takes sentences of tuples"
            )
        return numbered

    def as_row(numbered: tuple[int, Mapping[str, Any]]) -> tuple[int, Row]:
        row = RecordRow(map(numbered[1].get, keys))
        row.fields = numbered[1]
        return numbered[0], row

    records = map(checked, items)
    head = list(islice(records, MANY_ROWS))
    keys = list(dict.fromkeys(key for _, record in head for key in record))
    return Rows(format, list(map(str, keys)), map(as_row, chain(head, records)), unit)


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ValueError("Parquet and Arrow need pyarrow, so run pip install pyarrow") from None
    return pyarrow


def _parquet_rows(file: TextFile) -> Rows:
    pyarrow = _pyarrow()

    def parts() -> Iterator[Any]:
        try:
            with file.open() as stream:
                parquet = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
                yield parquet.schema_arrow
                for batch in parquet.iter_batches(CHUNK_ROWS, use_threads=False):
                    batch.validate(full=True)
                    yield batch
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"{file.name}: not a whole Parquet file ({error})") from None

    batches = parts()
    return _arrow_rows("Parquet", next(batches), batches)


def _arrow_rows(format: str, schema: Any, batches: Iterable[Any]) -> Rows:
    described = loads((schema.metadata or {}).get(b"huggingface", "{}"))
    classes = _classes(described.get("info", {}).get("features", {}))
    rows = chain.from_iterable(zip(*map(_values, batch.columns), strict=True) for batch in batches)
    return Rows(format, schema.names, enumerate(rows), classes=classes)


def _values(array: Any) -> list[Any]:
    """Convert an Arrow array to a list. NumPy does that several times faster than Arrow."""
    types = _pyarrow().types
    if not array.null_count and (types.is_string(array.type) or types.is_integer(array.type)):
        return list(array.to_numpy(zero_copy_only=False).tolist())
    if not array.null_count and types.is_list(array.type):
        flat = iter(_values(array.flatten()))
        return [list(islice(flat, length)) for length in _values(array.value_lengths())]
    return list(array.to_pylist())


def _classes(features: Mapping[str, Any]) -> dict[str, Sequence[str]]:
    """Find the names of each ClassLabel in Hugging Face's description of a data set."""
    found = {}
    for name, feature in features.items():
        feature = feature[0] if isinstance(feature, list) else feature
        if names := feature.get("feature", feature).get("names"):
            found[name] = names
    return found


def _csv_rows(file: TextFile, first: str, blocks: Iterator[str], choices: Choices) -> Rows:
    texts = chain([first.removeprefix("\ufeff")], blocks)
    lines, ahead = tee(chain.from_iterable(io.StringIO(text, newline="\n") for text in texts))
    start = list(islice(ahead, MANY_ROWS))
    del ahead  # Otherwise `tee` would keep every line in memory.
    delimiter = max(DELIMITERS, key=lambda delimiter: _regularity(start, delimiter))
    # Between tabs, a lone quote is a token. A spreadsheet would have written it as four.
    is_quoted = delimiter != "\t" or not _LONE_QUOTE.search(first)
    is_padded = bool(start) and all(line.partition(delimiter)[2][:1] in " " for line in start)
    rows = chain.from_iterable(
        _chunks(file, lines, delimiter, is_quoted, is_padded and delimiter != "\t")
    )
    head = list(islice(rows, SAMPLE_ROWS))
    n_lines = _preamble_length(head, choices)
    ending = "\r\n" if start and start[0].endswith("\r\n") else "\n"
    sheet = Sheet(delimiter, is_quoted, ending, first.startswith("\ufeff"), head[:n_lines])
    names = [name.strip() for name in head[n_lines - 1]] if n_lines else []
    return Rows("CSV", names, enumerate(chain(head[n_lines:], rows), n_lines + 1), sheet=sheet)


def _regularity(lines: list[str], delimiter: str) -> int:
    """Count the lines that have the commonest number of cells, if that is more than one."""
    quoting: Any = csv.QUOTE_NONE if delimiter.isspace() else csv.QUOTE_MINIMAL
    try:
        widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, quoting=quoting)))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _chunks(
    file: TextFile, lines: Iterator[str], delimiter: str, is_quoted: bool, is_padded: bool
) -> Iterator[list[Row]]:
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=is_padded, strict=True
    )
    advice = 'a token that is a quote must be written as """"'
    while True:
        chunk: list[Row] = []
        before = reader.line_num
        try:
            chunk += map(tuple, islice(reader, CHUNK_ROWS))
            problem = None
        except csv.Error as error:
            problem = f"this is not valid CSV ({error}); {advice}"
        line = before + len(chunk) + 1
        # Two lone quotes make one cell of all the rows between them.
        if problem or reader.line_num >= line:
            line = before + 1
            for row in chunk:
                if any(cell.startswith(delimiter) and "\n" in cell for cell in row):
                    raise file.error(line, f"a quote is not closed on this line; {advice}")
                line += 1 + sum(cell.count("\n") for cell in row)
        if problem:
            raise file.error(line, problem)
        if not chunk:
            return
        yield chunk


def _preamble_length(head: list[Row], choices: Choices) -> int:
    """Count the rows of a title and a header. A title has at most one cell with any text."""
    if not (filled := [row for row in head if any(row)]):
        return len(head)
    width = Counter(map(len, filled)).most_common(1)[0][0]
    whole = [k for k, row in enumerate(head) if len(row) == width and any(row)]
    index = next((k for k in whole if sum(map(bool, head[k])) >= min(2, width)), 0)
    if sum(map(any, head[:index])) > MAX_TITLE_LINES or index not in whole:
        return 0
    titles = [cell.strip() for cell in head[index]]
    rest = Sample([[head[k] for k in whole if k > index]], width=width)
    given = [choices.label, choices.words, choices.sentence, *listed_columns(choices.columns)]
    is_named = any(isinstance(name, str) and name != "auto" for name in given)
    return index + 1 if is_named or is_header(titles, rest) or _are_unlike(titles, rest) else 0


def _are_unlike(titles: list[str], rest: Sample) -> bool:
    """Tell unusual titles: no column of lists, or of few values, has its title as a value."""
    evidence = []
    for title, values in zip(titles, rest.values, strict=True):
        if splitter_for(values[:MANY_ROWS]):
            evidence.append(not (splitter_for([title]) or any(title in v.split() for v in values)))
        elif rest.n_rows >= MANY_ROWS and len(values) < rest.n_rows / 5:
            evidence.append(title not in values)
    return bool(evidence) and all(evidence)
