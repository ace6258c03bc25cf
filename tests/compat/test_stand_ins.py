"""The stand-ins, beside the packages that they stand in for."""

import copy
import gc
import json
import os
import pickle
import subprocess
import sys

import pycrfsuite
import pytest
import sklearn_crfsuite
import sklearn_crfsuite.metrics
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from fastcrf.compat import pycrfsuite as ours
from fastcrf.compat.sklearn_crfsuite import CRF, metrics, scorers

from ..formats.test_crfsuite import random_corpus, train

ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]
KEEP_NEGATIVE = {"feature.minfreq": -1e30}  # or CRFsuite drops pairs whose values sum below 0
X, Y = random_corpus(3)


def run_installed(code, *arguments, stdin="", cwd=None):
    command = [sys.executable, "-c", f"import fastcrf.compat; fastcrf.compat.install()\n{code}"]
    result = subprocess.run(
        [*command, *map(str, arguments)], input=stdin, capture_output=True, text=True, cwd=cwd
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "Averaged-Perceptron", "passive-aggressive"])
def test_parameters_and_their_defaults(algorithm):
    trainer, expected = ours.Trainer(algorithm), pycrfsuite.Trainer(algorithm).get_params()
    assert trainer.get_params() == expected
    assert all(type(trainer.get(name)) is type(value) for name, value in expected.items())
    assert all(map(trainer.help, trainer.params()))
    trainer.set("max_iterations", "7")
    assert trainer.get("max_iterations") == 7
    trainer.select(algorithm)
    assert trainer.get_params() == expected


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"c1": 0.3, "c2": 0.1, "num_memories": 100},
        {"feature.possible_states": True, "feature.possible_transitions": 1, "linesearch": "x"},
    ],
)
def test_the_same_model_and_log(params, tmp_path):
    logs, infos = [], []
    for module in (pycrfsuite, ours):
        settings = params | KEEP_NEGATIVE | {"delta": 1e-9}
        trainer = module.Trainer(params=settings, verbose=False)
        for index, (xseq, yseq) in enumerate(zip(X, Y, strict=True)):
            trainer.append(xseq, yseq, group=index % 3)
        trainer.append([], [])
        trainer.train(str(tmp_path / "model"), holdout=1)
        with ours.Tagger().open(tmp_path / "model") as tagger:  # their info fails on a newline
            infos.append(tagger.info())
        logs.append(trainer.logparser)
    assert infos[1].labels == infos[0].labels
    for key, weight in infos[0].state_features.items():
        assert infos[1].state_features.get(key, 0) == pytest.approx(weight, abs=0.01)
    assert logs[1].featgen_num_features == logs[0].featgen_num_features
    expected, found = (log.last_iteration for log in logs)
    assert found.keys() == expected.keys()
    for name in ("loss", "feature_norm", "avg_precision", "avg_recall", "avg_f1"):
        assert found[name] == pytest.approx(expected[name], rel=1e-3)
    assert found["item_accuracy"] == expected["item_accuracy"]
    assert found["instance_accuracy"] == expected["instance_accuracy"]
    for label, score in expected["scores"].items():
        assert tuple(found["scores"][label]) == pytest.approx(tuple(score), abs=1e-4)


@pytest.mark.parametrize(
    ("algorithm", "params", "n_iterations"),
    [
        ("lbfgs", {"epsilon": 1e9}, 1),
        ("lbfgs", {"period": 2, "delta": 10}, 3),
        ("l2sgd", {"period": 3, "delta": 1e9}, 4),
        ("ap", {"epsilon": 2}, 1),
        ("ap", {}, 20),
    ],
)
def test_stopping_rules(algorithm, params, n_iterations):
    assert len(train(ours, X, Y, "", algorithm, **params).logparser.iterations) == n_iterations


def test_hooks(capsys):
    events, lines = [], []

    class Watched(ours.Trainer):
        def message(self, message):
            lines.append(message)
            super().message(message)

        def on_iteration(self, log, info):
            events.append(info["num"])

        def on_featgen_end(self, log):
            events.append(self.logparser.featgen_num_features)

    trainer = Watched(params={"max_iterations": 2})
    assert trainer.logparser is None
    trainer.append([["a"], ["b"]], ["X", b"Y"])
    trainer.train("")
    assert events == [3, 1, 2] and lines == trainer.logparser.log
    assert trainer.logparser.last_log in capsys.readouterr().out
    trainer.verbose = False
    trainer.train("")
    assert events == [3, 1, 2] and capsys.readouterr().out == ""


