"""Known results on public corpora. These skip without FASTCRF_DATA."""

import pytest

from benchmarks.workloads import CHUNK_TEMPLATE, WORKLOADS
from fastcrf import CRF, Template, read_conll, read_features
from fastcrf.labels import LabelIds
from fastcrf.schemes import allowed_pairs, count_pairs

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
