"""Known results on public corpora. These skip without FASTCRF_DATA."""

import random
import re
from functools import partial

import pycrfsuite
import pytest

from benchmarks import corpora
from benchmarks.running_text import as_record, span_f1, write_records
from benchmarks.workloads import CHUNK_TEMPLATE, WORKLOADS
from fastcrf import CRF, Template, evaluate, read_conll, read_features, read_segmented, read_spans
from fastcrf.labels.ids import LabelIds
from fastcrf.labels.schemes import allowed_pairs, count_pairs

AS_CRFSUITE = {"all_possible_transitions": False, "constraints": None}


@pytest.mark.parametrize("route", ["template", "lists", "feature file"])
def test_chunking_equals_crfsuite(route, data_dir, tmp_path):
    def load(split):
        if route == "template":
            return [read_conll(data_dir / "conll2000" / f"{split}.txt")]
        if route == "lists":
            return WORKLOADS["chunk"].load(split)
        return [read_features(WORKLOADS["chunk"].feature_file(split, None, tmp_path))]

    template = Template(CHUNK_TEMPLATE) if route == "template" else None
    crf = CRF(template=template, **AS_CRFSUITE).fit(*load("train"))
    assert crf.n_weights_ == 456_468
    assert 12887 < crf.loss_ <= 12888.5
    assert crf.evaluate(*load("test")).f1 == pytest.approx(0.9356, abs=0.001)


@pytest.mark.parametrize(
    ("name", "n_weights", "objective"),
    [
        ("pos", 269_479, 17330.09 * 1.0001),
        ("morph", 47_212, 6661.71 * 1.0001),
        ("ner", 96_120, 7166.55),
    ],
)
def test_objectives_equal_crfsuites(name, n_weights, objective, data_dir):
    crf = CRF(**WORKLOADS[name].settings).fit(*WORKLOADS[name].load("train"))
    assert crf.n_weights_ == n_weights
    assert crf.loss_ <= objective


@pytest.mark.parametrize(
    ("path", "splits", "encoding", "scheme", "f1"),
    [
        ("conll2000/{}.txt", ("train", "test"), "utf-8", "IOB2", 0.939),
        ("conll2002-es/esp.{}", ("train", "testb"), "latin-1", "IOB2", 0.800),
        ("ud-english-ewt/en_ewt-ud-{}.conllu", ("train", "test"), "utf-8", None, 0.947),
    ],
)
def test_no_options_are_needed(path, splits, encoding, scheme, f1, data_dir):
    train, test = (read_conll(data_dir / path.format(s), encoding=encoding) for s in splits)
    crf = CRF().fit(train)
    assert crf.scheme_ == scheme
    assert crf.evaluate(test).f1 >= f1
    if scheme:
        predicted = LabelIds(crf.classes_).flatten(crf.predict(test), "y")
        pairs = count_pairs(*predicted, len(crf.classes_))
        assert not pairs[~allowed_pairs(crf.classes_, scheme)].any()


@pytest.mark.parametrize(
    ("data", "template", "encoding"),
    [
        ("japanese-ne/train.data", "japanese-ne/template", "euc-jp"),
        ("cora-citations/cora.train", "cora-citations/parsCit.template", "latin-1"),
    ],
)
def test_crfpp_templates_work_unchanged(data, template, encoding, data_dir):
    corpus = read_conll(data_dir / data, encoding=encoding)
    assert CRF(template=Template.from_file(data_dir / template)).fit(corpus).score(corpus) > 0.98


@pytest.mark.parametrize(
    ("template", "n_sentences", "min_freq", "n_weights", "lowest", "highest"),
    [
        ("edge.tpl", 300, 0, 66_671, 1295.96, 1295.99),
        ("edge.tpl", 300, 3, 29_602, 1407.52, 1407.55),
        ("chunk.tpl", None, 3, 1_679_700, 9030, 9042),
    ],
)
def test_crfpp_reference(template, n_sentences, min_freq, n_weights, lowest, highest, data_dir):
    template = Template.from_file(data_dir / "templates" / template)
    crf = CRF(template=template, c2=0.5, all_possible_states=True, min_freq=min_freq)
    crf.fit(read_conll(data_dir / "conll2000/train.txt")[:n_sentences])
    assert crf.n_weights_ == n_weights
    assert lowest <= crf.loss_ <= highest


