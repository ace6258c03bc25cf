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

Labels = list[list[str]]
Tagger = Callable[[Iterable[Any]], Labels]
Algorithm = Literal["lbfgs", "sgd"]
Route = Literal["objects", "template", "feature file"]

SGD_EPOCHS = 10


@dataclass(frozen=True)
class FastCRF:
    n_jobs: int
    algorithm: Algorithm = "lbfgs"
    route: Route = "objects"

    @property
    def name(self) -> str:
        return f"fastcrf, n_jobs={self.n_jobs}"

    def fit(self, workload: Workload, X: Any, y: Labels, stem: Path) -> tuple[Any, float]:
        settings = workload.settings
        if self.algorithm == "sgd":
            settings["max_iterations"] = SGD_EPOCHS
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
    algorithm: Algorithm = "lbfgs"
    route = "objects"
    name = "python-crfsuite"

    def fit(self, workload: Workload, X: Any, y: Labels, stem: Path) -> tuple[Any, float]:
        if self.algorithm == "sgd":
            trainer = pycrfsuite.Trainer("l2sgd", {"max_iterations": SGD_EPOCHS}, verbose=False)
        else:
            trainer = pycrfsuite.Trainer("lbfgs", {"c1": workload.c1}, verbose=False)
            if workload.max_iterations:
                trainer.set("max_iterations", workload.max_iterations)
        trainer.set("c2", workload.c2)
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
        tagger = pycrfsuite.Tagger()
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
