"""Draw the README's chart from the table that `python -m benchmarks` printed."""

import argparse
import sys

from matplotlib.figure import Figure

CASES = {
    "fit-small": "train a chunker, 50 sentences",
    "fit-chunk": "train a chunker, 212k tokens",
    "fit-ner": "train NER from dicts, 100 iterations",
    "fit-morph": "train with 304 labels",
    "tag-ner": "tag 52k tokens from dicts",
    "tag-words": "tag 47k tokens from words",
}
TOOLS = {"pure Python": "tab:orange", "python-crfsuite": "silver", "fastcrf, n_jobs=2": "tab:blue"}


def seconds_in(time: str) -> float:
    number, unit = time.split()
    return float(number) / (1000 if unit == "ms" else 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("picture", help="the file to write; the table comes on standard input")
    picture = parser.parse_args().picture
    rows = (line.strip("| \n").split(" | ") for line in sys.stdin if line.startswith("|"))
    times = {(case, tool): time for case, tool, time, *_ in rows}
    figure = Figure((8, 4), dpi=100, layout="constrained")
    panel = figure.subplots()
    for shift, (tool, colour) in enumerate(TOOLS.items(), -1):
        found = {at: times[case, tool] for at, case in enumerate(CASES) if (case, tool) in times}
        places, lengths = [at + 0.28 * shift for at in found], list(map(seconds_in, found.values()))
        bars = panel.barh(places, lengths, 0.27, color=colour, label=tool, log=True)
        panel.bar_label(bars, list(found.values()), padding=3, size=8)
    panel.set_yticks(range(len(CASES)), CASES.values())
    panel.set_xlabel("seconds, on a logarithmic scale")
    panel.invert_yaxis()
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, loc="lower right")
    figure.savefig(picture)


if __name__ == "__main__":
    main()
