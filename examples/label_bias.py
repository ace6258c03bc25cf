"""Label bias: tell "rib" from "rob" when each letter is misread now and then.

Each path has its own state for the r. A state with one way on must pass all of its probability
along, whatever it sees next, so an MEMM cannot let the vowel decide. A CRF can.
"""

from itertools import pairwise
from random import Random
from statistics import mean, stdev

from paper import SYMBOLS, bars_beside_paper, new_figure, parser_with_plot, percent_wrong

from fastcrf import CRF, MEMM

PATHS = ["r1", "i", "b"], ["r2", "o", "b"]
TOPOLOGY = [pair for path in PATHS for pair in pairwise([None, *path, None])]
PAPER = {"MEMM": 42.0, "CRF": 4.6}


def sample(random: Random, count: int) -> tuple[list[list[str]], list[list[str]]]:
    def emit(state: str) -> str:
        return random.choices("riob", [29 if letter == state[0] else 1 for letter in "riob"])[0]

    y = random.choices(PATHS, k=count)
    return [list(map(emit, path)) for path in y], y


def errors_for(seed: int) -> dict[str, float]:
    random = Random(seed)
    train, test = sample(random, 2000), sample(random, 500)
    models = (kind(template=SYMBOLS, topology=TOPOLOGY, c2=0.01) for kind in (MEMM, CRF))
    return {type(model).__name__: percent_wrong(model.fit(*train), *test) for model in models}


def main() -> None:
    options = parser_with_plot(__file__, __doc__).parse_args()
    runs = list(map(errors_for, range(10)))
    errors = {name: [run[name] for run in runs] for name in PAPER}
    for name, each in errors.items():
        print(
            f"{name}: {mean(each):.1f}% ± {stdev(each):.1f} of tokens wrong; paper {PAPER[name]}%"
        )
    figure, (panel,) = new_figure(1)
    bars_beside_paper(panel, {name: mean(each) for name, each in errors.items()}, PAPER)
    panel.set_ylabel("tokens wrong, %")
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
