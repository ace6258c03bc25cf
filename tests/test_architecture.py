"""The package keeps to the layers of docs/architecture.md, and its seams are open."""

import ast
import inspect
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF, HMM, MEMM
from fastcrf.corpora import readers
from fastcrf.formats import native, table
from fastcrf.training import algorithms

PACKAGE = Path(fastcrf.__file__).parent
SOURCES = [p for p in PACKAGE.rglob("*") if p.suffix in (".py", ".pyi", ".pyx", ".pxd", ".pxi")]

# Each folder's parts, from the lowest. A part imports only from itself and from earlier lines.
LAYERS = {
    "fastcrf": """
        _base _pickles demo_data
        _kernels
        _core _bindings
        labels
        corpora
        features
        model
        formats
        inference
        training
        analysis
        estimators
        crf hmm memm lattice
        loading tuning scorer
        __init__
        cli compat torch
        __main__
    """,
    "fastcrf._kernels": """
        __init__ types simd hashing
        product
        chain
        scoring
        learning
        builds
    """,
    "fastcrf.training": """
        __init__ data
        weights
        likelihood
        optimisers
        loop
        problem
        algorithms
        trainer hmm partial_fit
        penalty_path
    """,
}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


MODULES = set(map(module_of, SOURCES))


def imports_of(path):
    """The package's modules that a file imports, inside functions and for type checkers too."""
    text = path.read_text("utf-8")
    if path.suffix in (".py", ".pyi"):
        nodes = list(ast.walk(ast.parse(text)))
    else:
        statements = re.findall(r"(?m)^ *((?:from \S+ )?c?import (?:\([^)]*\)|.*))", text)
        nodes = [ast.parse(each.replace("cimport", "import")).body[0] for each in statements]
    for node in nodes:
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("fastcrf") for alias in node.names), path
        elif isinstance(node, ast.ImportFrom):
            package = module_of(path).split(".")[: -node.level] if node.level else []
            source = ".".join([*package, *filter(None, [node.module])])
            for alias in node.names:
                candidates = f"{source}.{alias.name}", source, f"{source}.__init__"
                yield from [name for name in candidates if name in MODULES][:1]


@pytest.fixture(scope="module")
def graph():
    graph = {module: set() for module in MODULES}
    for path in SOURCES:
        graph[module_of(path)] |= set(imports_of(path)) - {module_of(path)}
    return graph


@pytest.mark.parametrize("folder", LAYERS)
def test_each_layer_imports_only_from_those_below(graph, folder):
    height = {name: k for k, line in enumerate(LAYERS[folder].split("\n")) for name in line.split()}
    part = {m: m.split(".")[folder.count(".") + 1] for m in graph if m.startswith(folder + ".")}
    assert set(part.values()) == set(height)
    crossings = [(a, b) for a in part for b in graph[a] if part.get(b, part[a]) != part[a]]
    assert crossings and not [(a, b) for a, b in crossings if height[part[b]] >= height[part[a]]]


def test_there_is_no_import_circle_and_the_top_is_small(graph):
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)
    assert sum(path.parent == PACKAGE for path in SOURCES) <= 16


TAGGING = """
import pickle, sys, fastcrf, fastcrf.cli
model, data = sys.argv[1:]
crf = pickle.loads(pickle.dumps(fastcrf.load(model)))
crf.evaluate(fastcrf.read(data)), crf.predict_nbest([["a"]], 2), crf.tag_text("Ann left")
for command in "tag", "eval":
    assert fastcrf.cli.main([command, "-m", model, data]) == 0
print([name for name in sys.modules if name.startswith("fastcrf.training")])
"""


@pytest.mark.parametrize("name", ["builtin", "hmm", "memm"])
def test_loading_and_tagging_import_no_training(demo_dir, name):
    model = Path(__file__).with_name("released") / f"{name}.fcrf"
    command = [sys.executable, "-c", TAGGING, model, demo_dir / "test.conll"]
    assert subprocess.check_output(command).splitlines()[-1] == b"[]"


@pytest.mark.parametrize("estimator", [CRF, MEMM, HMM])
def test_help_describes_every_parameter(estimator):
    for name, parameter in inspect.signature(estimator.__init__).parameters.items():
        entry = estimator.__doc__.partition(f" {name} (default {parameter.default!r}): ")[2]
        assert name == "self" or (entry and not entry.startswith("None"))


def test_a_new_algorithm_is_one_entry(monkeypatch, train):
    class Constant:
        value = 1.0

        def __init__(self, problem, settings, start):
            self.weights = np.full(problem.layout.n_weights, settings.gamma, np.float32)

        def step(self):
            return "converged"

    entry = algorithms.Algorithm(("gamma",), lambda *_: Constant, has_likelihood=False)
    monkeypatch.setitem(algorithms.ALGORITHMS, "constant", entry)
    crf = fastcrf.load(train("a X\nb Y\n", "-a", "constant", "--gamma", 3, "--c2", 1))
    assert set(crf.transition_features_.values()) == {3}


def test_a_new_model_format_is_one_entry(monkeypatch, run, train, write, tmp_path):
    class Reversed:
        recognises = staticmethod(lambda data: data.startswith(b"REV"))
        read = staticmethod(lambda data, name: native.read(data[:2:-1], name))
        write = staticmethod(lambda trained: b"REV" + native.write(trained)[::-1])

    monkeypatch.setitem(table.FORMATS, "reversed", Reversed)
    run("convert", train("a X\nb Y\n"), tmp_path / "other", "--to", "reversed")
    assert (tmp_path / "other").read_bytes().startswith(b"REV")
    assert run("tag", "-m", tmp_path / "other", write("a\nb\n")) == "a X\nb Y\n"


def test_a_new_reader_is_one_entry(monkeypatch, run, train, write):
    def read_slashed(sources, *, encoding="utf-8"):
        text = "".join(block for source in sources for block in source.blocks())
        return fastcrf.Corpus.from_rows([[pair.split("/") for pair in text.split()]])

    monkeypatch.setitem(readers.READERS, "slashed", readers.Reader(read_slashed, (".slashed",)))
    model, path = train("a/X b/Y", name="train.slashed"), write("a/X b/Y", "test.slashed")
    assert run("tag", "-m", model, path) == "X\nY\n\n"
    assert "100.00% of 2 tokens" in run("eval", "-m", model, path)
