"""Write a corpus in each layout that the readers take, and its labels in each spelling."""

import csv
import io
import json

WORDS = [
    "the",
    "a",
    "of",
    "left",
    "saw",
    "in",
    "to",
    ".",
    ",",
    ";",
    "#",
    "-",
    "5,000",
    "3.5",
    "it's",
    '"',
    "=",
    "NA",
    "null",
    "Zoë",
    "語",
    "😀",
    "[",
    "]",
    "a\\b",
    "O",
]
NAMES = ["Ann", "Lee", "Oslo", "Acme", "O'Hara", "B-52", "İzmir"]


def random_corpus(rng):
    """Sentences of (word, IOB2 tag), of mixed lengths, whose entities never touch."""

    def sentence():
        rows = []
        for _ in range(rng.randint(1, 3)):
            kind, names = rng.choice(["PER", "LOC", "ORG"]), rng.choices(NAMES, k=rng.randint(1, 3))
            rows += [(name, f"{'I' if k else 'B'}-{kind}") for k, name in enumerate(names)]
            rows += [(word, "O") for word in rng.choices(WORDS, k=rng.randint(3, 6))]
        return [(rng.choice(WORDS), "O")] * rng.randint(0, 1) + rows

    return [sentence() for _ in range(rng.choice([4, 30, 400]))]


def columns(row, head="", between="\n"):
    def write(corpus):
        blocks = (
            "".join(row(s, n, *pair) + "\n" for n, pair in enumerate(rows, 1))
            for s, rows in enumerate(corpus, 1)
        )
        return head + between.join(blocks)

    return write


def sheet(head, rows, **dialect):
    def write(corpus):
        writer = csv.writer(text := io.StringIO(), **dialect)
        writer.writerows(head)
        for s, sentence in enumerate(corpus, 1):
            writer.writerows(rows(s, *map(list, zip(*sentence, strict=True))))
        return text.getvalue()

    return write


def records(corpus):
    return [
        {"id": k, "tokens": [w for w, _ in rows], "ner_tags": [t for _, t in rows]}
        for k, rows in enumerate(corpus)
    ]


def each_line(line):
    return lambda corpus: "".join(line(*zip(*rows, strict=True)) + "\n" for rows in corpus)


def numpy_repr(items):
    return "[" + " ".join(map(repr, items)) + "]"


LAYOUTS = {
    "plain.txt": columns(lambda s, n, w, t: f"{w} {t}"),
    "first.tsv": columns(lambda s, n, w, t: f"{t}\t{w}"),
    "numbered.tsv": columns(lambda s, n, w, t: f"{n}\t{w}\t{t}"),
    "offsets.tsv": columns(lambda s, n, w, t: f"{t}\t{9 * n}\t{9 * n + 5}\t{w}"),
    "ids.tsv": columns(lambda s, n, w, t: f"s{s}\t{w}\t{t}", between=""),
    "restarting.tsv": columns(lambda s, n, w, t: f"{n}\t{w}\t{t}", between=""),
    "titled.txt": columns(lambda s, n, w, t: f"{w} {t}", "Our second batch\n\nWord Tag\n"),
    "ragged.tsv": columns(lambda s, n, w, t: w + "\t" * (1 + (len(w) < 3)) + t),
    "plus.cupt": columns(lambda s, n, w, t: f"{n}\t{w}\t{t}", "# global.columns = ID FORM NE\n"),
    "spaced.csv": columns(lambda s, n, w, t: f"{w} {t}"),
    "slashes.txt": each_line(lambda words, tags: " ".join(map("{}/{}".format, words, tags))),
    "lines.tsv": each_line(lambda words, tags: f"{' '.join(words)}\t{' '.join(tags)}"),
    "excel.tsv": sheet([], lambda s, ws, ts: [*zip(ws, ts, strict=True), ["", ""]], delimiter="\t"),
    "gaps.csv": sheet([["word", "tag"]], lambda s, ws, ts: [*zip(ws, ts, strict=True), []]),
    "bare.csv": sheet([], lambda s, ws, ts: zip([s] * len(ws), ws, ts, strict=True)),
    "first-id.csv": sheet(
        [["\ufeffBatch 2", "", ""], ["Sentence #", "Mot", "Étiquette"]],
        lambda s, ws, ts: zip([f"S{s}", *[""] * len(ws)], ws, ts, strict=False),
        delimiter=";",
    ),
    "pandas.csv": sheet([["", "tokens", "tags"]], lambda s, ws, ts: [[s, ws, ts]]),
    "numpy.csv": sheet([["tokens", "tags"]], lambda s, ws, ts: [map(numpy_repr, (ws, ts))]),
    "joined.csv": sheet([["text", "labels"]], lambda s, ws, ts: [map(" ".join, (ws, ts))]),
    "joined.tsv": lambda corpus: "sentence\ttags\n" + LAYOUTS["lines.tsv"](corpus),
    "unusual.csv": sheet([["frase", "etiquetas"]], lambda s, ws, ts: [map(" ".join, (ws, ts))]),
    "lists.jsonl": lambda corpus: "".join(json.dumps(each) + "\n" for each in records(corpus)),
    "array.json": lambda corpus: json.dumps(records(corpus), indent=1),
}

SPELLINGS = {
    "IOB2": str,
    "lower case": str.lower,
    "suffix": lambda tag: "-".join(reversed(tag.split("-"))),
    "underscore": lambda tag: tag.replace("-", "_"),
    "GROBID": lambda tag: f"{'I-' * (tag[0] == 'B')}<{tag[2:] or 'other'}>",
    "bare": lambda tag: tag[2:] or "O",
}
