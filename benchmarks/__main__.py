"""Compare fastcrf with python-crfsuite and pure Python, and print a Markdown table.

Set FASTCRF_DATA to the folder of the corpora; without it, the data is generated.
"""

import argparse
import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import CASES
from benchmarks.corpora import data_folder
from benchmarks.jobs import Run
from benchmarks.report import report


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="cases:" + "".join(f"\n  {name:20}{c.description}" for name, c in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="or a pattern; default: all")
    parser.add_argument("--sentences", type=positive, metavar="N", help="cut each split to N")
    parser.add_argument(
        "--repeat", type=positive, default=5, metavar="N", help="runs of a short call (default: 5)"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if not fnmatch.filter(CASES, name)]:
        parser.error(f"unknown case {unknown[0]!r}; choose from {', '.join(CASES)}")
    if (folder := data_folder()) and not folder.is_dir():
        parser.error(f"FASTCRF_DATA is {folder}, which is not a folder")

    patterns = arguments.cases or ["*"]
    cases = {name: CASES[name] for each in patterns for name in fnmatch.filter(CASES, each)}
    with TemporaryDirectory() as scratch:
        for line in report(cases, Run(arguments.sentences, arguments.repeat, Path(scratch))):
            print(line, flush=True)


if __name__ == "__main__":
    main()
