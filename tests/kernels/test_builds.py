"""The kernels' tests again, on each build that this process is not using."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fastcrf import _core, kernel_build

KERNEL_TESTS = [
    "test_lattice.py",
    "test_hmm_and_memm.py",
    "features/test_vectors.py",
    "inference/test_prediction.py",
    "kernels/test_gradient.py",
    "kernels/test_posterior.py",
    "training/test_training.py",
    "training/optimisers/test_mistake_rules.py",
    "training/weights/test_edges.py",
]


def run_python(*arguments, build):
    environment = {**os.environ, "FASTCRF_KERNELS": build}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("build", sorted({"baseline", "avx2", "avx512"} - {kernel_build()}))
def test_other_build(build):
    if build not in _core.BUILDS:
        pytest.skip(f"this CPU cannot run the {build} kernels")
    chosen = run_python("-c", "import fastcrf; print(fastcrf.kernel_build())", build=build)
    assert chosen.stdout.strip() == build
    files = [str(Path(__file__).parents[1] / name) for name in KERNEL_TESTS]
    result = run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, build=build)
    assert result.returncode == 0, result.stdout


def test_an_unbuilt_checkout_says_how_to_build(tmp_path):
    (tmp_path / "fastcrf").mkdir()
    shutil.copy(Path(_core.__file__).with_name("__init__.py"), tmp_path / "fastcrf")
    command = [sys.executable, "-S", "-c", "import fastcrf"]
    assert b"pip install -e ." in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr


def test_an_unknown_build_is_named():
    assert "FASTCRF_KERNELS is 'mmx'" in run_python("-c", "import fastcrf", build="mmx").stderr


def test_the_public_names_need_no_optional_package():
    code = (
        "import sys; from fastcrf import *; print({'torch', 'sklearn', 'scipy'} & {*sys.modules})"
    )
    assert run_python("-c", code, build=kernel_build()).stdout == "set()\n"
