"""Every tool's export of spans reads as it was annotated, or is refused with the true cause."""

import io
import json
import pickle
import random
import zipfile
from types import SimpleNamespace

import pytest

from fastcrf import CRF, read_spans
from fastcrf.corpora.exports import annotations, sources as containers
from fastcrf.corpora.spans import SpanReader, looks_like_spans, spans_of
from fastcrf.corpora.text import TextFile

from ..support.fuzzing_spans import exports

TEXT = "Ann met Bob"
ANN, BOB = (0, 3, "PER"), (8, 11, "PER")
# A word is a list of graphemes.
WORDS = [*map(list, ["Ann", "left", "Oslo", "北", "京", ".", "😀"]), ["🇳🇴"], ["Z", "o", "e\u0308"]]
LENGTHS = {
    "code-points": len,
    "utf-16": lambda grapheme: len(grapheme.encode("utf-16-le")) // 2,
    "crlf": lambda grapheme: len(grapheme.replace("\r\n", "\n")),
    "utf-16-crlf": lambda grapheme: len(grapheme.replace("\r\n", "\n").encode("utf-16-le")) // 2,
    "graphemes": lambda grapheme: 1,
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def found(corpus):
    return [(s.text, [span[:3] for span in spans_of(s)]) for s in corpus]


def values(spans):
    return [{"start": a, "end": b, "labels": [kind], "text": said} for a, b, kind, said in spans]


def annotation(*spans, **fields):
    quoted = [(*span, TEXT[span[0] : span[1]])[:4] for span in spans]
    return {"result": [{"from_name": "ner", "value": v} for v in values(quoted)]} | fields


def task(*annotations, **data):
    return {"id": 7, "data": data or {"text": TEXT}, "annotations": list(annotations)}


def objects(spans):
    return [{"start": a, "end": b, "label": kind} for a, b, kind, *_ in spans]


def cluener(spans):
    label = {}
    for start, end, kind, said in spans:
        label.setdefault(kind, {}).setdefault(said, []).append([start, end - 1])
    return label


class Doc(list):
    """This stands in for spaCy's `Doc`, which is a sequence of tokens."""

    def __init__(self, text, spans, missing=()):
        super().__init__(
            SimpleNamespace(
                idx=text.index(word), text=word, ent_iob_="" if word in missing else "O"
            )
            for word in text.split()
        )
        self.text = text
        self.ents = [SimpleNamespace(start_char=a, end_char=b, label_=k) for a, b, k in spans]


RECORDS = {
    "doccano": lambda n, text, spans: {"text": text, "label": [s[:3] for s in spans]},
    "Prodigy": lambda n, text, spans: {"text": text, "spans": objects(spans), "answer": "accept"},
    "spaCy": lambda n, text, spans: (text, {"entities": [s[:3] for s in spans]}),
    "CLUENER": lambda n, text, spans: {"text": text, "label": cluener(spans)},
    "Label Studio": lambda n, text, spans: task(annotation(*spans), url="-", body=text),
    "JSON-MIN": lambda n, text, spans: {
        "id": n,
        "body": text,
        "annotation_id": n,
        "label": values(spans),
    },
}


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.jsonl", content)
    return stream.getvalue()


def tagged(corpus, predict=lambda record: []):
    """Return what `fastcrf tag` would write."""
    records = [record for burst in corpus.source.bursts() for record in burst]
    file_is_annotated = any(record.is_annotated for record in records)
    return lines(
        *(r.with_predictions(predict(r), file_is_annotated=file_is_annotated) for r in records)
    )


def random_document(rng, unit):
    """Return a text, its spans in code points, and those in `unit` with their own texts."""
    graphemes, ranges = [], []
    for _ in range(rng.randint(1, 8)):
        start = len(graphemes)
        for _ in range(rng.randint(1, 2)):
            graphemes += [*rng.choice(WORDS), rng.choice([" ", " ", "\r\n"])]
        if rng.random() < 0.5:
            ranges.append((start, len(graphemes) - 1, rng.choice(["PER", "LOC"])))

    def counted(length):
        return [
            (sum(map(length, graphemes[:a])), sum(map(length, graphemes[:b])), kind)
            for a, b, kind in ranges
        ]

    text, spans = "".join(graphemes), counted(len)
    pairs = zip(counted(LENGTHS[unit]), spans, strict=True)
    return text, spans, [(*span, text[a:b]) for span, (a, b, _) in pairs]


@pytest.mark.filterwarnings("ignore:.*tagged.jsonl.*spans do not start and end")
@pytest.mark.parametrize("unit", LENGTHS)
@pytest.mark.parametrize("tool", [*RECORDS, "brat"])
def test_any_corpus_reads_back_the_same(tool, unit, write, tmp_path):
    rng = random.Random(f"{tool} {unit}")
    documents = [random_document(rng, unit) for _ in range(40)]
    expected = [document[:2] for document in documents]
    if tool == "brat":
        for n, (text, _, spans) in enumerate(documents):
            rows = (f"T1\t{kind} {a} {b}\t{' '.join(said.split())}\n" for a, b, kind, said in spans)
            write(text, f"{n:02}.txt"), write("".join(rows), f"{n:02}.ann")
        sources = [tmp_path]
    else:
        records = [RECORDS[tool](n, text, spans) for n, (text, _, spans) in enumerate(documents)]
        sources = [records, write(json.dumps(records, indent=rng.choice([None, 1])), "a.json")]
        if tool != "Label Studio":  # Its first task may not show which string is the text.
            sources += [
                write(lines(*records), "a.jsonl"),
                write(zipped(all=lines(*records)), "a.zip"),
            ]
    guess = [{"start": 0, "end": 1, "type": "X", "probability": 0.5}]
    for source in sources:
        assert found(read_spans(source)) == found(read_spans(source, offsets=unit)) == expected
        for predict in (lambda r: [], lambda r: guess * (r.number % 2)):
            copy = read_spans(write(tagged(read_spans(source), predict), "tagged.jsonl"))
            assert found(copy) == expected
            pairs = list(copy.source.gold_and_predicted())
            assert len(pairs) == len(list(copy.source.predictions())) == len(expected)
            assert {label for _, labels in pairs for label in labels} <= {"O", "B-X"}


def test_a_later_line_settles_the_unit():
    doubtful = {"text": "😀我在北京工作", "label": [[4, 6, "LOC"]]}
    with pytest.raises(
        ValueError, match=r"'code-points'` to read '京工', or .*16'` to read '北京'"
    ):
        list(read_spans([doubtful]))
    clue = {"text": "😀 Ann left", "label": [[3, 6, "PER"]]}
    tokens = doubtful | {"tokens": [{"text": "北京", "start": 4, "end": 6}]}
    for records in ([doubtful, {"text": "a"}, clue], [tokens]):
        assert found(read_spans(records))[0][1] == [(3, 5, "LOC")]
    with pytest.raises(ValueError, match=r"record 3: .*`offsets='code-points'` to read 'Ann'"):
        list(read_spans([clue, clue, clue | {"label": [[2, 5, "PER"]]}]))


def test_label_studio_gives_only_gold_annotations(write):
    unlabelled = task() | {"predictions": [annotation(BOB)]}
    tasks = [
        unlabelled,
        {"data": {"text": TEXT}},
        task(annotation(BOB, was_cancelled=True), annotation(ANN)),
        task(annotation(BOB), annotation(ANN, ground_truth=True)),
        task(annotation()),
    ]
    for corpus in read_spans(tasks), read_spans(write(tagged(read_spans(tasks)))):
        assert found(corpus) == found(corpus) == [(TEXT, [ANN]), (TEXT, [ANN]), (TEXT, [])]
        assert corpus.source.format == "Label Studio"
        assert corpus.source.skipped == {
            "unlabelled tasks": 2,
            "cancelled annotations": 1,
            "other annotations of a task": 1,
        }


def test_annotators_who_disagree_need_an_option(write):
    full = [task(annotation(ANN, completed_by=1), annotation(BOB, completed_by={"id": 2}))]
    rows = [
        {"id": 1, "text": TEXT, "annotator": n, "annotation_id": n, "label": values([(*s, None)])}
        for n, s in ((1, ANN), (2, BOB))
    ]
    members = {str(n): lines({"text": TEXT, "label": [s]}) for n, s in ((1, ANN), (2, BOB))}
    archive = write(zipped(**members, unknown=lines({"text": "a", "label": []})), "a.zip")
    for source in full, [{"id": 0, "text": "unlabelled"}, *rows], archive:
        for each in source, write(tagged(read_spans(source))):
            with pytest.raises(ValueError, match="`annotator='1'`"):
                list(read_spans(each))
            assert found(read_spans(each, annotator=2)) == [(TEXT, [BOB])]
            with pytest.raises(ValueError, match="nothing is by `annotator='3'`; it has 1, 2"):
                list(read_spans(each, annotator=3))


def test_prodigys_answers(write, monkeypatch):
    def ask(span, answer="accept", text=TEXT):
        return {"text": text, "_is_binary": True, "answer": answer, "spans": objects([span])}

    answers = [ask(ANN), ask(ANN, text="Eve"), ask((4, 7, "X"), "reject"), ask(BOB)]
    for corpus in read_spans(answers), read_spans(write(tagged(read_spans(answers)))):
        assert corpus.labels == [["B-PER", None, "B-PER"], ["B-PER"]]
        assert corpus.source.skipped == {"rejected answers": 1}
    assert next(corpus.source.gold_and_predicted()) == (["B-PER", None, "B-PER"], ["O"] * 3)
    monkeypatch.setattr(annotations, "MAX_OPEN_TEXTS", 1)
    assert len(read_spans(answers)) == 3
    ann, bob = objects([ANN, BOB])
    spans = [ann | {"answer": "reject"}, bob | {"answer": "ignore"}]
    assert read_spans([{"text": TEXT, "spans": spans}]).labels == [["O", "O", None]]


def test_docs_keep_their_missing_annotation(write):
    docs = [Doc(TEXT, [ANN], missing=["Bob"]), Doc("Eve", [], missing=["Eve"])]
    for source in docs, iter(docs), write(tagged(read_spans(docs))):
        assert read_spans(source).labels == [["B-PER", "O", None], [None]]
    assert CRF(c2=0.01).fit(read_spans(docs[0])).tag_text(TEXT)[0].text == "Ann"


def test_brat(write, tmp_path):
    write("Bank of\r\nOslo hired Ann and Eve Lee", "a.txt"), write("nobody", "b.txt")
    rows = "T1\tORG 0 7;9 13\tBank of Oslo\r\nT2\tLOC 9 13\tOslo\r\nA1\tSure T1\r\n"
    with pytest.raises(ValueError, match=r"a\.ann: .* overlaps .*`overlaps='longest'`"):
        list(read_spans(write(rows, "a.ann")))
    write(rows + "T3\tPER 20 23;32 35\tAnn Lee", "a.ann")
    with pytest.raises(ValueError, match=r"T3 on line 4 is discontinuous.*`overlaps='longest'`"):
        list(read_spans(TextFile(tmp_path, "utf-8")))
    corpus = read_spans(tmp_path, overlaps="longest")
    assert found(corpus)[0][1] == [(0, 13, "ORG"), (20, 23, "PER")]
    assert (corpus.source.format, sum(corpus.source.skipped.values())) == ("brat", 4)
    with pytest.raises(ValueError, match=r"b\.ann, line 1: expected a line like"):
        list(read_spans(write("T1 PER", "b.ann")))
    with pytest.raises(ValueError, match=r"c\.txt, is missing"):
        list(read_spans(write("", "c.ann")))


def test_keys_and_numbers():
    for record in (
        {"label": [[0.0, "3", "PER"]]},
        {"entities": ["Ann"], "label": [ANN]},
        {"entities": [ANN], "labels": ["news"], "other": [BOB]},
    ):
        assert found(read_spans([{"text": TEXT} | record])) == [(TEXT, [ANN])]
    with pytest.raises(ValueError, match="is not a span"):
        list(read_spans([{"text": TEXT, "label": [[0, 2.5, "PER"]]}]))
    for empty in {}, {"label": []}:
        with pytest.raises(ValueError, match=r"record 1: .*`key='ner'`"):
            list(read_spans([{"text": TEXT, "ner": [ANN]} | empty]))
    with pytest.raises(ValueError, match=r"\(task 7\): the text may be under 'a' or 'b'"):
        list(read_spans([task(annotation(), a="x", b="y")]))


def test_an_array_has_a_limit_but_its_lines_do_not(write, monkeypatch):
    content = json.dumps([{"text": TEXT, "meta": "x" * (17 << 20)}])
    assert len(read_spans(write(content))) == 1
    with pytest.raises(ValueError, match="line 3: not valid JSON"):
        list(read_spans(write('[\n{"text": "a"},\n]')))
    monkeypatch.setattr(containers, "MAX_ARRAY", 10)
    for source in write('[{"text": "a"}]'), io.BytesIO(b'[{"text": "a"}]'):
        with pytest.raises(ValueError, match=r"loaded whole.*JSON Lines"):
            list(read_spans(source))


def test_only_json_lines_may_be_replaced(write):
    record = {"text": TEXT, "label": [ANN]}
    assert containers.is_json_lines(read_spans(write(lines(record))).source.file)
    for content in json.dumps([record]), json.dumps(record, indent=1), zipped(a=lines(record)):
        corpus = read_spans(write(content))
        assert not containers.is_json_lines(corpus.source.file) and found(corpus) == [(TEXT, [ANN])]


def test_an_old_pickle_of_a_reader(write):
    reader = SpanReader.__new__(SpanReader)
    file = TextFile(write(lines({"text": TEXT, "label": [ANN]})), "utf-8")
    vars(reader).update(file=file, tokenizer="words", offsets="auto")
    assert found(pickle.loads(pickle.dumps(reader))) == [(TEXT, [ANN])]


def test_spans_are_told_from_rows_of_a_table():
    for spans in [], [(*ANN, "Ann")]:
        assert all(looks_like_spans(record(1, TEXT, spans)) for record in RECORDS.values())
    assert looks_like_spans(Doc(TEXT, [])) and looks_like_spans({"text": TEXT})
    row = {"tokens": ["Ann"], "ner_tags": [1]}
    rows = [row, row | {"text": "Ann"}, {"text": "Ann", "tokens": ["Ann"], "labels": ["B-PER"]}]
    rows += [{"word": "Ann", "tag": "O"}, {"text": "Ann", "tag": "O"}, [("Ann", "O")], "Ann"]
    assert not any(map(looks_like_spans, rows))


@pytest.mark.filterwarnings("ignore")
def test_damaged_exports_raise_only_value_errors():
    assert sum(exports(random.Random(seed)) for seed in range(400)) > 20
