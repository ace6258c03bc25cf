"""The examples in the README, in docs/ and in the docstrings run."""

import doctest
import gzip
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastcrf

ROOT = Path(__file__).parent.parent
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("fastcrf/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


def blocks_of(language):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return {
        page.name: found for page in pages if (found := pattern.findall(page.read_text("utf-8")))
    }


INTERNAL = {"get_metadata_routing"}  # Only scikit-learn calls this.
EXAMPLES = blocks_of("python")
# `make` and `pip` would build the project again, which the checks of the wheel do.
COMMANDS = {
    page: lines
    for page, blocks in blocks_of("sh").items()
    if (lines := [line for line in "".join(blocks).splitlines() if not re.match("make|pip", line)])
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, tmp_path, monkeypatch):
    if page == "pytorch.md":
        pytest.importorskip("torch", reason="this page needs `pip install torch`")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in EXAMPLES[page]:
        exec(example, names)
    assert any(getattr(v, "__module__", "").startswith("fastcrf") for v in names.values())


@pytest.fixture
def users_files(demo_dir, demo_crf, tmp_path):
    """A folder with every file that the shell examples name, made from the demo corpus."""
    train, test = ((demo_dir / f"{name}.conll").read_text() for name in ("train", "test"))
    export, template = (demo_dir / "export.jsonl").read_text(), "U0:%x[0,0]\nU1:%x[-1,0]\nB\n"
    files = dict.fromkeys(["train.txt", "train.data", "esp.train", "part-1.txt.gz"], train)
    files |= dict.fromkeys(["dev.txt", "more.txt", "test.data", "part-2.txt.gz"], test)
    files |= {
        "chunk.tpl": template,
        "template": template,
        "train.jsonl": export,
        "test.jsonl": export,
    }
    files["partly.txt"] = train.replace("the O", "the ?")
    files["features.gz"] = re.sub(r"(\S+) (\S+)", r"\2\tw=\1", train.replace(":", ""))
    files["train.conllu"] = (
        "1\tAnn\t_\tPROPN\tNNP\t_\t_\t_\t_\t_\n2\tleft\t_\tVERB\tVBD\t_\t_\t_\t_\t_\n"
    )
    for name, text in files.items():
        pack = gzip.compress if name.endswith(".gz") else bytes
        (tmp_path / name).write_bytes(pack(text.encode()))
    demo_crf.save(tmp_path / "old.fcrf")
    shutil.copytree(demo_dir, tmp_path / "fastcrf/demo_data")
    return tmp_path


@pytest.mark.skipif(os.name != "posix", reason="needs bash")
@pytest.mark.parametrize("page", COMMANDS)
def test_shell_examples_run(page, users_files):
    command = f'fastcrf() {{ "{sys.executable}" -c "$MAIN" "$@"; }}'
    # The working folder has a fastcrf/ for the README's paths, which must not be imported.
    main = f"import sys; sys.path[0] = {str(ROOT)!r}; import fastcrf.__main__"
    script = "\n".join(["set -euo pipefail", command, *COMMANDS[page]])
    options = {"cwd": users_files, "env": os.environ | {"MAIN": main}, "capture_output": True}
    done = subprocess.run(["bash", "-c", script], **options)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    if name.startswith("fastcrf.torch"):
        pytest.importorskip("torch", reason="these need `pip install torch`")
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=flags)
    assert attempted and not failed


@pytest.mark.parametrize("name", sorted({*fastcrf.__all__} - {"DEMO_DATA"}))
def test_each_public_name_has_an_example(name):
    public = getattr(fastcrf, name)
    assert ">>> " in inspect.getdoc(public)
    for method, function in inspect.getmembers(public, inspect.isfunction):
        if public in (fastcrf.CRF, fastcrf.HMM) and method[0] != "_" and method not in INTERNAL:
            assert ">>> " in (inspect.getdoc(function) or ""), method