def test_handwriting_from_arrays(data_dir):
    crf = CRF().fit(*WORKLOADS["ocr"].load("train"))
    assert crf.n_weights_ == 4030 and 10102 < crf.loss_ <= 10103.7
    assert crf.score(*WORKLOADS["ocr"].load("test")) == pytest.approx(0.858, abs=0.002)


@pytest.fixture(scope="module")
def chunker(data_dir):
    train, test = (list(read_conll(data_dir / f"conll2000/{n}.txt")) for n in ("train", "test"))
    return CRF(template=Template(CHUNK_TEMPLATE)).fit(train), train, test


def test_half_the_labels_hidden(chunker):
    full, train, test = chunker
    rng = random.Random(0)
    y = [[label if rng.random() < 0.5 else None for label in s.labels] for s in train]
    assert (
        CRF(template=full.template).fit(train, y).evaluate(test).f1 > full.evaluate(test).f1 - 0.015
    )


def test_going_on_after_five_percent_more_data(chunker):
    cold, train, test = chunker
    cut = len(train) * 20 // 21
    old = CRF(template=cold.template).fit(train[:cut])
    warm = CRF().fit(train, warm_start=old)
    assert warm.loss_ == pytest.approx(cold.loss_, rel=1e-5)
    far = [sum(loss > 1.01 * cold.loss_ for loss, _ in crf.history_) for crf in (warm, cold)]
    assert far[0] < far[1] / 2
    before = old.evaluate(test).f1
    assert old.partial_fit(train[cut:]).evaluate(test).f1 > before - 0.001


def test_running_text_scores_nearly_as_gold_tokens_do(data_dir, tmp_path):
    spanish = corpora.SPANISH_NER
    train, test = ([as_record(r) for r in spanish.sentences(split)] for split in ("train", "test"))
    raw = CRF().fit(read_spans(write_records(tmp_path / "train.jsonl", train)))
    read = partial(read_conll, columns=[0], encoding=spanish.encoding)
    on_tokens = CRF().fit(read(spanish.path("train"))).evaluate(read(spanish.path("test"))).f1
    assert span_f1(test, raw.tag_texts(record["text"] for record in test)) > on_tokens - 0.015


def test_segmentation_is_no_worse_than_crfsuites_window(data_dir, write, tmp_path):
    def segmented(split):
        corpus = read_conll(data_dir / f"ud-chinese-gsdsimp/zh_gsdsimp-ud-{split}.conllu")
        text = "".join(" ".join(word for (word,) in sentence) + "\n" for sentence in corpus)
        return read_segmented(write(text, split))

    def window(characters):
        padded = ["<2", "<1", *characters, ">1", ">2"]
        grams = [(offset, n) for n in (1, 2) for offset in range(6 - n)]
        return [
            [f"{offset},{n}={padded[t + offset :][:n]}" for offset, n in grams]
            for t in range(len(characters))
        ]

    train, test = segmented("dev"), segmented("test")
    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for sentence in train:
        trainer.append(window(sentence), sentence.labels)
    trainer.train(str(tmp_path / "model"))
    tagger.open(str(tmp_path / "model"))
    theirs = evaluate(test.labels, [tagger.tag(window(sentence)) for sentence in test]).f1
    assert CRF().fit(train).evaluate(test).f1 >= theirs > 0.8


ENCODINGS = {"conll2002-es": "latin-1", "japanese-ne": "euc-jp"}
TABLES = [
    "conll2000/t*.txt",
    "conll2002-es/esp.*",
    "conlleval-sample/output.txt",
    "cora-citations/cora.train",
    "japanese-ne/*.data",
    "ud-*/*.conllu",
    "wnut17/[esw]*",
]


@pytest.mark.parametrize("pattern", TABLES)
def test_every_table_reads_as_it_is(pattern, data_dir):
    paths = list(data_dir.glob(pattern))
    assert paths
    for path in paths:
        encoding = ENCODINGS.get(path.parent.name, "utf-8")
        lines = path.read_bytes().decode(encoding).split("\n")
        if path.suffix == ".conllu":
            rows = [line.split("\t")[1:4] for line in lines if line.partition("\t")[0].isdigit()]
        else:
            rows = [re.findall("[^ \t\r]+", line) for line in lines]
        expected = [(row[0], row[-1]) for row in rows if row and row[0] != "-DOCSTART-"]
        corpus = read_conll(path, encoding=encoding)
        assert [(r[0], y) for s in corpus for r, y in zip(s, s.labels, strict=True)] == expected
