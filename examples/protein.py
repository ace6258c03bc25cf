"""Protein secondary structure: label each amino acid as helix (H), strand (E) or coil (C).

The files are CSV, as in the ps4-dataset package, with residues in `input` and states in `dssp3`.
"""

import argparse
import csv

import fastcrf
from fastcrf import CRF, HMM, MEMM, Template

# Each residue within seven, and the pairs that lie side by side in a strand or a helix.
TEMPLATE = Template(
    "\n".join(
        [
            "U:bias",
            *(f"U{offset}:%x[{offset},0]" for offset in range(-7, 8)),
            *(f"U0/{offset}:%x[0,0]/%x[{offset},0]" for offset in (-4, -3, -2, -1, 1, 2, 3, 4)),
            "B",
        ]
    )
)


def read(path: str) -> tuple[list[list[str]], list[list[str]]]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, skipinitialspace=True))
    return [row["input"].split() for row in rows], [row["dssp3"].split() for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="such as CB513_HHblits.csv")
    parser.add_argument("test", help="such as TS115_HHblits.csv")
    options = parser.parse_args()
    train, (X, y) = read(options.train), read(options.test)
    shared = {"template": TEMPLATE, "c2": 30}
    for model in HMM(spelling=False), MEMM(**shared), CRF(**shared):
        labels = model.fit(*train).classes_
        # States come in long runs, so the best path is not the best guess at each residue.
        likeliest = [
            [labels[k] for k in shares.argmax(axis=1)] for shares in model.predict_proba(X)
        ]
        print(
            f"{type(model).__name__}: {model.score(X, y):.1%} right on the best path, "
            f"{fastcrf.evaluate(y, likeliest).accuracy:.1%} by each residue's marginals"
        )


if __name__ == "__main__":
    main()
