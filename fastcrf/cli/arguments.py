"""The command line's grammar."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import NoReturn

from .. import __version__, kernel_build
from ..corpora.columns import Column
from ..training.settings import ALGORITHMS
from . import commands


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastcrf: error: {message} (see {self.prog} --help)\n")


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="fastcrf", description="Train and run linear-chain CRF taggers.")
    version = f"fastcrf {__version__} ({kernel_build()} kernels)"
    parser.add_argument("--version", action="version", version=version)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    train = command("train", commands.train)
    train.add_argument("data", metavar="DATA", help="a labelled file, or - for standard input")
    train.add_argument("-m", "--model", required=True, help="where to write the model")
    train.add_argument("-t", "--template", help="a template file (default: the built-in one)")
    _add_input_options(train)
    _add_training_options(train)

    tag = command("tag", commands.tag)
    tag.add_argument("-m", "--model", required=True)
    tag.add_argument("-o", "--output", help="default: standard output")
    evaluate = command("eval", commands.evaluate)
    evaluate.add_argument(
        "-m", "--model", help="without one, the last two columns are the gold and predicted labels"
    )
    evaluate.add_argument("--json", action="store_true", help="print the report as JSON")
    for subparser in (tag, evaluate):
        subparser.add_argument(
            "data", metavar="DATA", nargs="?", default="-", help="default: standard input"
        )
        _add_input_options(subparser)
    for subparser in (train, tag, evaluate):
        subparser.add_argument("-j", "--jobs", type=int, help="threads (default: all cores)")
        subparser.add_argument(
            "--no-constraints", action="store_true", help="allow ill-formed chunks in predictions"
        )

    inspect = command("inspect", commands.inspect)
    which = inspect.add_mutually_exclusive_group(required=True)
    which.add_argument("path", metavar="MODEL", nargs="?")
    which.add_argument("-m", "--model")
    inspect.add_argument("--top", type=int, default=5, help="weights to show a label (default: 5)")
    inspect.add_argument("--json", action="store_true", help="print all the weights as JSON")

    command("demo", commands.demo)
    return parser.parse_args(argv)


def _add_input_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add(
        "--format",
        choices=["auto", "columns", "conllu", "features"],
        default="auto",
        help="auto tells columns from CoNLL-U, and takes *.crfsuite for features",
    )
    add("--encoding", default="utf-8", help="default: utf-8")
    add("--label", type=_column, help="a column from 0, or a CoNLL-U field (default: last, upos)")
    add(
        "--columns",
        type=lambda text: list(map(_column, text.split(","))),
        help="the inputs, such as 0,2 or form,lemma",
    )
    add("--separator", choices=["tab", "space"], help="default: as in the first row")


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    """Each is named after its parameter, and left out unless given, so the defaults are CRF's."""
    group = parser.add_argument_group("training", argument_default=argparse.SUPPRESS)
    add, switch = group.add_argument, argparse.BooleanOptionalAction
    add("-a", "--algorithm", choices=ALGORITHMS, help="default: lbfgs")
    add("--c1", type=float, help="the L1 penalty (default: 0)")
    add("--c2", type=float, help="the L2 penalty (default: 1)")
    add("--max-iterations", type=int, metavar="N", help="default: to convergence, or 30 epochs")
    add("--tol", type=float, help="the least relative gain over ten iterations (default: 1e-5)")
    add("--min-freq", type=int, metavar="N", help="drop features that occur less often")
    add("--all-possible-states", action=switch, help="a weight for unseen pairs too (default: no)")
    add("--all-possible-transitions", action=switch, help="the same for transitions (default: yes)")
    add("--random-state", type=int, metavar="SEED", help="of SGD's order (default: 0)")
    add("--verbose", action=switch, help="show progress (default: on a terminal)")


def _column(text: str) -> Column:
    return int(text) if text.removeprefix("-").isdecimal() else text
