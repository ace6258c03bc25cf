"""The paper's table of tagging errors, on a corpus of your own: the Penn Treebank is not free.

Each model's regularisation is chosen on the last tenth of the training file. "+" adds spelling.
"""

from functools import partial
from typing import Any

from paper import (
    SYMBOLS,
    add_corpus,
    bars_beside_paper,
    new_figure,
    parser_with_plot,
    percent_wrong,
    read_words,
)

from fastcrf import CRF, HMM, MEMM, Template

SUFFIXES = "ing", "ogy", "ed", "s", "ly", "ion", "tion", "ity", "ies"
PATTERNS = "^[0-9]", "^[A-Z]", "-", *(f"{suffix}$" for suffix in SUFFIXES)
SPELLING = Template(
    "\n".join([SYMBOLS.text, *(f'U:{each}=%x[0,0|matches("{each}")]' for each in PATTERNS)])
)
PENALTIES = "c2", (0.003, 0.01, 0.03, 0.1, 0.3)
SMOOTHINGS = "smoothing", (0.03, 0.1, 0.3, 1, 3, 10)
MODELS = {
    "HMM": (partial(HMM, spelling=False), *SMOOTHINGS),
    "MEMM": (partial(MEMM, template=SYMBOLS), *PENALTIES),
    "CRF": (partial(CRF, template=SYMBOLS), *PENALTIES),
    "MEMM+": (partial(MEMM, template=SPELLING), *PENALTIES),
    "CRF+": (partial(CRF, template=SPELLING), *PENALTIES),
    "HMM+": (HMM, *SMOOTHINGS),  # fastcrf's own model of spelling; the paper has none
}
PAPER = {
    "all words": {"HMM": 5.69, "MEMM": 6.37, "CRF": 5.55, "MEMM+": 4.81, "CRF+": 4.27},
    "unknown words": {"HMM": 45.99, "MEMM": 54.61, "CRF": 48.05, "MEMM+": 26.99, "CRF+": 23.76},
}


def tuned(name: str, X: list[list[str]], y: list[list[str]]) -> Any:
    make, parameter, values = MODELS[name]
    cut = len(X) * 9 // 10
    trials = (make(**{parameter: value}).fit(X[:cut], y[:cut]) for value in values)
    return min(trials, key=lambda model: percent_wrong(model, X[cut:], y[cut:])).fit(X, y)


def main() -> None:
    parser = parser_with_plot(__file__, __doc__)
    add_corpus(parser, "train", "test")
    options = parser.parse_args()
    train, (X, y) = read_words(options.train, options), read_words(options.test, options)
    known = {word for words in train[0] for word in words}
    unknown = [(s, t) for s, words in enumerate(X) for t, w in enumerate(words) if w not in known]
    print(f"{len(unknown) / sum(map(len, X)):.2%} of the test words are unknown; paper 5.45%")

    errors: dict[str, dict[str, float]] = {words: {} for words in PAPER}
    for name, (_, parameter, _) in MODELS.items():
        model = tuned(name, *train)
        predicted = model.predict(X)
        n_wrong = sum(predicted[s][t] != y[s][t] for s, t in unknown)
        errors["all words"][name] = percent_wrong(model, X, y)
        errors["unknown words"][name] = 100 * n_wrong / max(len(unknown), 1)
        cells = (f"{errors[w][name]:.2f}% of {w} (paper {PAPER[w].get(name, '-')})" for w in PAPER)
        print(f"{name}, {parameter}={getattr(model, parameter)}: {', '.join(cells)}")

    figure, panels = new_figure(len(PAPER))
    for panel, words in zip(panels, PAPER, strict=True):
        bars_beside_paper(panel, errors[words], PAPER[words])
        panel.set_ylabel(f"{words} wrong, %")
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
