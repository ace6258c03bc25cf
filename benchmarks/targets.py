"""What a result has to reach, alone or against its case's baseline."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.jobs import Result


class Target(NamedTuple):
    text: str
    is_met: Callable[[Result, Result], bool | None]  # (result, baseline); None if not measured.
    needs_full_corpus: bool = False


def speedup(result: Result, baseline: Result) -> float:
    return (baseline.cost.seconds / baseline.tokens) / (result.cost.seconds / result.tokens)


def faster(times: int) -> Target:
    return Target(f"{times:,}x", lambda result, baseline: speedup(result, baseline) >= times)


def objective_within(excess: float) -> Target:
    def is_met(result: Result, baseline: Result) -> bool:
        assert result.objective is not None and baseline.objective is not None
        return result.objective <= baseline.objective * (1 + excess)

    return Target(f"objective +{excess:.2%} at most" if excess else "objective no higher", is_met)


def score_between(low: float, high: float = 100) -> Target:
    return Target(
        f"score {low} to {high}" if high < 100 else f"score at least {low}",
        lambda result, _: result.score and low <= result.score.percent <= high,
        needs_full_corpus=True,
    )


def score_within(points: float) -> Target:
    def is_met(result: Result, baseline: Result) -> bool:
        assert result.score and baseline.score
        return result.score.percent >= baseline.score.percent - points

    return Target(f"score -{points} at most", is_met, needs_full_corpus=True)


def peak_under(megabytes: int) -> Target:
    def is_met(result: Result, _: Result) -> bool | None:
        peak = result.cost.peak_bytes
        return None if peak is None else peak < megabytes * 1e6

    return Target(f"under {megabytes} MB", is_met)
