"""Feed each parser damaged input. It may raise ValueError; what it accepts must then work.

`python -m tests.support.fuzzing` runs them for a time, and test_fuzzing.py for a fixed few cases.
"""

import argparse
import io
import itertools
import json
import random
import re
import time
import warnings
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial

import numpy as np
import pyarrow.parquet

import fastcrf
from fastcrf import CRF, HMM, MEMM, Template, read_conll, read_features, read_table
from fastcrf.corpora.annotate import annotate
from fastcrf.corpora.corpus import readers_of
from fastcrf.corpora.tables.annotate import annotate_table

from .fuzzing_spans import exports
from .layouts import LAYOUTS, random_corpus, records

ROWS = [[("Ann", "N"), ("left", "V"), ("Zoë", "N")], [("go", "V")]]
DICTS = [[{"w": w, "n": len(w), "edge": p} for w, p in rows] for rows in ROWS]
LABELS = [["B-X", "O", "B-X"], ["O"]]

COLUMNS = [
    "-DOCSTART- O\n\n# id = 1\nAnn N B-X\nleft V O\n\n# # O\nZoë N B-X\n",
    "New York\tB-X\r\nis\tO\r\n\t\r\n#tag\tO",
    "# text = a\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n1\ta\ta\tX\tx\t_\t0\tr\t_\t_\n"
    "2\tb\tb\tY\ty\t_\t1\tr\t_\t_\n2.1\tc\t_\tZ\t_\t_\t_\t_\t_\t_\n\n",
]
FEATURES = ["@weight:2\nA\tw=a\\:b\tn:0.5\t" + "long" * 9 + "\nB\tn:-1e3\tx\\\\\n\n:\tw=c:1:2\n"]
TEMPLATES = [
    '# c\nU0:%x[0,0]/%x[-2,1]\nU1:%x[1,0|lower|suffix(2)]\nU2:%x[0,0|matches("^A")]\nB\nB1:%x[0,1]',
    "U:bias\nU%x[32,0|nfc|shape|collapse|prefix(1)]%x[0,1|in(list)]\n",
]
PIECES = [
    *b'\n\r\t #:\\%[],|()"-0\x00\xff',
    *(text.encode() for text in ("\n\n", "\ufeff", "\u3000", "\u2028", "語", "😀", "é")),
    *(b"nan", b"1e99", b"9" * 30, b"@weight:", b"%x[0,0]", b"-DOCSTART-", b"a" * 300),
]
WORDS = [0, 1, 2, 255, 10_000, 2**14, 2**31 - 1, 2**31, 2**32 - 1]
VALUES = [None, True, -1, 0, 1, 7, 2**31, 10**30, 0.5, float("nan"), "", "x", [], [-1], [[]], {}]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        piece = rng.choice(PIECES)
        piece = bytes([piece]) if isinstance(piece, int) else piece
        patch = rng.choice([piece, piece, b"", data[other : other + rng.randrange(40)]])
        data[at : at + rng.choice([0, 0, 1, 1, 5])] = patch
    return bytes(data[: rng.randint(0, len(data))] if rng.random() < 0.1 else data)


def overwritten(data, rng):
    """Of the same length, so that offsets stay near what they were."""
    data = bytearray(data)
    busy = [at for at in range(len(data)) if any(data[at : at + 4])] or [0]
    for _ in range(rng.choice([1, 1, 3])):
        word = rng.choice([*WORDS, len(data), rng.choice(busy)]).to_bytes(4, "little")
        at, patch = rng.choice(busy), rng.choice([word, word[:1], rng.randbytes(1)])
        data[at : at + len(patch)] = patch
    return bytes(data)


def accepted(call, *also):
    """The result, or None if the input is refused."""
    with suppress(ValueError, *also):
        return call()


def fuzz_columns(rng):
    data = damaged(rng.choice(COLUMNS).encode(), rng)
    options = {"label": rng.choice(["auto", "auto", None, 0]), "unknown": rng.choice([None, "O"])}
    sentences = accepted(lambda: list(read_conll(io.BytesIO(data), **options)))
    if not sentences:
        return False
    assert all(len(sentence) for sentence in sentences)
    as_crlf = re.sub(rb"\r*\n", b"\r\n", data)
    assert list(read_conll(io.BytesIO(as_crlf), **options)) == sentences
    (reader,) = readers_of(read_conll(io.BytesIO(data), **options))
    tagged = "".join(annotate(reader, lambda each: (["\0"] * len(s) for s in each), 3))
    assert tagged.count("\0") == sum(map(len, sentences))
    assert tagged.count("\n") == data.count(b"\n")
    return True


def written(rng, is_table):
    names = [name for name in LAYOUTS if (".csv" in name or ".json" in name) == is_table]
    return damaged(LAYOUTS[rng.choice(names)](random_corpus(rng)[:5]).encode(), rng)


def fuzz_layouts(rng):
    return trains(partial(read_conll, io.BytesIO(written(rng, False))), rng)


def fuzz_tables(rng):
    data = written(rng, True)
    if rng.random() < 0.1:
        data = overwritten(parquet_file(), rng)
    (stream := io.BytesIO(data)).name = "a.parquet" if data.startswith(b"PAR1") else "a"
    if not trains(partial(read_table, stream), rng):
        return False
    stream.seek(0)
    (reader,) = readers_of(read_table(stream, skip_bad_rows=True))
    tagged = accepted(
        lambda: "".join(annotate_table(reader, lambda X: (["Q"] * len(s) for s in X)))
    )
    assert tagged is None or "Q" in tagged
    return True


@cache
def parquet_file():
    table = pyarrow.Table.from_pylist(records(random_corpus(random.Random(0))[:3]))
    pyarrow.parquet.write_table(table, stream := io.BytesIO())
    return stream.getvalue()


