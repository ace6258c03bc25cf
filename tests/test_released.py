"""What the first release stored still opens, and today's pickles tie down no internal name.

The files in released/ were trained on the demo corpus, and are never written again.
"""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF
from fastcrf.compat import sklearn_crfsuite

FOLDER = Path(__file__).with_name("released")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
MODELS = sorted(path.name for path in FOLDER.iterdir() if "X" in EXPECTED.get(path.stem, ()))


def opened(name):
    data = (FOLDER / name).read_bytes()
    return fastcrf.load(data) if name.endswith(".fcrf") else pickle.loads(data)


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        found = super().find_class(module, name)
        is_public = found in (getattr(fastcrf, name, None), sklearn_crfsuite.CRF)
        assert is_public or not module.startswith("fastcrf"), f"{module}.{name} is internal"
        return found


def repickled(value):
    return PublicOnly(io.BytesIO(pickle.dumps(value))).load()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_it_did_and_after_a_new_pickle(name):
    expected = EXPECTED[Path(name).stem]
    for model in (opened(name), repickled(opened(name))):
        assert model.predict(expected["X"]) == expected["labels"]
        if "marginals" in expected:
            found = np.concatenate(model.predict_proba(expected["X"]))
            np.testing.assert_allclose(found, expected["marginals"], atol=1e-4)


def test_a_learner_goes_on_in_the_same_way_after_a_new_pickle():
    old, new = opened("stream.pickle"), repickled(opened("stream.pickle"))
    for learner in (old, new):
        assert learner.partial_fit(**EXPECTED["checkpoint"]).n_iter_ == 2
    assert old.state_features_ == new.state_features_


def test_results_and_a_function_for_a_tokenizer_open():
    stored = opened("others.pickle")
    assert stored["scorer"] is fastcrf.f1_scorer
    crf, sentences = stored["tuning"].crf, stored["sentences"]
    assert crf.tokenizer_ is repickled(crf).tokenizer_ is str.split
    assert crf.evaluate(sentences) == stored["report"]
    assert [e.text for e in crf.tag_text("Ann left")] == [e.text for e in stored["entities"]]
    assert [span[:3] for span in crf.predict_spans(sentences)[0]] == [
        s[:3] for s in stored["spans"]
    ]
    assert stored["explanation"].score == pytest.approx(crf.explain("Ann left").score)
    assert CRF().fit(sentences).tokenizer_ is str.split
    assert CRF().fit(stored["rows"]).classes_ == ["B-PER", "O"]


def test_a_stand_in_with_held_out_scores_pickles_plainly():
    X, y = [[["a"], ["b"]]], [["X", "Y"]]
    crf = sklearn_crfsuite.CRF().fit(X, y, X, y)
    again = repickled(crf)
    assert vars(again.training_log_) == vars(crf.training_log_) and again.predict(X) == y
    assert again.training_log_.last_iteration["scores"]["X"].ref == 1


def test_a_tokenizer_that_a_file_lost_pickles_plainly():
    CRF(tokenizer=str.split).fit([["a", "b"]], [["X", "Y"]]).save(stream := io.BytesIO())
    with pytest.raises(ValueError, match=r"tokenizer str\.split"):
        repickled(fastcrf.load(stream.getvalue())).tag_text("a")


def test_a_checkpoint_resumes(tmp_path):
    seen = []
    path = shutil.copy(FOLDER / "lbfgs.checkpoint", tmp_path / "run")
    crf = CRF().fit(**EXPECTED["checkpoint"], checkpoint=path, callbacks=[seen.append])
    assert seen[0].iteration > 1 and crf.stop_reason_ == "converged"


def test_a_pickled_layer_keeps_its_constraints():
    torch = pytest.importorskip("torch")
    layer = torch.load(FOLDER / "layer.pt", weights_only=False)
    assert layer.decode(torch.tensor([[[0.0, 1.0, 9.0]]])) == [[1]]
