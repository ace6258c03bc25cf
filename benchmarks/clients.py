"""Tagging as two libraries that are built on python-crfsuite do it."""

from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from benchmarks.corpora import ENGLISH_UPOS, data_folder
from benchmarks.jobs import SPLITS, Result, Run
from benchmarks.measure import cost_of_call
from benchmarks.tools import CRFsuite
from benchmarks.workloads import Workload


@dataclass(frozen=True)
class Client:
    library: str
    tool: CRFsuite

    def measure(self, run: Run) -> Result:
        model, X = _addresses(run) if self.library == "usaddress" else _sentences(run)
        tag = self.tool.tagger(model)
        _, cost = cost_of_call(lambda: tag(X), run.repeat)
        return Result(self.tool.name, cost)


def _addresses(run: Run) -> tuple[str, list[Any]]:
    import usaddress

    texts = [f"{number} W Main St, Springfield" for number in range(1000)]
    if folder := data_folder():
        collection = ElementTree.parse(folder / "usaddress/labeled.xml").getroot()
        texts = ["".join(address.itertext()) for address in collection]
    X = [usaddress.tokens2features(usaddress.tokenize(text)) for text in texts[: run.sentences]]
    return usaddress.MODEL_PATH, X


def _sentences(run: Run) -> tuple[str, list[Any]]:
    from nltk.tag import CRFTagger

    describe = CRFTagger()._feature_func

    def features(rows: Any) -> list[list[str]]:
        words = [row[0] for row in rows]
        return [describe(words, at) for at in range(len(words))]

    workload = Workload(ENGLISH_UPOS, features, max_iterations=30)
    train, (X, _) = (workload.load(split, run.sentences) for split in SPLITS)
    model, _ = CRFsuite(stand_in=True).fit(workload, *train, run.scratch / "nltk")
    return model, X