def trains(read, rng):
    corpus = read(skip_bad_rows=rng.random() < 0.3)
    if not accepted(lambda: len(corpus)):
        return False
    assert corpus.summary().n_tokens == sum(map(len, corpus)) and str(corpus.summary())
    if crf := accepted(lambda: CRF("ap", max_iterations=1).fit(corpus)):
        assert list(map(len, crf.predict(corpus))) == list(map(len, corpus))
    return True


def fuzz_features(rng):
    data = damaged(rng.choice(FEATURES).encode(), rng)
    sentences = accepted(lambda: list(read_features(io.BytesIO(data))))
    crf = sentences and accepted(lambda: CRF("ap", max_iterations=1).fit(sentences))
    if not crf:
        return False
    direct, by_objects = map(crf.predict_proba, (read_features(io.BytesIO(data)), sentences))
    assert list(map(len, direct)) == list(map(len, by_objects)) == list(map(len, sentences))
    assert np.isfinite(np.concatenate(direct)).all()
    return True


def fuzz_templates(rng):
    text = damaged(rng.choice(TEMPLATES).encode(), rng).decode(errors="replace")
    template = accepted(lambda: Template(text, {"list": ["N"]}))
    crf = template and accepted(
        lambda: CRF("ap", template=template, max_iterations=1).fit(ROWS, LABELS)
    )
    if crf:
        assert fastcrf.load(saved(crf)).predict(ROWS) == crf.predict(ROWS)
    return bool(crf)


def saved(model, format="fastcrf"):
    model.save(stream := io.BytesIO(), format)
    return stream.getvalue()


@cache
def model_files():
    return [
        (saved(CRF(template=Template(TEMPLATES[0])).fit(ROWS, LABELS)), ROWS),
        (
            saved(
                MEMM(edge_prefix="edge", topology="IOB2", label_bias={"O": 1}).fit(DICTS, LABELS)
            ),
            DICTS,
        ),
        (saved(HMM().fit(ROWS, LABELS)), ROWS),
    ]


@cache
def crfsuite():
    return saved(CRF(constraints=None).fit(DICTS, LABELS), "crfsuite")


def with_another_value(node, rng):
    if not node or not isinstance(node, dict | list) or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    node[key] = with_another_value(node[key], rng)
    return node


def with_another_array(array, rng):
    flat = array.ravel().copy()
    if flat.size and rng.random() < 0.6:
        flat = flat.astype(rng.choice([flat.dtype, flat.dtype, np.int64]))
        flat[rng.randrange(flat.size)] = np.array(rng.choice([*WORDS, -1, -(2**62)])).astype(
            flat.dtype
        )
        return flat.reshape(array.shape)
    return rng.choice(
        [flat[1:], flat[::-1], flat[:0], array.T, array[None], array.astype(rng.choice("?bQd"))]
    )


def fuzz_models(rng):
    """The archive is sound, or its checksums would catch nearly everything."""
    data, X = rng.choice(model_files())
    arrays = dict(np.load(io.BytesIO(data)))
    name = rng.choice([*arrays, "header", "header", "header"])
    if name == "header":
        header = with_another_value(json.loads(arrays[name].tobytes()), rng)
        arrays[name] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    elif rng.random() < 0.8:
        arrays[name] = with_another_array(arrays[name], rng)
    np.savez(stream := io.BytesIO(), **arrays)
    if rng.random() < 0.2:
        with zipfile.ZipFile(stream) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
            for member in old.namelist():
                content = old.read(member)
                new.writestr(member, damaged(content, rng) if member == f"{name}.npy" else content)
    data = stream.getvalue()
    return works(overwritten(data, rng) if rng.random() < 0.1 else data, X)


def fuzz_crfsuite_models(rng):
    return works(rng.choice([overwritten, overwritten, damaged])(crfsuite(), rng), DICTS)


def works(data, X):
    model = accepted(lambda: fastcrf.load(data))
    if model is None:
        return False
    assert repr(model) and model.summary_ and len(model.top_features()) == len(model.classes_)
    assert fastcrf.load(saved(model)).state_features_ == model.state_features_
    # It may now be a model for other input, or one with no legal path.
    if marginals := accepted(lambda: model.predict_proba(X), TypeError):
        np.testing.assert_allclose(np.concatenate(marginals).sum(axis=1), 1, atol=1e-3)
        assert len(model.predict_single(X[0])) == len(model.predict_nbest(X, 3)[0][0].labels) == 3
        assert len(model.predict_spans(X)) == len(X)
    return True


PARSERS = {
    "columns": fuzz_columns,
    "layouts": fuzz_layouts,
    "tables": fuzz_tables,
    "exports": exports,
    "features": fuzz_features,
    "templates": fuzz_templates,
    "models": fuzz_models,
    "crfsuite-models": fuzz_crfsuite_models,
}


def run_case(parser, seed):
    """Whether the input was accepted."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return PARSERS[parser](random.Random(seed))
    except Exception as error:
        raise AssertionError(f"to repeat it: run_case({parser!r}, {seed})") from error


def fuzz(seconds, parser):
    first, deadline = random.randrange(10**12), time.monotonic() + seconds
    print(f"{parser}: from the seed {first}", flush=True)
    seeds = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first))
    results = [run_case(parser, seed) for seed in seeds]
    print(f"{parser}: {len(results):,} cases, {sum(results):,} accepted", flush=True)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="*", help=f"default: {' '.join(PARSERS)}")
    options.add_argument("--seconds", type=float, default=300, help="for each (default: 300)")
    given = options.parse_args()
    with ProcessPoolExecutor(len(PARSERS)) as pool:
        list(pool.map(partial(fuzz, given.seconds), given.parsers or PARSERS))
