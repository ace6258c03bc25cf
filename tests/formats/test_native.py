import copy
import io
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF, Template

X = [[["a\0b", "a"], ["line\nbreak", b"\xff"], ["語"]]]
Y = [[":", 7, "\ud800"]]
MODELS = Path(__file__).parents[1] / "models"
OLD_MODELS = json.loads((MODELS / "expected.json").read_text())


def saved(crf):
    crf.save(stream := io.BytesIO())
    return stream.getvalue()


def state_of(crf, X):
    return (
        crf.get_params(),
        (crf.classes_, crf.scheme_, crf.state_features_, crf.transition_features_),
        (crf.loss_, crf.n_weights_, crf.history_, crf.stop_reason_),
        (crf.predict(X), [marginals.tolist() for marginals in crf.predict_proba(X)]),
    )


@pytest.fixture(scope="module")
def small():
    return CRF(c2=np.float32(0.5)).fit(X, Y)


def test_round_trips(small, demo_crf, tmp_path):
    template = Template("U%x[0,0|in(names)]\nB", {"names": ["Ann"]})
    listed = CRF(template=template, constraints=None).fit([["Ann", "left"]], [["B-PER", "O"]])
    for crf, data in [(small, X), (demo_crf, [["Ann", "left"]]), (listed, [["left", "Ann"]])]:
        crf.save(tmp_path / "model")
        copies = (
            fastcrf.load(tmp_path / "model"),
            pickle.loads(pickle.dumps(crf)),
            copy.deepcopy(crf),
        )
        for again in copies:
            assert state_of(again, data) == state_of(crf, data)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("name", OLD_MODELS)
def test_older_formats_open_whole(name):
    crf, expected = fastcrf.load(MODELS / name), OLD_MODELS[name]
    assert crf.predict(expected["X"]) == expected["labels"]
    likeliest = crf.predict_proba(expected["X"])[0].max(axis=1)
    assert likeliest == pytest.approx(expected["likeliest"], abs=1e-5)
    assert len(crf.state_features_) + len(crf.transition_features_) == expected["n_features"]


def test_a_model_outlives_its_bytes(small):
    data = bytearray(saved(small))
    crf = fastcrf.load(data)
    data[:] = bytes(len(data))
    assert crf.predict(X) == Y


def test_damage_is_an_error_or_harmless(small):
    data, rng = saved(small), random.Random(0)
    for size in range(0, len(data), 37):
        with pytest.raises(ValueError, match="damaged"):
            fastcrf.load(data[:size])
    for _ in range(500):
        damaged = bytearray(data)
        damaged[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try:
            crf = fastcrf.load(damaged)
        except ValueError:
            continue
        assert state_of(crf, X) == state_of(small, X)


def rewritten(crf, member, change):
    arrays = dict(np.load(io.BytesIO(saved(crf))))
    arrays[member] = change(arrays[member])
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("labels", lambda array: array + 3),
        ("labels", lambda array: array.astype(np.int32) + (4 << 14)),
        ("sizes", lambda array: array + 1),
        ("name_lengths", lambda array: array + 1),
        ("names", lambda array: array[:0]),
        ("weights", lambda array: array[1:]),
        ("weights", lambda array: array * np.nan),
        ("transitions", lambda array: array[1:]),
    ],
)
def test_arrays_that_disagree_are_refused(small, member, change):
    with pytest.raises(ValueError, match="damaged"):
        fastcrf.load(rewritten(small, member, change))


def test_a_newer_format_is_named(small):
    def newer(header):
        text = json.dumps(json.loads(header.tobytes()) | {"version": 99})
        return np.frombuffer(text.encode(), np.uint8)

    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        fastcrf.load(rewritten(small, "header", newer))


def test_a_failed_save_leaves_the_old_model(small, demo_crf, tmp_path, monkeypatch):
    def interrupted(stream, **arrays):
        stream.write(b"half")
        raise KeyboardInterrupt

    small.save(path := tmp_path / "model")
    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        demo_crf.save(path)
    assert fastcrf.load(path).predict(X) == Y
    assert list(tmp_path.iterdir()) == [path]
