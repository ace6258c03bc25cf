"""The HMM, the MEMM, topologies and iterative scaling."""

import itertools
import math
import pickle
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB

import fastcrf
from fastcrf import CRF, HMM, MEMM, read_conll
from fastcrf.cli import main

from .support import enumeration

LABELS = ["a", "b", "c"]
TOPOLOGY = [("a", "a"), ("a", "b"), ("b", "c"), ("c", "a"), ("c", "c"), (None, "a"), (None, "c")]


def is_legal(path):
    return all(pair in TOPOLOGY for pair in itertools.pairwise((None, *path)))


def legal_data(seed, *, edges=False, vectors=False):
    rng = np.random.default_rng(seed)
    paths = [p for n in (1, 2, 3, 4) for p in itertools.product(LABELS, repeat=n) if is_legal(p)]
    y = [LABELS, *(list(paths[k]) for k in rng.integers(len(paths), size=12))]
    return [enumeration.random_tokens(rng, len(row), edges=edges, vectors=vectors) for row in y], y


def path_probabilities(kind, weights, tokens, topology):
    scores = enumeration.path_scores(LABELS, weights, tokens)
    if kind is CRF:
        return enumeration.normalised(
            {p: s for p, s in scores.items() if not topology or is_legal(p)}
        )
    probabilities = {(): 1.0}
    for t in range(1, len(tokens) + 1):
        scores, longer = enumeration.path_scores(LABELS, weights, tokens[:t]), {}
        for path, probability in probabilities.items():
            ways = [(*path, label) for label in LABELS if not topology or is_legal((*path, label))]
            step = enumeration.normalised({way: scores[way] for way in ways})
            longer |= {way: probability * share for way, share in step.items()}
        probabilities = longer
    return probabilities


def assert_predicts(model, tokens, probabilities):
    ranked = model.predict_nbest([tokens], 1000)[0]
    assert {tuple(path): p for path, p in ranked} == pytest.approx(probabilities, abs=2e-5)
    best = probabilities[tuple(model.predict_single(tokens))]
    assert best == pytest.approx(max(probabilities.values()), abs=1e-6)
    totals = enumeration.totals(probabilities, enumerate)
    expected = [[totals[t, label] for label in model.classes_] for t in range(len(tokens))]
    np.testing.assert_allclose(model.predict_proba([tokens])[0], expected, atol=2e-5)


each_structure = pytest.mark.parametrize(
    ("kind", "topology", "edges", "vectors"),
    [
        (MEMM, None, False, False),
        (MEMM, None, True, True),
        (MEMM, TOPOLOGY, False, True),
        (MEMM, TOPOLOGY, True, False),
        (CRF, TOPOLOGY, False, False),
        (CRF, TOPOLOGY, True, True),
    ],
)


@each_structure
def test_probabilities_equal_enumeration(kind, topology, edges, vectors, tmp_path):
    X, y = legal_data(0, edges=edges, vectors=vectors)
    kind(c2=0.3, topology=topology, edge_prefix="edge:" if edges else None).fit(X, y).save(
        tmp_path / "m"
    )
    model = fastcrf.load(tmp_path / "m")
    assert type(model) is kind and model.topology == topology
    for tokens, gold in zip(*legal_data(1, edges=edges, vectors=vectors), strict=True):
        exact = path_probabilities(kind, enumeration.weights_of(model), tokens, topology)
        assert_predicts(model.set_params(label_bias=None, constraints=None), tokens, exact)
        model.set_params(label_bias={"b": 1}, constraints=[*TOPOLOGY[1:], ("b", "a")])
        biased = {
            path: math.log(p) + path.count("b")
            for path, p in exact.items()
            if all(pair in model.constraints for pair in itertools.pairwise((None, *path)))
        }
        assert_predicts(model, tokens, enumeration.normalised(biased))
        assert model.log_likelihood([tokens], [gold]) == pytest.approx(
            math.log(exact[tuple(gold)]), abs=1e-4
        )


@each_structure
def test_training_finds_the_optimum(kind, topology, edges, vectors):
    X, y = legal_data(2, edges=edges, vectors=vectors)
    sizes = np.linspace(0.5, 2, len(X))
    model = kind(tol=1e-9, topology=topology, edge_prefix="edge:" if edges else None)
    weights = enumeration.weights_of(model.fit(X, y, sample_weight=sizes))

    def objective(weights):
        shares = (
            path_probabilities(kind, weights, x, topology)[tuple(g)]
            for x, g in zip(X, y, strict=True)
        )
        return sum(w * w for w in weights.values()) - sizes @ np.log(list(shares))

    assert model.loss_ == pytest.approx(objective(weights), rel=1e-5)
    for key in list(weights)[:: len(weights) // 12]:
        up, down = (objective(weights | {key: weights[key] + step}) for step in (1e-4, -1e-4))
        assert abs(up - down) / 2e-4 < 0.02
    sgd = (
        clone(model).set_params(algorithm="sgd", max_iterations=300).fit(X, y, sample_weight=sizes)
    )
    assert sgd.loss_ == pytest.approx(model.loss_, rel=0.01)


@pytest.mark.parametrize("kind", [CRF, MEMM])
def test_one_token_sequences_are_logistic_regression(kind):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 4))
    classes = (points[:, :3] + rng.normal(size=(300, 3))).argmax(axis=1)
    ours = kind(c2=0.5, tol=1e-9).fit(points[:, None], classes[:, None])
    theirs = LogisticRegression(fit_intercept=False, tol=1e-9).fit(points, classes)
    found = np.concatenate(ours.predict_proba(points[:, None]))[:, np.argsort(ours.classes_)]
    np.testing.assert_allclose(found, theirs.predict_proba(points), atol=5e-4)