def test_append_copies_its_input(tmp_path):
    trainer, token, labels = ours.Trainer(verbose=False), {}, []
    for word in "ab":
        token["word"], labels[:] = word, [word.upper()]
        trainer.append([token], labels)
    trainer.train(tmp_path / "model")
    tagger = ours.Tagger()
    tagger.open_inmemory((tmp_path / "model").read_bytes())
    tagger.set([token])
    token["word"] = "a"
    assert tagger.tag() == ["B"] and tagger.marginal("B", 0) > 0.5
    assert tagger.tag([token]) == ["A"] and tagger.marginal("B", 0) < 0.5


def test_info_dump_and_item_sequences(tmp_path):
    plain = [[{"a": 0.5, "b": "é"}, ["c", "c", "d"]], [["c"], {"a": 2}]]
    train(pycrfsuite, plain, [["X", "Y"], ["Y", "X"]], tmp_path / "model", "ap")
    results = []
    for module in (pycrfsuite, ours):
        tagger, items = module.Tagger(), module.ItemSequence(plain[0])
        tagger.open(str(tmp_path / "model"))
        tagger.dump(str(tmp_path / "dump"))
        tags = tagger.tag(items), round(tagger.marginal("X", 1), 5)
        empty = tagger.tag([]), tagger.probability([])
        dump = (tmp_path / "dump").read_bytes()
        results.append((vars(tagger.info()), dump, items.items(), repr(items), tags, empty))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda m, t: m.Trainer("newton"), ValueError),
        (lambda m, t: m.Trainer("ap", {"c1": 1}), ValueError),
        (lambda m, t: m.Trainer().append([["a"]], []), ValueError),
        (lambda m, t: m.Trainer().append([["a"]], [1]), TypeError),
        (lambda m, t: m.Trainer().append([{"a": None}], ["X"]), TypeError),
        (lambda m, t: m.Tagger().tag([["a"]]), ValueError),
        (lambda m, t: m.Tagger().info(), RuntimeError),
        (lambda m, t: m.Tagger().open("no such file"), FileNotFoundError),
        (lambda m, t: m.Tagger().open_inmemory(b"text" * 30), ValueError),
        (lambda m, t: t.marginal("X", 1), ValueError),
        (lambda m, t: t.marginal("X", -1), ValueError),
        (lambda m, t: t.marginal("Z", 0), RuntimeError),
        (lambda m, t: t.probability(["X", "X"]), ValueError),
        (lambda m, t: t.probability(["Z"]), RuntimeError),
        (lambda m, t: (t.close(), t.labels()), ValueError),
    ],
)
@pytest.mark.parametrize("module", [pycrfsuite, ours])
def test_the_same_errors(module, call, error, tmp_path):
    train(module, [[["a"], ["b"]]], [["X", "Y"]], tmp_path / "model")
    tagger = module.Tagger()
    tagger.open(str(tmp_path / "model"))
    tagger.set([["a"]])
    with pytest.raises(error):
        call(module, tagger)


def test_none_of_their_defects(tmp_path):
    with pytest.raises(ValueError, match="nothing to train on"):
        train(ours, [], [], tmp_path / "model")
    with pytest.raises(FileNotFoundError):
        train(ours, X, Y, tmp_path / "missing" / "model")
    crf = CRF(c2=0.01).fit([[{"a": -1}], [{}]], [["X"], ["Y"]])
    assert crf.predict_marginals_single([{"a": -1e4}]) == [{"X": 1, "Y": 0}]
    assert metrics.sequence_accuracy_score([["a", "b"]] * 2, [["a", "b"], ["a", "a"]]) == 0.5
    with pytest.raises(ValueError, match="y has 1 sequences"):
        CRF().fit(X, Y[:1])


