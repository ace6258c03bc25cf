"""First-order learners on sources that are partly of second order.

p(y | y', y'') = a p2(y | y', y'') + (1 - a) p1(y | y')
p(x | y, x')   = a p2(x | y, x')   + (1 - a) p1(x | y)
"""

from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray
from paper import SYMBOLS, new_figure, parser_with_plot, percent_wrong

from fastcrf import CRF, HMM, MEMM

LABELS, LETTERS, LENGTH, SEQUENCES = 5, 26, 25, 1000
PAPER = {
    ("CRF", "MEMM"): "usually, often by 10 to 20%",
    ("HMM", "MEMM"): "usually",
    ("CRF", "HMM"): "usually when a is at least 1/2",
}

Table = NDArray[np.float64]


def sparse_table(random: np.random.Generator, shape: tuple[int, ...], n_possible: int) -> Table:
    """A distribution over the last axis for each context."""
    possible = random.random(shape).argsort(axis=-1) < n_possible
    shares = possible * random.random(shape)
    return shares / shares.sum(axis=-1, keepdims=True)


def sample(
    random: np.random.Generator, steps: Table, emissions: Table
) -> tuple[list[list[str]], list[list[int]]]:
    def draw(shares: Table) -> NDArray[np.intp]:
        return (shares.cumsum(axis=1) > random.random((SEQUENCES, 1))).argmax(axis=1)

    y = list(random.integers(LABELS, size=(2, SEQUENCES)))
    x = [random.integers(LETTERS, size=SEQUENCES)]
    for _ in range(LENGTH):
        y.append(draw(steps[y[-2], y[-1]]))
        x.append(draw(emissions[x[-1], y[-1]]))
    return np.array(list(ascii_lowercase))[np.transpose(x[1:])].tolist(), np.transpose(
        y[2:]
    ).tolist()


def errors_for(seed: int, mix: float) -> dict[str, float]:
    random = np.random.default_rng(seed)

    def mixed(shape: tuple[int, int, int], n_possible: int) -> Table:
        second, first = (sparse_table(random, each, n_possible) for each in (shape, shape[1:]))
        return mix * second + (1 - mix) * first

    source = mixed((LABELS, LABELS, LABELS), 2), mixed((LETTERS, LABELS, LETTERS), 3)
    train, test = sample(random, *source), sample(random, *source)
    shared = {"template": SYMBOLS, "all_possible_states": True, "c2": 0.1}
    models = HMM(spelling=False), MEMM(**shared), CRF(**shared)
    return {type(model).__name__: percent_wrong(model.fit(*train), *test) for model in models}


def main() -> None:
    parser = parser_with_plot(__file__, __doc__)
    parser.add_argument("--sources", type=int, default=100, help="default: 100")
    options = parser.parse_args()
    mixes = (np.arange(options.sources) + 0.5) / options.sources
    runs = [errors_for(seed, mix) for seed, mix in enumerate(mixes)]
    errors = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    halves = {"a < 1/2": mixes < 0.5, "a ≥ 1/2": mixes >= 0.5}
    for name, each in errors.items():
        print(
            f"{name}:", ", ".join(f"{each[h].mean():.1f}% wrong at {a}" for a, h in halves.items())
        )

    figure, panels = new_figure(len(PAPER))
    for panel, ((first, second), paper) in zip(panels, PAPER.items(), strict=True):
        wins = errors[first] < errors[second]
        counts = ", ".join(f"{wins[h].sum()} of {h.sum()} at {a}" for a, h in halves.items())
        print(f"{first} beats {second} on {counts}; paper: {paper}")
        for name, half in halves.items():
            panel.scatter(errors[first][half], errors[second][half], 12, label=name)
        panel.axline((0, 0), slope=1, color="silver", zorder=0)
        panel.set(xlabel=f"{first} error, %", ylabel=f"{second} error, %")
    panels[0].legend(frameon=False)
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