def test_one_token_sequences_are_naive_bayes():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=200)
    words, sizes = (classes + rng.integers(4, size=200))[:, None], rng.random(200)
    ours = HMM(smoothing=1.5, spelling=False).fit(
        words.astype(str), classes[:, None], sample_weight=sizes
    )
    prior = (np.bincount(classes, sizes) + 0.5) / (sizes.sum() + 1.5)
    theirs = CategoricalNB(alpha=0.5, min_categories=7, class_prior=prior).fit(
        words, classes, sizes
    )
    every = np.arange(7)[:, None]  # the last is unknown
    found = np.concatenate(ours.predict_proba(every.astype(str)))[:, np.argsort(ours.classes_)]
    np.testing.assert_allclose(found, theirs.predict_proba(every), atol=1e-5)
    joint = ours.joint_log_likelihood(every.astype(str), [[1]] * 7)
    np.testing.assert_allclose(joint, theirs.predict_joint_log_proba(every)[:, 1], atol=1e-5)


WORDS = [["the", "dog", "barked"], ["Ann", "walked", "the", "dog"], ["dog", "Ann"], ["walked"]]
TAGS = [["a", "b", "c"], ["b", "c", "a", "b"], ["c", "b"], ["c"]]


def test_the_hmm_equals_enumeration_of_its_counts():
    hmm = HMM(smoothing=0.6, spelling=False).fit(WORDS, TAGS)
    steps = Counter(pair for tags in TAGS for pair in itertools.pairwise([None, *tags]))
    emitted = Counter(zip(itertools.chain(*TAGS), itertools.chain(*WORDS), strict=True))

    def share(counts, pair, n_outcomes):
        total = sum(count for (first, _), count in counts.items() if first == pair[0])
        return (counts[pair] + 0.2) / (total + 0.2 * n_outcomes)

    words = ["Ann", "zebra", "dog", "the"]
    joint = {
        path: sum(math.log(share(steps, pair, 3)) for pair in itertools.pairwise((None, *path)))
        + sum(math.log(share(emitted, pair, 6)) for pair in zip(path, words, strict=True))
        for path in itertools.product(LABELS, repeat=4)
    }
    assert_predicts(hmm, words, enumeration.normalised(joint))
    found = hmm.joint_log_likelihood([words] * 82, [*joint, [None] * 4])
    assert found == pytest.approx([*joint.values(), enumeration.log_sum(joint.values())], abs=1e-4)


def test_the_hmm_with_spelling_is_a_distribution():
    hmm = HMM().fit(WORDS, TAGS)
    known = ["the", "dog", "barked", "Ann", "walked"]
    # One for each spelling: no known shape, then each shape with 0 to 3 known last letters.
    unknown = ["7", "q", "qe", "qhe", "qthe", "qg", "qog", "qdog", "qd", "qed", "qked"]
    unknown += ["Qq", "Qn", "Qnn", "Qann"]
    pairs = list(itertools.product(known + unknown, repeat=2))
    shares = np.exp(hmm.joint_log_likelihood(pairs, [[None, None]] * len(pairs)))
    assert shares.sum() == pytest.approx(1, abs=1e-5)
    assert hmm.loss_ == pytest.approx(-hmm.joint_log_likelihood(WORDS, TAGS).sum(), rel=1e-5)
    assert hmm.predict_single(["the", "hog", "talked"]) == ["a", "b", "c"]


@pytest.mark.parametrize("kind", [HMM, MEMM])
def test_the_command_trains_what_python_does(kind, demo_dir, tmp_path, capsys):
    train, test, path = str(demo_dir / "train.conll"), demo_dir / "test.conll", str(tmp_path / "m")
    assert main(["train", train, "-m", path, "--kind", kind.KIND]) == 0
    assert main(["eval", "-m", path, str(test)]) == main(["inspect", path]) == 0
    model = pickle.loads(pickle.dumps(clone(kind()).fit(read_conll(train))))
    assert model.evaluate(read_conll(test)).f1 > 0.5
    assert f"{model.evaluate(read_conll(test))}\n{kind.__name__}()" in capsys.readouterr().out