def test_the_estimator():
    params = {"c1": 0.1, "c2": 0.2, "all_possible_transitions": True, "min_freq": -1e30}
    expected, crf = (kind(**params) for kind in (sklearn_crfsuite.CRF, CRF))
    assert crf.get_params() == expected.get_params()
    assert crf.classes_ is crf.state_features_ is crf.training_log_ is crf.size_ is None
    with pytest.raises(NotFittedError):
        crf.predict(X)
    expected.fit(X, Y)
    crf.fit(iter(X), iter(Y), X[:3], Y[:3])
    predicted = crf.predict(X)
    assert isinstance(predicted, list) and predicted == list(expected.predict(X))
    assert crf.predict_single(X[0]) == predicted[0] and crf.classes_ == expected.classes_
    assert crf.score(X, Y) == expected.score(X, Y)
    assert crf.predict_marginals(X)[0][0] == pytest.approx(
        expected.predict_marginals(X)[0][0], abs=0.01
    )
    assert crf.transition_features_ and crf.num_attributes_ == len(crf.attributes_)
    assert "avg_f1" in crf.training_log_.last_iteration
    for twin in (pickle.loads(pickle.dumps(crf)), copy.deepcopy(crf), clone(crf).fit(X, Y)):
        assert twin.state_features_ == pytest.approx(crf.state_features_, abs=0.01)
    for name in ("precision_score", "recall_score", "f1_score", "classification_report"):
        options = {"zero_division": 0} | ({"average": "macro"} if "score" in name else {})
        a, b = (getattr(m, f"flat_{name}") for m in (metrics, sklearn_crfsuite.metrics))
        assert a(Y, predicted, **options) == b(Y, predicted, **options)


def test_model_files_of_the_estimator(tmp_path):
    path = str(tmp_path / "model")
    crf = CRF(model_filename=path).fit(X, Y)
    assert len(pickle.dumps(CRF(model_filename=path))) < crf.size_ == os.path.getsize(path)
    assert CRF(model_filename=path).predict(X) == crf.predict(X)
    other = CRF().fit(X, Y)
    temporary = other.modelfile.name
    assert list(sklearn_crfsuite.CRF(model_filename=temporary).predict(X)) == crf.predict(X)
    del other
    gc.collect()
    assert not os.path.exists(temporary)


def test_a_grid_search():
    grid = [{"c2": [0.1, 1e4]}, {"algorithm": ["pa"], "pa_type": [2], "max_iterations": [1]}]
    search = GridSearchCV(CRF(), grid, scoring=scorers.flat_accuracy, cv=2, error_score="raise")
    assert search.fit(X, Y).best_params_ == {"c2": 0.1}


def test_install_opens_old_pickles(tmp_path):
    old = sklearn_crfsuite.CRF(max_iterations=5).fit(X, Y, X, Y)
    (tmp_path / "old").write_bytes(pickle.dumps((old, X)))
    code = """
import json, pickle, sys
from sklearn_crfsuite.utils import flatten
crf, X = pickle.load(open(sys.argv[1], "rb"))
assert type(crf).__module__.startswith("fastcrf") and flatten.__module__.startswith("fastcrf")
print(json.dumps([crf.predict(X), crf.training_log_.last_log, crf.get_params()]))
"""
    expected = [list(old.predict(X)), old.training_log_.last_log, old.get_params()]
    assert run_installed(code, tmp_path / "old") == expected


def test_install_after_the_originals_is_too_late():
    from fastcrf.compat import install

    with pytest.raises(RuntimeError, match="too late"):
        install()


def test_usaddress(addresses):
    import usaddress

    code = """
import json, sys, usaddress
fastcrf.compat.install()
assert "fastcrf" in type(usaddress.TAGGER).__module__ and "sklearn" not in sys.modules
print(json.dumps([usaddress.parse(address) for address in json.load(sys.stdin)]))
"""
    expected = [list(map(list, usaddress.parse(address))) for address in addresses]
    assert run_installed(code, stdin=json.dumps(addresses)) == expected


def test_nltk(tmp_path):
    code = """
import json, nltk.data, os
from nltk.tag import CRFTagger
nltk.data.path.append(os.getcwd())  # NLTK keeps models to its data folders
CRFTagger().train(
    [[("dogs", "Noun"), ("eat", "Verb"), ("meat", "Noun")], [("be", "Verb"), ("good", "Adj")]] * 3,
    "model.crf.tagger",
)
tagger = CRFTagger()
tagger.set_model_file("model.crf.tagger")
assert "fastcrf" in type(tagger._tagger).__module__
print(json.dumps(tagger.tag(["dogs", "be", "good"])))
"""
    assert [tag for _, tag in run_installed(code, cwd=tmp_path)] == ["Noun", "Verb", "Adj"]


def test_the_last_sequence_stays_current_and_labels_may_be_a_string():
    from fastcrf.compat.sklearn_crfsuite import CRF

    X = [[["a"], ["b"]], [["b"]]]
    crf = CRF().fit(X, ["BE", "E"])
    assert crf.predict(X) == [["B", "E"], ["E"]] and crf.tagger_.tag() == ["E"]
    assert crf.predict_marginals_single(X[0])[1]["E"] == crf.tagger_.marginal("E", 1)
    assert crf.score(X, ["BE", "E"]) == 1
