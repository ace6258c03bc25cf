"""Results as Markdown, a line at a time, so that a long run shows its progress."""

import os
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import fastcrf
from benchmarks.cases import Case
from benchmarks.corpora import data_folder
from benchmarks.jobs import Result, Run, result_of
from benchmarks.measure import REPEAT_BELOW_SECONDS
from benchmarks.targets import Target, speedup

COLUMNS = "case", "implementation", "time", "ratio", "objective", "score", "peak memory", "targets"
VERDICTS = {True: "met", False: "**missed**", None: "not measured"}


def report(cases: Mapping[str, Case], run: Run) -> Iterator[str]:
    full_corpus = data_folder() is not None and run.sentences is None
    yield from (machine(), "", _conditions(run), "")
    yield table_row(COLUMNS)
    yield table_row(["---"] * len(COLUMNS))
    for name, case in cases.items():
        baseline = result_of(next(iter(case.jobs)), run)
        for job, targets in case.jobs.items():
            judged = [target for target in targets if full_corpus or not target.needs_full_corpus]
            yield table_row([name, *_cells(result_of(job, run), baseline, judged)])
    yield ""
    yield from (f"- {name}: {case.description}" for name, case in cases.items())


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else []
    cpu = models[0] if models else platform.processor() or platform.machine()
    return (
        f"{cpu}, {os.cpu_count()} logical CPUs; Python {platform.python_version()}; "
        f"fastcrf {fastcrf.__version__} ({fastcrf.kernel_build()} kernels); "
        f"python-crfsuite {version('python-crfsuite')}; NumPy {version('numpy')}"
    )


def _conditions(run: Run) -> str:
    data = "Real corpora" if data_folder() else "**Generated data** (FASTCRF_DATA is not set)"
    if run.sentences:
        data += f", the first {run.sentences:,} sentences of each split"
    return (
        f"{data}. Targets are set for the full, real corpora. "
        f"A call under {REPEAT_BELOW_SECONDS:g} s is the best of {run.repeat}. "
        "Peak memory is counted above what the process held before the call."
    )


def _cells(result: Result, baseline: Result, targets: Sequence[Target]) -> list[str]:
    seconds, peak = result.cost
    time = (
        f"{seconds:.2f} s"
        if seconds >= 1
        else f"{seconds * 1e3:.{0 if seconds >= 0.1 else 1 if seconds >= 0.003 else 3}f} ms"
    )
    return [
        result.implementation,
        f"{time} for {result.tokens:,} tokens" if result.tokens > 1 else time,
        "" if result is baseline else f"{speedup(result, baseline):,.1f}x",
        "" if result.objective is None else f"{result.objective:.2f}",
        "" if result.score is None else f"{result.score.metric} {result.score.percent:.2f}",
        "" if peak is None else f"{peak / 1e6:.0f} MB",
        "; ".join(f"{goal.text}: {VERDICTS[goal.is_met(result, baseline)]}" for goal in targets),
    ]


def table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell or "-" for cell in cells) + " |"
