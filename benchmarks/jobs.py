"""The kinds of measurement. A job builds its input, then starts the clock, then scores."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from unittest.mock import patch

import numpy as np

import fastcrf
from benchmarks.corpora import Corpus, Row, Split
from benchmarks.measure import Cost, cost_of_call, cost_of_command, in_fresh_process
from benchmarks.pure_python import PureCRF, to_tokens
from benchmarks.running_text import as_record, span_f1, write_records
from benchmarks.tools import CRFsuite, FastCRF, Labels, PurePython, Tool
from benchmarks.workloads import CHUNK_TEMPLATE, WORKLOADS, as_dicts
from fastcrf._base.threads import Workers
from fastcrf.model.parameters import Settings
from fastcrf.training.data.dataset import read_dataset
from fastcrf.training.data.spill import MemoryBudget
from fastcrf.training.trainer import Trainer

SPLITS: tuple[Split, ...] = ("train", "test")


class Run(NamedTuple):
    """What all jobs of one invocation share."""

    sentences: int | None
    repeat: int
    scratch: Path

    def limit(self, sentences: int | None) -> int | None:
        return min(filter(None, [self.sentences, sentences]), default=None)


class Score(NamedTuple):
    metric: str
    percent: float


class Result(NamedTuple):
    implementation: str
    cost: Cost
    objective: float | None = None
    score: Score | None = None
    tokens: int = 1  # Set where the two sides of a ratio do unequal amounts of work.


class Job(Protocol):
    def __hash__(self) -> int: ...

    def measure(self, run: Run) -> Result: ...


@cache
def result_of(job: Job, run: Run) -> Result:
    """Each job runs once, in its own process, however many cases name it."""
    if fit := getattr(job, "fit", None):
        result_of(fit, run)  # Leaves its model in the scratch folder.
    build = getattr(getattr(fit or job, "tool", None), "build", None)
    with patch.dict(os.environ, {"FASTCRF_KERNELS": build} if build else {}):
        return in_fresh_process(partial(job.measure, run))


@dataclass(frozen=True)
class TrainedModel:
    workload: str
    tool: Tool
    sentences: int | None = None

    def native(self, run: Run) -> Path:
        return run.scratch / "".join(filter(str.isalnum, repr(self)))

    def measure(self, run: Run) -> Result:
        workload, limit = WORKLOADS[self.workload], run.limit(self.sentences)
        load = workload.rows if self.tool.route == "template" else workload.load
        X: Any
        if self.tool.route == "feature file":
            X, y = workload.feature_file("train", limit, run.scratch), []
        else:
            X, y = self._load(load, "train", limit)
        fit = partial(self.tool.fit, workload, X, y, self.native(run))
        (model, objective), cost = cost_of_call(fit, run.repeat)
        self.native(run).write_bytes(pickle.dumps(model))
        X, y = self._load(load, "test", limit)
        score = _score(workload.corpus, y, self.tool.tagger(model)(X))
        return Result(self.tool.name, cost, objective, score)

    def _load(
        self, load: Callable[..., Any], split: Split, limit: int | None
    ) -> tuple[Any, Labels]:
        X, y = load(split, limit)
        if isinstance(X[0], np.ndarray) and not isinstance(self.tool, FastCRF):
            X = list(map(as_dicts, X))
        return X, y


@dataclass(frozen=True)
class Tag:
    """Tag the test set with the model of `fit`. A `features` function is timed too."""

    fit: TrainedModel
    features: Callable[[Sequence[Row]], list[Any]] | None = None

    def measure(self, run: Run) -> Result:
        workload, tool = WORKLOADS[self.fit.workload], self.fit.tool
        tag = tool.tagger(pickle.loads(self.fit.native(run).read_bytes()))
        from_words = self.features or tool.route == "template"
        X, y = (workload.rows if from_words else workload.load)("test", run.sentences)
        predicted, cost = cost_of_call(
            lambda: tag(map(self.features, X) if self.features else X), run.repeat
        )
        return Result(tool.name, cost, score=_score(workload.corpus, y, predicted))


@dataclass(frozen=True)
class Marginals:
    """Of every label on the test set: as sklearn-crfsuite gives them, or as fastcrf's arrays."""

    fit: TrainedModel

    def measure(self, run: Run) -> Result:
        model, tool = pickle.loads(self.fit.native(run).read_bytes()), self.fit.tool
        if isinstance(tool, CRFsuite):
            module = import_module("fastcrf.compat." * tool.stand_in + "sklearn_crfsuite")
            name, call = module.__name__, module.CRF(model_filename=model).predict_marginals
        else:
            name, call = tool.name, model.predict_proba
        X, _ = WORKLOADS[self.fit.workload].load("test", run.sentences)
        return Result(name, cost_of_call(lambda: call(X), run.repeat)[1])


@dataclass(frozen=True)
class Ask:
    """Call a method of the fastcrf model of `fit` on the test set's rows."""

    fit: TrainedModel
    method: str
    arguments: tuple[int, ...] = ()

    def measure(self, run: Run) -> Result:
        method = getattr(pickle.loads(self.fit.native(run).read_bytes()), self.method)
        X, _ = WORKLOADS[self.fit.workload].rows("test", run.sentences)
        _, cost = cost_of_call(lambda: method(X, *self.arguments), run.repeat)
        return Result(f"{self.method}({', '.join(['X', *map(str, self.arguments)])})", cost)


