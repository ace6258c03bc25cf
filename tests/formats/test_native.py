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


def with_header(crf, change):
    def changed(array):
        change(header := json.loads(array.tobytes()))
        return np.frombuffer(json.dumps(header).encode(), np.uint8)

    return rewritten(crf, "header", changed)


def test_a_newer_format_is_named(small):
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        fastcrf.load(with_header(small, lambda header: header.update(version=99)))


def test_the_record_of_training_is_not_held_to_todays_defaults():
    def from_another_version(header):
        header["notes"]["parameters"] |= {"num_memories": 99, "c": 3.0, "since_removed": 1}
        del header["notes"]["parameters"]["tol"]

    crf = fastcrf.load(with_header(CRF("sgd").fit(X, Y), from_another_version))
    assert (crf.predict(X), crf.num_memories, crf.tol) == (Y, 99, CRF().tol)
    assert fastcrf.load(saved(crf)).num_memories == 99
    assert crf.set_params(num_memories=6).partial_fit(X, Y).fit(X, Y).predict(X) == Y


def test_the_header_has_the_keys_that_the_release_wrote(demo_crf):
    def keys(value):
        return {k: keys(v) for k, v in value.items()} if isinstance(value, dict) else None

    released = np.load(
        io.BytesIO((Path(__file__).parents[1] / "released/stream.fcrf").read_bytes())
    )
    ours = np.load(io.BytesIO(saved(demo_crf)))
    assert ours.files == released.files
    del (header := json.loads(ours["header"].tobytes()))["notes"]["blank_lines"]  # It is optional,
    del header["encoder"]["layout"]["lead"]  # as is this.
    assert keys(header) == keys(json.loads(released["header"].tobytes()))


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
