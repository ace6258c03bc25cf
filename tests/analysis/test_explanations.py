"""`explain`, `top_features`, and the pictures."""

from html.parser import HTMLParser

import numpy as np
import pytest
import scipy.sparse

import fastcrf
from fastcrf import CRF
from fastcrf.cli import main

from ..kernels.test_posterior import Case

HOSTILE = "<script>alert(1)</script>\"'&amp;</style><img/src=x>"


@pytest.mark.parametrize("seed", range(8))
def test_contributions_add_up_to_the_score_by_enumeration(seed):
    case = Case(seed)
    for tokens, scores, best in zip(case.X, case.scores, case.crf.predict(case.X), strict=True):
        other = list(scores)[case.rng.integers(len(scores))]
        for given, labels in ((None, best), (iter(other), other)):
            explanation = case.crf.explain(tokens, given)
            assert [token.label for token in explanation.tokens] == list(labels)
            total = sum(c.value * c.weight for t in explanation.tokens for c in t.contributions)
            assert explanation.score == pytest.approx(total)
            assert total == pytest.approx(scores[tuple(labels)], abs=1e-5)


def test_each_contribution_is_named_and_at_its_token():
    X = [[{"a": 2.0}, {"b": True, "e": -1.0}]]
    crf = CRF(edge_prefix="e", label_bias={"Y": 0.25}).fit(X, [["X", "Y"]])
    first, second = crf.explain(X[0]).tokens
    assert first.contributions == [("a", 2, crf.state_features_["a", "X"])]
    assert sorted(second.contributions) == [
        ("(after X)", 1, crf.transition_features_["X", "Y"]),
        ("(label bias)", 1, 0.25),
        ("b", 1, crf.state_features_["b", "Y"]),
        ("e (after X)", -1, crf.edge_features_["e", "X", "Y"]),
    ]
    assert str(crf.explain(X[0])).startswith("token 0  X")
    with pytest.raises(ValueError, match="lacks the label 'Z'"):
        crf.explain(X[0], ["X", "Z"])
    with pytest.raises(ValueError, match="2 tokens but 1 labels"):
        crf.explain(X[0], ["X"])


def test_matrices_and_sentences_are_explained(demo_crf, demo_dir):
    crf = CRF().fit([np.eye(2)], [["X", "Y"]])
    dense, sparse = (crf.explain(form(np.eye(2))) for form in (np.array, scipy.sparse.csr_array))
    assert dense == sparse and dense.score > 0
    sentence = fastcrf.read_conll(demo_dir / "test.conll")[0]
    assert str(demo_crf.explain(sentence)) == str(demo_crf.explain(word for (word,) in sentence))
    assert demo_crf.explain("To Oslo.") == demo_crf.explain(["To", "Oslo", "."])


@pytest.mark.parametrize("sign", [1, -1])
def test_top_features(sign, demo_crf):
    for label, features in demo_crf.top_features(4, negative=sign < 0).items():
        weights = {a: w for (a, to), w in demo_crf.state_features_.items() if to == label}
        pairs = demo_crf.transition_features_.items()
        weights |= {f"(after {a})": w for (a, to), w in pairs if to == label}
        expected = sorted((sign * w for w in weights.values() if sign * w > 0), reverse=True)[:4]
        assert [sign * weight for _, weight in features] == expected
        assert all(weights[name] == weight for name, weight in features)


def test_confusions():
    report = fastcrf.evaluate([list("AABBBC")], [list("ABCCBC")])
    assert list(report.confusions.items()) == [(("B", "C"), 2), (("A", "B"), 1)]
    assert report.to_dict()["confusions"] == [["B", "C", 2], ["A", "B", 1]]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_on_every_page(tmp_path):
    X, y = [[HOSTILE, "b"]], [[f"B-{HOSTILE}", "O"]]
    template = fastcrf.Template("U%x[0,0]\nB%x[-1,0]\nB")
    crf = CRF(c2=0.01, template=template, label_bias={y[0][0]: 0.1}, tokenizer=str.split).fit(X, y)
    crf.save(model := tmp_path / "<script>")
    assert main(["inspect", str(model), "--html", str(tmp_path / "page")]) == 0
    shown = (
        crf,
        crf.evaluate(X, [y[0][::-1]]),
        crf.explain(X[0]),
        crf.tag_text(f"{HOSTILE} b <img>"),
    )
    for html in [*(thing._repr_html_() for thing in shown), (tmp_path / "page").read_text("utf-8")]:
        page = Page(html)
        assert HOSTILE in page.text
        assert not page.tags & {"script", "img"} and not page.attributes & {"src", "'&amp;<"}


def test_tagged_text_shows_all_of_the_text_in_order(demo_crf):
    page = Page(demo_crf.tag_text(" Maria Lopez  flew to\nLisbon. ")._repr_html_())
    assert page.text.endswith(" Maria LopezPER  flew to\nLisbonLOC. ")
    assert "mark" in page.tags


def test_pictures_of_nothing_and_of_many_labels(random_data):
    assert CRF()._repr_html_() is None
    empty = CRF(c1=100).fit([["a", "b"]], [["X", "Y"]])
    for thing in (empty, empty.explain(["a"]), empty.explain([]), fastcrf.evaluate([], [])):
        assert "div" in Page(thing._repr_html_()).tags
    text = Page(CRF(max_iterations=2).fit(*random_data(70))._repr_html_()).text
    assert "the 50 labels with the most weight" in text and "features of 50 labels" in text