def test_the_command_takes_a_topology(write, tmp_path, capsys):
    data, path = str(write("x a\ny b\n")), str(tmp_path / "m")
    assert main(["train", data, "-m", path, "--topology", str(write("<s> a\na b\n", "pairs"))]) == 0
    assert fastcrf.load(path).predict_single(["y", "x"]) == ["a", "b"]
    assert main(["train", data, "-m", path, "--kind", "hmm", "--c2", "3"]) == 1
    assert "unknown parameter 'c2'; HMM takes" in capsys.readouterr().err


def positive(tokens):
    return [{key: abs(value) for key, value in token.items()} for token in tokens]


@pytest.mark.parametrize("c2", [0.05, 1])
@pytest.mark.parametrize(
    ("kind", "edges", "options"),
    [
        (CRF, False, {}),
        (CRF, True, {"edge_prefix": "edge:"}),
        (MEMM, False, {"all_possible_states": True}),
    ],
)
def test_iterative_scaling_falls_to_the_optimum(kind, edges, options, c2):
    X, y = legal_data(3, edges=edges, vectors=edges)
    data = {"X": list(map(positive, X)), "y": y, "sample_weight": np.linspace(0.5, 2, len(X))}
    scaled = kind("iterative-scaling", c2=c2, tol=0, **options).fit(**data)
    assert scaled.n_iter_ > 20 and np.all(np.diff([loss for loss, _ in scaled.history_]) < 0)
    assert scaled.loss_ == pytest.approx(
        kind(c2=c2, tol=1e-9, **options).fit(**data).loss_, rel=1e-4
    )


def test_a_step_of_iterative_scaling_is_the_papers():
    X, y = [[["p"], ["q"]], [["p"]], [["p"]]], [["a", "b"], ["a"], ["b"]]
    crf = CRF("iterative-scaling", c2=0, max_iterations=1, all_possible_transitions=False).fit(X, y)
    ratios = {("p", "a"): 2 / 1.5, ("p", "b"): 1 / 1.5, ("q", "b"): 1 / 0.5}  # observed / expected
    assert crf.state_features_ == pytest.approx({k: math.log(r) / 3 for k, r in ratios.items()})
    assert crf.transition_features_ == pytest.approx({("a", "b"): math.log(4) / 3})


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (CRF("iterative-scaling"), [[{"n": -1}, {}]], [["a", "b"]], "negative values, and 'n'"),
        (CRF("iterative-scaling", c1=0.1), WORDS, TAGS, "c1 is not a parameter"),
        (CRF("iterative-scaling"), [["x"] * 3], [["a", "b", None]], "needs every label"),
        (MEMM(), [["x"] * 3], [["a", "b", None]], "needs every label"),
        (HMM(), [["x", "y", "z"]], [["a", "b", None]], "needs every label"),
        (HMM(), [[{"word": "x"}]], [["a"]], "not as a dict"),
        (HMM(smoothing=0), WORDS, TAGS, "smoothing must"),
        (MEMM("ap"), WORDS, TAGS, "needs a likelihood"),
        (CRF(topology=TOPOLOGY), WORDS, TAGS, "forbids 'b' after 'c'"),
        (CRF(topology="auto"), WORDS, TAGS, "topology must"),
    ],
)
def test_bad_input_is_refused(model, X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, y)


def test_crfsuite_cannot_hold_an_memm(tmp_path):
    with pytest.raises(ValueError, match="MEMM"):
        MEMM().fit(*legal_data(0)).save(tmp_path / "m", format="crfsuite")


def test_a_weight_of_zero_teaches_the_hmm_nothing():
    X, y = [*WORDS, ["singing", "ringing"]], [*TAGS, ["a", "a"]]
    ignored = HMM().fit(X, y, sample_weight=[1, 1, 1, 1, 0]).predict_proba([["jumping"]])
    np.testing.assert_allclose(
        ignored, HMM().fit(WORDS, TAGS).predict_proba([["jumping"]]), atol=0.02
    )


def test_a_topology_stays_with_its_model():
    X, y = legal_data(0)
    crf = CRF(topology=TOPOLOGY).fit(X, y)
    again = CRF().fit(X, y, warm_start=crf)
    assert again.log_likelihood(X[:1], [["b", "b", "b"]]) == -np.inf
    with pytest.raises(ValueError, match="topology forbids"):
        crf.explain(X[0], ["b", "b", "b"])


def test_forbidden_labels_are_impossible_beside_partial_ones():
    X, y = legal_data(0)
    crf = CRF(topology=TOPOLOGY).fit(X, y)
    found = crf.log_likelihood([X[0]] * 3, [["b", "b", "b"], ["a", None, "new"], [None] * 3])
    assert found.tolist() == [-np.inf, -np.inf, 0]


def test_a_subclass_may_add_a_parameter():
    @dataclass(eq=False, repr=False, kw_only=True)
    class Named(CRF):
        name: str

    crf = clone(Named(name="mine", c2=2)).fit(WORDS, TAGS)
    assert repr(crf) == "Named(c2=2, name='mine')"
