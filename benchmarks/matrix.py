"""Time each kind of work, through each interface, on corpora of many shapes.

It prints a Markdown table of nanoseconds a token, with the ratio to the peer in brackets.
Set FASTCRF_DATA to add real corpora. Both sides train for 10 iterations, and fastcrf has all cores.
"""

import argparse
import gc
import warnings
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import fastcrf
from benchmarks.cells import CELLS, Cell, Inputs, LessStartUp
from benchmarks.corpora import Row, data_folder
from benchmarks.generated import Shape, generate
from benchmarks.measure import best_seconds, in_fresh_process
from benchmarks.report import machine, table_row

FLOOR = 2  # the least ratio that a cell should have, loading aside
PEER_SEQUENCES = 5000  # a peer gets no more, which is in its favour
LEFT_OUT = "fit ap", "fit pa", "fit arow"  # where there are more than that, to save time
REAL = {  # which nothing was tuned on, each with its label's column
    "WNUT": ("wnut17/wnut17train.conll", "auto"),
    "Arabic": ("ud-arabic-pud/ar_pud-ud-test.conllu", "upos"),
}
GENERATED = {
    "50 sequences": Shape(50, 0, 25, 20, chunk_types=4),
    "2 labels": Shape(1000, 0, 25, 2),
    "9 labels": Shape(1000, 0, 25, 20, chunk_types=4),
    "44 labels": Shape(1000, 0, 25, 44),
    "304 labels": Shape(50, 0, 25, 304),
    "length 3": Shape(5000, 0, 3, 20, chunk_types=4),
    "length 10,000": Shape(3, 0, 10_000, 20, chunk_types=4),
    "2M tokens": Shape(80_000, 0, 25, 20, chunk_types=4),
}


def sentences_of(corpus: str) -> list[list[Row]]:
    if corpus in GENERATED:
        return list(generate(GENERATED[corpus], "train"))
    name, label = REAL[corpus]
    sentences = fastcrf.read_conll(Path(data_folder() or "", name), label=label)
    return [[(*row, tag) for row, tag in zip(s, s.labels, strict=True)] for s in sentences]


def column(corpus: str, pattern: str) -> dict[tuple[str, str], str]:
    sentences = sentences_of(corpus)
    is_large = len(sentences) > PEER_SEQUENCES
    warnings.simplefilter("ignore")  # seqeval's, of labels that are not chunks
    with TemporaryDirectory() as folder, TemporaryDirectory() as other:
        data = Inputs(sentences, Path(folder))
        peer_data = Inputs(sentences[:PEER_SEQUENCES], Path(other)) if is_large else data
        gc.freeze()  # or each collection would walk through all of these forms
        return {
            cell[:2]: "" if is_large and cell.work in LEFT_OUT else _entry(cell, data, peer_data)
            for cell in CELLS
            if fnmatch(f"{cell.work}, {cell.interface}", pattern)
        }


def _entry(cell: Cell, data: Inputs, peer_data: Inputs) -> str:
    ours = cell.ours(data)
    if isinstance(ours, LessStartUp):
        seconds = best_seconds(ours.whole) - best_seconds(ours.start_up)
    else:
        seconds = best_seconds(ours)
    text = f"{1e9 * seconds / data.n_tokens:,.0f}"
    if cell.peer is None:
        return text
    ratio = best_seconds(cell.peer(peer_data)) / peer_data.n_tokens / (seconds / data.n_tokens)
    text = f"{text} ({ratio:.{0 if ratio >= 10 else 1}f}x)"
    return f"**{text}**" if ratio < FLOOR and cell.work != "load" else text


def table(corpora: list[str], pattern: str) -> Iterator[str]:
    columns = [in_fresh_process(partial(column, corpus, pattern)) for corpus in corpora]
    yield table_row(["work", "interface", *corpora])
    yield table_row(["---"] * (2 + len(corpora)))
    for key in columns[0]:
        yield table_row([*key, *(each[key] for each in columns)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.matrix", description=__doc__)
    parser.add_argument("--cells", default="*", metavar="PATTERN", help='such as "tag*, dicts"')
    parser.add_argument("--corpora", default="*", metavar="PATTERN", help='such as "*labels"')
    options = parser.parse_args()
    corpora = [*GENERATED, *(REAL if data_folder() else ())]
    print(machine(), end="\n\n")
    for line in table([each for each in corpora if fnmatch(each, options.corpora)], options.cells):
        print(line)


if __name__ == "__main__":
    main()
