"""The implementations under comparison, behind one interface.

`fit` takes Python objects, converts them and trains. It returns a model that can be pickled, and
the objective. `tagger` loads such a model and returns a function from sequences to labels.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pycrfsuite

import fastcrf
from benchmarks.pure_python import PureCRF, to_tokens
from benchmarks.workloads import Workload
from fastcrf.compat import pycrfsuite as stand_in

Labels = list[list[str]]
Tagger = Callable[[Iterable[Any]], Labels]
Algorithm = Literal["lbfgs", "sgd", "ap", "pa", "arow"]
Route = Literal["objects", "template", "feature file"]

EPOCHS = {"sgd": 10, "ap": 20, "pa": 20, "arow": 20}


@dataclass(frozen=True)
class FastCRF:
    n_jobs: int
    algorithm: Algorithm = "lbfgs"
    route: Route = "objects"
    build: str | None = None  # of the kernels; None is the best

    @property
    def name(self) -> str:
        return f"fastcrf, n_jobs={self.n_jobs}" + (f", {self.build}" if self.build else "")

    def fit(self, workload: Workload, X: Any, y: Labels, stem: Path) -> tuple[Any, float]:
        settings = workload.settings
        if self.algorithm in EPOCHS:
            settings["max_iterations"] = EPOCHS[self.algorithm]
        if self.route == "template":
            settings["template"] = fastcrf.Template(workload.template)
        crf = fastcrf.CRF(
            algorithm=self.algorithm, constraints=None, n_jobs=self.n_jobs, **settings
        )
        if self.route == "feature file":
            crf.fit(fastcrf.read_features(X))
        else:
            crf.fit(X, y)
        return crf, crf.loss_

    def tagger(self, model: fastcrf.CRF) -> Tagger:
        return model.predict


@dataclass(frozen=True)
class CRFsuite:
    """python-crfsuite, or fastcrf's stand-in for it, through the same calls."""

    algorithm: Algorithm = "lbfgs"
    stand_in: bool = False
    route = "objects"

    @property
    def name(self) -> str:
        return "fastcrf.compat" if self.stand_in else "python-crfsuite"

    @property
    def module(self) -> Any:
        return stand_in if self.stand_in else pycrfsuite

    def fit(self, workload: Workload, X: Any, y: Labels, stem: Path) -> tuple[Any, float]:
        trainer = self.module.Trainer(self.algorithm.replace("sgd", "l2sgd"), verbose=False)
        if limit := EPOCHS.get(self.algorithm, workload.max_iterations):
            trainer.set("max_iterations", limit)
        for penalty in {"c1", "c2"} & set(trainer.params()):
            trainer.set(penalty, getattr(workload, penalty))
        trainer.set("feature.possible_transitions", workload.all_possible_transitions)
        trainer.set("feature.possible_states", workload.all_possible_states)
        if workload.has_negative_values:  # or CRFsuite drops the pairs whose values sum below 0
            trainer.set("feature.minfreq", -1e30)
        for tokens, labels in zip(X, y, strict=True):
            trainer.append(tokens, labels)
        model = f"{stem}.crfsuite"
        trainer.train(model)
        return model, trainer.logparser.last_iteration["loss"]

    def tagger(self, model: str) -> Tagger:
        tagger = self.module.Tagger()
        tagger.open(model)
        return lambda X: [tagger.tag(tokens) for tokens in X]


@dataclass(frozen=True)
class PurePython:
    """L-BFGS with L2 only, run to convergence."""

    route = "objects"
    name = "pure Python"

    def fit(self, workload: Workload, X: Any, y: Labels, stem: Path) -> tuple[Any, float]:
        X = to_tokens(X)
        crf = PureCRF.from_data(X, y, all_possible_transitions=workload.all_possible_transitions)
        return crf, crf.fit(X, y, workload.c2)

    def tagger(self, model: PureCRF) -> Tagger:
        return lambda X: list(map(model.predict, to_tokens(X)))


Tool = FastCRF | CRFsuite | PurePython
