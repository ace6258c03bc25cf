"""Define and parse the options of every command."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any, NoReturn

from .. import __version__, kernel_build
from ..corpora.readers import READERS
from ..corpora.roles import Column
from ..corpora.spans import OFFSETS, OVERLAPS
from ..corpora.tokenization import NAMES
from ..corpora.writers import WRITERS
from ..formats.table import FORMATS
from ..inference.text import SPLITS
from ..labels.schemes import SCHEMES
from ..model.parameters import CHECKPOINT_SECONDS, DECLARED, DOCS, KINDS, LogLinearParameters
from ..tuning import C1, C2
from . import commands, data, training


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastcrf: error: {message} (see {self.prog} --help)\n")


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    """Parse the command line, or exit on a usage error. The result's `run` is the command."""
    parser = _Parser(prog="fastcrf", description="Train and run linear-chain sequence taggers.")
    version = f"fastcrf {__version__} ({kernel_build()} kernels)"
    parser.add_argument("--version", action="version", version=version)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[Namespace], None]) -> ArgumentParser:
        subparser = subparsers.add_parser(name, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    train, tune = command("train", training.train), command("tune", training.tune)
    for subparser in (train, tune):
        add = subparser.add_argument
        add("files", metavar="DATA", nargs="+", help="labelled files, or - for standard input")
        add("-m", "--model", required=True, help="where to write the model")
        add("-t", "--template", help="a template file (default: the built-in one)")
        add("--dev", metavar="FILE", help="held-out data to score, written as DATA is")
        add("--topology", metavar="SCHEME|FILE", help="constraints that hold in training too")
        _add_input_options(subparser)
        add("--max-memory", type=_size, metavar="BYTES", help="of data in memory, such as 2G")
    _add_parameters(train, "parameters", DECLARED)
    shared = [field.name for field in fields(LogLinearParameters)]
    _add_parameters(tune, "parameters", (n for n in shared if n not in ("c1", "c2", "patience")))
    _add_single_fit_options(train)
    _add_search_options(tune)

    tag = command("tag", commands.tag)
    tag.add_argument("-m", "--model", required=True)
    tag.add_argument("-o", "--output", default="-", help="default: standard output")
    tag.add_argument(
        "--force", action="store_true", help="keep to the file's labels, and fill in unknown ones"
    )
    raw = tag.add_argument_group("raw text, with one text on each line")
    add = raw.add_mutually_exclusive_group().add_argument
    add("--text", action="store_true", help="write each text and its entities as a line of JSON")
    add("--segment", action="store_true", help="write each text with spaces between its words")
    splits = ["auto", *SPLITS, "none"]
    raw.add_argument("--split", choices=splits, default="auto", help="a text's pieces to tag apart")
    _add_questions(tag)
    evaluate = command("eval", commands.evaluate)
    evaluate.add_argument(
        "-m", "--model", help="without one, the last two columns are the gold and predicted labels"
    )
    evaluate.add_argument("--json", action="store_true", help="print the report as JSON")
    evaluate.add_argument("--strict", action="store_true", help="count only well-formed chunks")
    for subparser in (tag, evaluate):
        add = subparser.add_argument
        add("files", metavar="DATA", nargs="?", default="-", type=lambda p: [p], help="default: -")
        _add_input_options(subparser)
    evaluate.add_argument(
        "predicted", metavar="PREDICTED", nargs="?", help="the same text with predicted labels"
    )
    for subparser in (train, tune, tag, evaluate):
        subparser.add_argument("-j", "--jobs", type=int, help="threads (default: all cores)")
        _add_prediction_options(subparser)

    inspect = command("inspect", commands.inspect)
    which = inspect.add_mutually_exclusive_group(required=True)
    which.add_argument("path", metavar="MODEL|DATA", nargs="?")
    which.add_argument("-m", "--model")
    inspect.add_argument("--top", type=int, default=5, help="weights to show a label (default: 5)")
    add = inspect.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print all the weights, or the summary, as JSON")
    add("--html", nargs="?", const="-", metavar="FILE", help="write a page (default: print it)")

    convert, split = command("convert", commands.convert), command("split", data.split)
    add = convert.add_argument
    add("files", metavar="MODEL|DATA", nargs=1)
    add("output", metavar="OUTPUT")
    add("--to", choices=[*FORMATS, *WRITERS], help="default: the format that MODEL does not have")
    add("--no-constraints", action="store_true", help="leave out constraints and label biases")
    add = split.add_argument
    add("files", metavar="DATA", nargs=1)
    add("first", metavar="FIRST")
    add("second", metavar="SECOND")
    add("--fraction", type=float, default=0.8, help="the share for FIRST (default: 0.8)")
    add("--to", choices=WRITERS, help="default: spans for .jsonl, and otherwise columns")
    add = split.add_mutually_exclusive_group().add_argument
    add("--random-state", type=int, default=0, metavar="SEED", help="of the shuffle (default: 0)")
    add("--in-order", action="store_true", help="do not shuffle")
    for subparser in (inspect, convert, split):
        _add_input_options(subparser)

    command("demo", commands.demo)
    options = parser.parse_args(argv)
    if "patience" in options and not options.dev:
        train.error("--patience needs --dev")
    if options.run is commands.evaluate:
        if options.model and options.predicted:
            evaluate.error("pass either a model or a file of predictions")
        if options.unknown or options.alternatives:
            evaluate.error("partial labels cannot be scored")
        steering = options.scheme, options.allowed_pairs, options.no_constraints, options.biases
        if any(steering) and not options.model:
            evaluate.error("constraints and biases need a model, -m")
    return options


def _add_input_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("--format", choices=READERS, default="auto", help="default: by the name and the first row")
    add("--encoding", default="utf-8", help="default: utf-8")
    add("--label", type=_column, help="a column from 0, a title, or a CoNLL-U field such as xpos")
    add("--columns", type=_list_of(_column), help="the inputs, such as 0,2 or form,lemma")
    add("--words", type=_column, help="a table's column of words")
    add("--sentence", type=_column, help="the column of sentence ids")
    add("--label-names", type=_list_of(str), metavar="A,B,...", help="for the labels 0, 1, ...")
    add("--strip", metavar="PATTERN", help="a marker to remove from each word, such as ^en:")
    add("--skip-bad-rows", action="store_true", default=None, help="leave them out, and count them")
    add("--separator", choices=["tab", "space"], help="default: as in the first row")
    add("--tokenizer", choices=NAMES, help="for raw text (default: the model's, or words)")
    add("--key", help="the field of JSON Lines that has the spans (default: the annotation)")
    add("--offsets", choices=OFFSETS, help="what the offsets of spans count")
    add("--overlaps", choices=OVERLAPS, help="what to do when spans overlap (default: error)")
    add("--annotator", help="whose spans to take, where annotators disagree")
    add("--unknown", metavar="MARK", help="the label, such as ?, that stands for any")
    add("--alternatives", metavar="MARK", help="what joins the labels of a choice, as | in A|B")


def _add_prediction_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("prediction")
    add = group.add_mutually_exclusive_group().add_argument
    add("--constraints", dest="scheme", choices=["auto", *SCHEMES], help="default: the model's")
    add("--allowed-pairs", metavar="FILE", help="a previous label and a label on each line")
    add("--no-constraints", action="store_true", help="allow ill-formed chunks")
    group.add_argument(
        "--label-bias",
        dest="biases",
        type=_bias,
        action="append",
        metavar="LABEL=SCORE",
        help="add to a label's score; O=-1 finds more chunks (may be repeated)",
    )


def _add_questions(parser: ArgumentParser) -> None:
    """Add the options that make `tag` write JSON, such as marginals, in place of labels."""
    group = parser.add_argument_group("a line of JSON for each sequence, in place of the labels")
    add = group.add_mutually_exclusive_group().add_argument
    add("--spans", action="store_true", help="the chunks and their probabilities")
    add("--marginals", action="store_true", help="each label's probability at each token")
    add("--nbest", type=int, metavar="N", help="the likeliest labellings and their probabilities")
    add("--sample", type=int, metavar="N", help="labellings drawn by their probability")
    group.add_argument("--random-state", type=int, metavar="SEED", help="of --sample")


def _add_parameters(parser: ArgumentParser, title: str, names: Iterable[str]) -> None:
    """Add an option for each parameter. Only those that the user gives appear in the result."""
    group = parser.add_argument_group(title, argument_default=SUPPRESS)
    for name in names:
        declared = DECLARED[name]
        if kind := declared.metadata["rule"].type:
            flags = ["-a"] * (name == "algorithm") + [f"--{name.replace('_', '-')}"]
            how: Any = {"action": BooleanOptionalAction} if kind is bool else {"type": kind}
            help = f"{DOCS.get(name)} (default: {declared.default})"
            group.add_argument(*flags, help=help, **how)


def _add_single_fit_options(parser: ArgumentParser) -> None:
    parser.add_argument("--kind", choices=KINDS, default="crf", help="default: crf")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--warm-start", metavar="MODEL", help="train on all of the data, from this model's weights")
    add("--update", metavar="MODEL", help="add new data to this model, in one pass of SGD")
    add = parser.add_argument_group("checkpoints").add_argument
    add("--checkpoint", metavar="FILE", help="default: MODEL.checkpoint; removed on success")
    usual = f"default: {CHECKPOINT_SECONDS}"
    add("--checkpoint-every", type=float, default=CHECKPOINT_SECONDS, metavar="SECONDS", help=usual)
    add("--restart", action="store_true", help="discard the checkpoint of an earlier run")


def _add_search_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("search").add_argument
    for name, values in (("c1", C1), ("c2", C2)):
        usual = ",".join(f"{value:g}" for value in values)
        add(
            f"--{name}",
            dest=f"{name}s",
            type=_list_of(float),
            default=usual,
            help=f"default: {usual}",
        )
    add("--folds", type=int, default=3, metavar="N", help="without --dev (default: 3)")


def _list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: list(map(kind, text.split(",")))


def _bias(text: str) -> tuple[str, float]:
    label, _, score = text.rpartition("=")
    with suppress(ValueError):
        if label:
            return label, float(score)
    raise ArgumentTypeError(f"expected LABEL=SCORE, as in O=-1, not {text!r}")


def _size(text: str) -> float:
    if match := re.fullmatch(r"([0-9]+\.?[0-9]*) ?([KMGT]?)B?", text, re.IGNORECASE):
        return float(match[1]) * 10.0 ** (3 * " KMGT".index(match[2].upper() or " "))
    raise ArgumentTypeError(f"expected a size, such as 500M or 2G, not {text!r}")


def _column(text: str) -> Column:
    return int(text) if text.removeprefix("-").isdecimal() else text
