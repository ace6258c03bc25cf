"""The rows of the matrix: each kind of work through each interface, and its peer if it has one.

Python-crfsuite reads only dicts and lists, so its side of the other interfaces includes the Python
code that a user would write to get there. The command's start-up and loading are left out.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pycrfsuite
import seqeval.metrics
import sklearn_crfsuite

import fastcrf
from benchmarks.corpora import Row, write_rows
from benchmarks.workloads import as_dicts, feature_line
from fastcrf import CRF, Template
from fastcrf.cli import main
from fastcrf.compat import sklearn_crfsuite as stand_in

Call = Callable[[], object]

ITERATIONS = 10
DIMENSIONS = 32
TEMPLATE = (
    "U:bias\n"
    + "".join(f"U{offset}:%x[{offset},0|lower]\n" for offset in range(-2, 3))
    + "Uend:%x[0,0|suffix(3)]\nUstart:%x[0,0|prefix(2)]\nUpair:%x[-1,0|lower]/%x[0,0|lower]\nB\n"
)


def features(words: list[str]) -> list[dict[str, Any]]:
    """What TEMPLATE expands to."""
    lower = ["_B-2", "_B-1", *map(str.lower, words), "_B+1", "_B+2"]
    return [
        {"bias": 1.0, "-2": a, "-1": b, "0": c, "1": d, "2": e}
        | {"end": word[-3:], "start": word[:2], "pair": f"{b}/{c}"}
        for word, a, b, c, d, e in zip(words, *(lower[k:] for k in range(5)), strict=False)
    ]


class LessStartUp(NamedTuple):
    """A call, and the same on next to no input, whose time does not count."""

    whole: Call
    start_up: Call


class Cell(NamedTuple):
    work: str
    interface: str
    ours: Callable[["Inputs"], Call | LessStartUp]  # what is returned is timed
    peer: Callable[["Inputs"], Call] | None = None


class Inputs:
    """One corpus in every form, and models that were trained on it."""

    def __init__(self, sentences: list[list[Row]], folder: Path) -> None:
        self.words, self.labels = ([[row[at] for row in s] for s in sentences] for at in (0, -1))
        self.n_tokens = sum(map(len, sentences))
        self.dicts = list(map(features, self.words))
        self.columns, self.sparse, self.template, self.scratch = (
            str(folder / name) for name in ("data.txt", "data.crfsuite", "template", "scratch")
        )
        write_rows(Path(self.columns), ([(row[0], row[-1]) for row in s] for s in sentences))
        write_rows(Path(self.sparse), map(_feature_lines, self.dicts, self.labels))
        Path(self.template).write_text(TEMPLATE)
        self.two_tokens = str(folder / "two.txt")
        Path(self.two_tokens).write_text("a\tA\nb\tB\n")

    def X(self, interface: str) -> Any:
        sources = {"template": self.words, "feature file": fastcrf.read_features(self.sparse)}
        return sources.get(interface, self.dicts)

    def peer_X(self, interface: str) -> Any:
        """Read lazily, so that this is timed too."""
        if interface == "feature file":
            return ([row[1:] for row in rows] for rows in read_table(self.sparse))
        if interface == "command":
            return (features([row[0] for row in rows]) for rows in read_table(self.columns))
        return map(features, self.words) if interface == "template" else self.dicts

    def model(self, interface: str) -> Any:
        models = {"template": "template_model", "compat": "compat_model"}
        return getattr(self, models.get(interface, "dict_model"))

    @cached_property
    def template_model(self) -> CRF:
        crf = new_crf("template").fit(self.words, self.labels)
        crf.save(f"{self.scratch}.fcrf")
        return crf

    @cached_property
    def dict_model(self) -> CRF:
        return new_crf("dicts").fit(self.dicts, self.labels)

    @cached_property
    def compat_model(self) -> Any:
        return stand_in.CRF(max_iterations=ITERATIONS).fit(self.dicts, self.labels)

    @cached_property
    def peer_model(self) -> Any:
        """The same weights, in CRFsuite."""
        self.dict_model.save(path := f"{self.scratch}.crfsuite", format="crfsuite")
        return sklearn_crfsuite.CRF(model_filename=path)

    @cached_property
    def vectors(self) -> list[Any]:
        random = np.random.default_rng(0)
        return [random.random((len(words), DIMENSIONS), np.float32) for words in self.words]

    def command(self, *arguments: str) -> LessStartUp:
        def run(path: str) -> None:
            with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
                assert main([*arguments, path, "--no-constraints"]) == 0

        return LessStartUp(partial(run, self.columns), partial(run, self.two_tokens))

    def train_command(self, *options: str) -> LessStartUp:
        fixed = "--no-all-possible-transitions", "--max-iterations", str(ITERATIONS)
        return self.command("train", "-m", self.scratch, "-t", self.template, *fixed, *options)

    def model_command(self, *arguments: str) -> LessStartUp:
        assert self.template_model
        return self.command(*arguments, "-m", f"{self.scratch}.fcrf")


def _feature_lines(tokens: list[dict[str, Any]], labels: list[str]) -> Iterator[Row]:
    names = ([k if v == 1 else f"{k}:{v}" for k, v in token.items()] for token in tokens)
    return map(feature_line, labels, names)


def read_table(path: str) -> Iterator[list[list[str]]]:
    for block in Path(path).read_text("utf-8").rstrip("\n").split("\n\n"):
        yield [line.split("\t") for line in block.split("\n")]


def new_crf(interface: str, algorithm: str = "lbfgs", **params: Any) -> CRF:
    template = Template(TEMPLATE) if interface == "template" else None
    shared = {"max_iterations": ITERATIONS, "all_possible_transitions": False, "constraints": None}
    return CRF(algorithm, **{"template": template, **shared, **params})


def _fit(algorithm: str, interface: str) -> Cell:
    their_name = algorithm.replace("sgd", "l2sgd")

    def ours(data: Inputs) -> Call | LessStartUp:
        if interface == "command":
            return data.train_command("-a", algorithm)
        crf: Any = new_crf(interface, algorithm)
        if interface == "compat":
            crf = stand_in.CRF(their_name, max_iterations=ITERATIONS)
        return lambda: crf.fit(data.X(interface), data.labels)

    def peer(data: Inputs) -> Call:
        crf = sklearn_crfsuite.CRF(algorithm=their_name, max_iterations=ITERATIONS)
        return lambda: crf.fit(data.peer_X(interface), data.labels)

    return Cell(f"fit {algorithm}", interface, ours, peer)


def _ask(
    work: str, interface: str, method: str, option: str = "", theirs: str = "", *arguments: int
) -> Cell:
    def ours(data: Inputs) -> Call | LessStartUp:
        if interface == "command":
            return data.model_command("tag", *option.split())
        call = getattr(data.model(interface), theirs if interface == "compat" else method)
        return lambda: call(data.X(interface), *arguments)

    def peer(data: Inputs) -> Call:
        call = getattr(data.peer_model, f"{theirs}_single")
        return lambda: list(map(call, data.peer_X(interface)))

    return Cell(work, interface, ours, peer if theirs else None)


def _one_by_one(interface: str) -> Cell:
    def ours(data: Inputs) -> Call | LessStartUp:
        call = data.model(interface).predict_single
        return lambda: list(map(call, data.X(interface)))

    return _ask("tag one by one", interface, "", "", "predict")._replace(ours=ours)


def _partial(data: Inputs, interface: str) -> Call:
    y = [[label if t % 2 else None for t, label in enumerate(row, 1)] for row in data.labels]
    return lambda: new_crf(interface).fit(data.X(interface), y)


def _edges(data: Inputs, interface: str) -> Call:
    crf = new_crf(interface, template=Template(TEMPLATE + "Bend:%x[0,0|suffix(1)]"))
    if interface != "template":
        crf = new_crf(interface, edge_prefix="start")
    return lambda: crf.fit(data.X(interface), data.labels)


def _peer_vectors(data: Inputs) -> Call:
    crf = sklearn_crfsuite.CRF(max_iterations=ITERATIONS, all_possible_states=True)
    return lambda: crf.fit(map(as_dicts, data.vectors), data.labels)


def _evaluate(data: Inputs, evaluate: Callable[..., object]) -> Call:
    return partial(evaluate, data.labels, data.dict_model.predict(data.dicts))


def _peer_load(data: Inputs) -> Call:
    return partial(pycrfsuite.Tagger().open, data.peer_model.model_filename)


def _load(data: Inputs) -> Call:
    data.dict_model.save(data.scratch)
    return partial(fastcrf.load, data.scratch)


NATIVE = "template", "dicts", "feature file"
EVERY = *NATIVE, "compat", "command"
CELLS = [
    *(_fit(a, interface) for a in ("lbfgs", "sgd", "ap", "pa", "arow") for interface in EVERY),
    *(Cell("fit partial labels", each, partial(_partial, interface=each)) for each in NATIVE),
    *(Cell("fit edges", each, partial(_edges, interface=each)) for each in NATIVE),
    Cell(
        "fit vectors",
        "arrays",
        lambda data: partial(new_crf("arrays").fit, data.vectors, data.labels),
        _peer_vectors,
    ),
    *(_ask("tag", each, "predict", "", "predict") for each in EVERY),
    *map(_one_by_one, ("template", "dicts", "compat")),
    *(
        _ask("marginals", each, "predict_proba", "--marginals", "predict_marginals")
        for each in EVERY
    ),
    *(_ask("5 best", each, "predict_nbest", "--nbest 5", "", 5) for each in (*NATIVE, "command")),
    *(_ask("spans", each, "predict_spans", "--spans") for each in (*NATIVE, "command")),
    Cell("read", "columns", lambda data: lambda: [*iter(fastcrf.read_conll(data.columns))]),
    Cell("read", "feature file", lambda data: lambda: [*iter(data.X("feature file"))]),
    Cell(
        "evaluate",
        "lists",
        partial(_evaluate, evaluate=fastcrf.evaluate),
        partial(_evaluate, evaluate=seqeval.metrics.classification_report),
    ),
    Cell("evaluate", "command", lambda data: data.model_command("eval")),
    Cell("save", "dicts", lambda data: partial(data.dict_model.save, data.scratch)),
    Cell("load", "dicts", _load, _peer_load),
]
