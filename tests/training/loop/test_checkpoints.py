import os
import signal
import subprocess
import sys
import time

import pytest

import fastcrf
from fastcrf import CRF
from fastcrf.cli import main

from ...support import enumeration as brute
from ..test_continued_training import rich_data

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends signals")


@pytest.fixture(autouse=True)
def ctrl_c_works():
    """A shell ignores SIGINT in its background jobs, and their children would too."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


class CrashError(Exception):
    pass


def crash_at(iteration):
    def callback(progress):
        if progress.iteration == iteration:
            raise CrashError

    return [callback]


def outcome(crf):
    losses = [loss for loss, _ in crf.history_]
    return brute.weights_of(crf), losses, crf.loss_, crf.stop_reason_, crf.dev_scores_


@pytest.mark.parametrize(
    "params", [{}, {"c1": 0.2}, {"algorithm": "sgd", "c1": 0.2}, {"patience": 14}], ids=str
)
def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(params, tmp_path):
    data, dev = (
        rich_data(0, "ABC", 60),
        dict(zip(["X_dev", "y_dev"], rich_data(1, "ABC"), strict=True)),
    )
    crf = CRF(edge_prefix="edge:", **params)
    expected = outcome(crf.fit(*data, **dev))
    options = {"checkpoint": tmp_path / "state", "checkpoint_every": 0, **dev}
    for iteration in (1, 2, 9, 13):
        with pytest.raises(CrashError):
            crf.fit(*data, callbacks=crash_at(iteration), **options)
    seen = []
    assert outcome(crf.fit(*data, callbacks=[seen.append], **options)) == expected
    assert seen[0].iteration == 13
    assert outcome(crf.fit(*data, callbacks=crash_at(14), **options)) == expected  # it is done
    assert os.listdir(tmp_path) == ["state"]


def test_other_data_or_settings_are_refused(tmp_path):
    X, y, path = [["a", "b"], ["c"]], [["X", "Y"], ["X"]], tmp_path / "state"
    options = {"checkpoint": path, "checkpoint_every": 0}
    CRF().fit(X, y, **options)
    before = path.read_bytes()
    for crf, data, more, difference in [
        (CRF(c2=2), (X, y), {}, "c2"),
        (CRF("sgd"), (X, y), {}, "algorithm"),
        (CRF(), ([["a", "b"], ["d"]], y), {}, "data"),
        (CRF(), (X, [["X", "Y"], ["Y"]]), {}, "data"),
        (CRF(), (X, y), {"sample_weight": [1, 2]}, "data"),
        (CRF(), (X, y), {"X_dev": X, "y_dev": y}, "dev set"),
        (CRF(), (X, y), {"warm_start": CRF().fit(X, y)}, "warm start"),
    ]:
        with pytest.raises(ValueError, match=f"another run, which differed in its {difference}"):
            crf.fit(*data, **more, **options)
    assert path.read_bytes() == before
    assert CRF(n_jobs=1, max_memory=0, verbose=False).fit(X, y, **options).predict(X) == y


def test_a_damaged_or_foreign_file_is_refused_and_kept(tmp_path):
    X, y, path = [["a", "b"]], [["X", "Y"]], tmp_path / "state"
    crf = CRF().fit(X, y, checkpoint=path, checkpoint_every=0)
    whole = path.read_bytes()
    at = whole.index(b"vector0") + 200
    crf.save(path)
    for content in (
        b"notes",
        path.read_bytes(),
        whole[:-99],
        whole[:at] + b"\x7f" + whole[at + 1 :],
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a checkpoint that can be used"):
            CRF().fit(X, y, checkpoint=path)
        assert path.read_bytes() == content


@posix_only
@pytest.mark.parametrize("presses", [1, 2])
def test_the_first_ctrl_c_saves_and_the_second_stops_at_once(presses, tmp_path, random_data):
    def press(progress):
        for _ in range(presses * (progress.iteration == 3)):
            signal.raise_signal(signal.SIGINT)

    data, path, seen = random_data(4), tmp_path / "state", []
    with pytest.raises(KeyboardInterrupt):
        CRF().fit(*data, checkpoint=path, callbacks=[press])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    CRF().fit(*data, checkpoint=path, callbacks=[seen.append])
    assert seen[0].iteration == (4 if presses == 1 else 1)


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_the_command_goes_on_where_it_was_stopped(stop, demo_dir, tmp_path, capsys):
    model, checkpoint = tmp_path / "model", tmp_path / "model.checkpoint"
    arguments = ["train", *[str(demo_dir / "train.conll")] * 4, "-m", str(model), "-a", "sgd"]
    arguments += ["--max-iterations", "300", "--tol", "0", "--max-memory", "0"]
    command = [sys.executable, "-m", "fastcrf", *arguments, "--checkpoint-every", "0.02"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(getattr(signal, stop))
        assert (b"run the same command" in process.stderr.read()) == (stop == "SIGINT")
    assert checkpoint.exists() and not model.exists()

    assert main([*arguments, "--c2", "2"]) == 1 and "--restart" in capsys.readouterr().err
    saved = checkpoint.read_bytes()
    assert main(arguments) == 0 and os.listdir(tmp_path) == ["model"]
    resumed = outcome(fastcrf.load(model))
    checkpoint.write_bytes(saved)
    assert main([*arguments, "--restart"]) == 0
    assert outcome(fastcrf.load(model)) == resumed


def test_the_command_never_takes_another_file_for_its_checkpoint(write, tmp_path):
    data, model = write("a X\nb Y\n"), tmp_path / "model"
    for path in (data, model):
        assert (
            main(["train", str(data), "-m", str(model), "--checkpoint", str(path), "--restart"])
            == 1
        )
    assert data.read_text() == "a X\nb Y\n"
