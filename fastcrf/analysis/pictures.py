"""A picture of a model: a heat map of its transitions, and each label's strongest features."""

from collections import Counter
from collections.abc import Mapping, Sequence

from .._base.display import visible
from .._base.html import Html, card, element, isolated, number, picture, row
from ..labels.ids import Label
from .explanations import Feature

HEAT_MAP_LABELS = 50  # the most labels that a heat map shows
NUMBERED_LABELS = 14  # A heat map of more labels has no room for numbers in its cells.


def model(
    summary: Sequence[str],
    labels: Sequence[Label],
    transitions: Mapping[tuple[Label, Label], float],
    top: Mapping[Label, Sequence[Feature]],
) -> Html:
    """Draw the lines of `summary`, the heat map, and a card for each label in `top`, as HTML."""
    scale = max((feature.weight for features in top.values() for feature in features), default=0)
    cards = (card(isolated(label), features, scale) for label, features in top.items())
    some = f" of {len(top)} labels" if len(top) < len(labels) else ""
    return picture(
        *(element("p", line) for line in summary),
        *(_heat_map(labels, transitions) if transitions else ()),
        element("h4", f"The strongest features{some}"),
        element("div", *cards, class_="cards"),
    )


def _heat_map(
    labels: Sequence[Label], transitions: Mapping[tuple[Label, Label], float]
) -> tuple[Html, Html]:
    """Return a heading and a table for the labels whose transitions have the most weight."""
    totals: Counter[Label] = Counter()
    for pair, weight in transitions.items():
        totals.update(dict.fromkeys(pair, abs(weight)))
    shown = sorted(labels, key=lambda label: -totals[label])[:HEAT_MAP_LABELS]
    shown.sort(key=lambda label: str(label).partition("-")[::-1])  # This groups them by type.
    scale, numbered = max(map(abs, transitions.values())), len(shown) <= NUMBERED_LABELS

    def cell(previous: Label, label: Label) -> Html:
        weight = transitions.get((previous, label), 0.0)
        hint = visible(f"{previous} → {label}: {weight:+.3f}")
        return number(f"{weight:+.1f}" if numbered and weight else "", weight / scale, title=hint)

    def heading(label: Label) -> Html:
        return element("th", isolated(label), class_="number")

    rows = [row(element("th"), *map(heading, shown))]
    rows += [row(heading(before), *(cell(before, label) for label in shown)) for before in shown]
    some = f", for the {len(shown)} labels with the most weight" if len(shown) < len(labels) else ""
    return (
        element("h4", f"Transitions from row to column{some}: blue is positive, red negative"),
        element("div", element("table", *rows), class_="heat" if numbered else "heat small"),
    )
