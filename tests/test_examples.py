"""The scripts in examples/ run, on little data."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from fastcrf import DEMO_DATA

TRAIN, TEST = DEMO_DATA / "train.conll", DEMO_DATA / "test.conll"


@pytest.fixture
def run(tmp_path):
    def run(name, *arguments):
        script = Path(__file__).parent.parent / "examples" / f"{name}.py"
        command = [sys.executable, script, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")

    return run


def test_label_bias(run, tmp_path):
    memm, crf = map(float, re.findall(r": ([\d.]+)%", run("label_bias")))
    assert crf < 6 and memm >= 5 * crf
    assert (tmp_path / "label-bias.png").stat().st_size


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("mixed_order", ["--sources", "2"]),
        ("parts_of_speech", [TRAIN, TEST]),
        ("optimisers", [TRAIN, "--iterations", "50"]),
    ],
)
def test_it_cites_the_paper_and_draws(name, arguments, run, tmp_path):
    assert "paper" in run(name, *arguments, "--plot", "plot.png")
    assert (tmp_path / "plot.png").stat().st_size


def test_protein(run, write):
    path = write("input, dssp3\n" + "A A L G P V V,H H H C C E E\n" * 200)
    assert run("protein", path, path).count("100.0% right") == 3


def test_bilstm(run):
    pytest.importorskip("torch", reason="the BiLSTM example needs `pip install torch`")
    assert float(re.findall(r"CRF: F1 ([\d.]+)", run("bilstm_crf"))[0]) > 50