@dataclass(frozen=True)
class Gradient:
    """One loss and gradient, on data that is already in the implementation's own form."""

    workload: str
    tool: FastCRF | PurePython
    sentences: int | None = None

    def measure(self, run: Run) -> Result:
        X, y = WORKLOADS[self.workload].load("train", run.limit(self.sentences))
        objective: AbstractContextManager[Callable[[], object]]
        if isinstance(self.tool, FastCRF):
            objective = _fastcrf_objective(X, y, self.tool.n_jobs)
        else:
            X = to_tokens(X)
            objective = nullcontext(partial(PureCRF.from_data(X, y).loss_and_gradient, X, y, 1.0))
        with objective as evaluate:
            _, cost = cost_of_call(evaluate, run.repeat)
        return Result(self.tool.name, cost, tokens=sum(map(len, y)))


@dataclass(frozen=True)
class NoOptions:
    """`CRF().fit(read_conll(path))`, reading included."""

    corpus: Corpus

    def measure(self, run: Run) -> Result:
        read = partial(fastcrf.read_conll, encoding=self.corpus.encoding)
        train = self.corpus.file("train", run.sentences, run.scratch)
        crf, cost = cost_of_call(lambda: fastcrf.CRF().fit(read(train)), run.repeat)
        return Result("fastcrf, all cores", cost, crf.loss_, _test_score(crf, self.corpus, run))


@dataclass(frozen=True)
class Tune:
    """The default search of 20 settings in 3 folds, and the final fit."""

    workload: str

    def measure(self, run: Run) -> Result:
        workload = WORKLOADS[self.workload]
        X, y = workload.load("train", run.sentences)
        params = {k: v for k, v in workload.settings.items() if k not in ("c1", "c2")}
        tuning, cost = cost_of_call(lambda: fastcrf.tune(X, y, **params), run.repeat)
        X, y = workload.load("test", run.sentences)
        score = _score(workload.corpus, y, tuning.crf.predict(X))
        return Result("fastcrf.tune, all cores", cost, score=score)


@dataclass(frozen=True)
class SklearnFits:
    workload: str
    count: int

    def measure(self, run: Run) -> Result:
        from sklearn_crfsuite import CRF  # slow to import

        workload = WORKLOADS[self.workload]
        X, y = workload.load("train", run.sentences)
        crf = CRF(**workload.settings)
        _, cost = cost_of_call(lambda: [crf.fit(X, y) for _ in range(self.count)], run.repeat)
        return Result(f"sklearn-crfsuite, {self.count} fits", cost)


@dataclass(frozen=True)
class Words:
    """Train on words alone and time tagging: from the corpus's tokens, or from running text."""

    corpus: Corpus
    raw: bool

    def measure(self, run: Run) -> Result:
        train, test = (self.corpus.sentences(split, run.sentences) for split in SPLITS)
        if not self.raw:
            crf = fastcrf.CRF().fit(fastcrf.Corpus.from_rows(train, columns=[0]))
            X, y = ([[row[at] for row in rows] for rows in test] for at in (0, -1))
            _, cost = cost_of_call(lambda: crf.predict_spans(X), run.repeat)
            return Result("predict_spans", cost, score=_score(self.corpus, y, crf.predict(X)))
        export = write_records(run.scratch / "train.jsonl", map(as_record, train))
        crf, records = fastcrf.CRF().fit(fastcrf.read_spans(export)), list(map(as_record, test))
        texts = [record["text"] for record in records]
        found, cost = cost_of_call(lambda: list(crf.tag_texts(texts)), run.repeat)
        return Result("tag_texts", cost, score=Score("F1", 100 * span_f1(records, found)))


@dataclass(frozen=True)
class TrainCommand:
    """The whole `fastcrf train` process on chunk, from start-up to the saved model."""

    def measure(self, run: Run) -> Result:
        corpus = WORKLOADS["chunk"].corpus
        train = corpus.file("train", run.sentences, run.scratch)
        template, model = run.scratch / "chunk.tpl", run.scratch / "chunk.fcrf"
        template.write_text(CHUNK_TEMPLATE)
        arguments = ["train", str(train), "-m", str(model), "--template", str(template)]
        cost = cost_of_command([sys.executable, "-m", "fastcrf", *arguments], run.repeat)
        score = _test_score(fastcrf.load(model), corpus, run)
        return Result("fastcrf train, all cores", cost, score=score)


@contextmanager
def _fastcrf_objective(
    X: list[list[Any]], y: Labels, n_jobs: int
) -> Iterator[Callable[[], object]]:
    """The only use of fastcrf's internals."""
    with Workers(n_jobs) as workers:
        settings = Settings(**fastcrf.CRF().get_params())
        dataset = read_dataset(X, y, None, MemoryBudget(np.inf))
        problem = Trainer(dataset, settings, workers).problem
        weights = np.random.default_rng(0).normal(0, 0.3, problem.layout.n_weights)
        yield partial(problem.likelihood, weights.astype(np.float32), np.zeros(len(weights), "f4"))


def _test_score(crf: fastcrf.CRF, corpus: Corpus, run: Run) -> Score:
    path = corpus.file("test", run.sentences, run.scratch)
    gold = [[row[-1] for row in rows] for rows in corpus.sentences("test", run.sentences)]
    return _score(corpus, gold, crf.predict(fastcrf.read_conll(path, encoding=corpus.encoding)))


def _score(corpus: Corpus, gold: Labels, predicted: Labels) -> Score:
    report = fastcrf.evaluate(gold, predicted)
    if corpus.shape.chunk_types:
        return Score("F1", 100 * report.f1)
    return Score("accuracy", 100 * report.accuracy)
