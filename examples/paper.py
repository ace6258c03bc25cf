"""What the examples from Lafferty, McCallum and Pereira (2001) share. They need Matplotlib."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from fastcrf import Template, read_conll

SYMBOLS = Template("U:bias\nU:%x[0,0]\nB")  # a weight for each label, symbol and transition


def parser_with_plot(script: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    default = f"{Path(script).stem.replace('_', '-')}.png"
    parser.add_argument("--plot", default=default, metavar="FILE", help=f"default: {default}")
    return parser


def add_corpus(parser: argparse.ArgumentParser, *files: str) -> None:
    for name in files:
        parser.add_argument(name, help="a column or CoNLL-U file")
    parser.add_argument("--label", type=int, help="its column, from 0 (default: the last, or UPOS)")
    parser.add_argument("--encoding", default="utf-8")


def read_words(path: str, options: argparse.Namespace) -> tuple[list[list[str]], list[list[str]]]:
    label = "auto" if options.label is None else options.label
    sentences = list(read_conll(path, label=label, encoding=options.encoding))
    return [[row[0] for row in each] for each in sentences], [each.labels for each in sentences]


def percent_wrong(model: Any, X: Iterable[list[str]], y: Iterable[list[Any]]) -> float:
    return 100 * (1 - model.score(X, y))


def new_figure(n_panels: int) -> tuple[Figure, list[Any]]:
    figure = Figure((4.2 * max(n_panels, 1.3), 3.4), dpi=90, layout="constrained")
    panels = list(figure.subplots(1, n_panels, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def bars_beside_paper(panel: Any, ours: dict[str, float], paper: dict[str, float]) -> None:
    for shift, name, errors, colour in [
        (-0.2, "fastcrf", ours, "tab:blue"),
        (0.2, "paper", paper, "silver"),
    ]:
        places = [list(ours).index(model) + shift for model in errors]
        panel.bar_label(
            panel.bar(places, errors.values(), 0.4, label=name, color=colour), fmt="%.1f", size=8
        )
    panel.set_xticks(range(len(ours)), ours)
    panel.legend(frameon=False)
