"""The hidden Markov model beside NLTK's, on CoNLL-2000's parts of speech."""

from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any

import fastcrf
from benchmarks.corpora import CONLL2000_POS
from benchmarks.jobs import SPLITS, Result, Run, Score
from benchmarks.measure import cost_of_call


@dataclass(frozen=True)
class Hmm:
    library: str
    tags: bool  # or else trains

    def measure(self, run: Run) -> Result:
        train, test = (CONLL2000_POS.sentences(split, run.sentences) for split in SPLITS)
        X, y = _words_and_tags(test)
        if self.library == "NLTK":
            from nltk.probability import LidstoneProbDist
            from nltk.tag.hmm import HiddenMarkovModelTrainer

            def fit() -> Any:
                return HiddenMarkovModelTrainer().train_supervised(
                    train, lambda counts, bins: LidstoneProbDist(counts, 0.1, bins)
                )

            def tag(model: Any) -> Any:
                return list(map(model.best_path, X))
        else:
            fit = partial(fastcrf.HMM(n_jobs=1).fit, *_words_and_tags(train))
            tag = methodcaller("predict", X)
        model, cost = cost_of_call(fit, run.repeat)
        if not self.tags:
            return Result(self.library, cost)
        predicted, cost = cost_of_call(lambda: tag(model), run.repeat)
        score = Score("accuracy", 100 * fastcrf.evaluate(y, predicted).accuracy)
        return Result(self.library, cost, score=score)


def _words_and_tags(sentences: list[list[Any]]) -> list[list[list[str]]]:
    return [[[row[at] for row in rows] for rows in sentences] for at in (0, 1)]
