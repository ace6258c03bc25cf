"""Models, reports, explanations and tagged text as HTML, for notebooks and `inspect --html`.

Colours are translucent and the text's colour is inherited, so they suit light and dark themes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from .._base.html import Html, element
from ..labels.ids import Label

if TYPE_CHECKING:
    from ..inference.text import TaggedText
    from ..labels.evaluation import Report
    from .explanations import Explanation, Feature

HEAT_MAP_LABELS = 50
NUMBERED_LABELS = 14  # a larger heat map has no room for numbers
CONFUSIONS = 12
CONTRIBUTIONS = 8

_STYLE = """
.fastcrf { font: 14px/1.4 system-ui, sans-serif }
.fastcrf h4 { margin: 1.2em 0 .4em; font-size: 1.05em }
.fastcrf p { margin: .2em 0 }
.fastcrf table { border-collapse: collapse; font-size: inherit; margin: 0; table-layout: auto }
.fastcrf table tr { background: none !important }
.fastcrf table :is(th, td) { padding: 2px 8px; text-align: left; overflow-wrap: anywhere }
.fastcrf table .number { text-align: right; font-variant-numeric: tabular-nums; white-space: pre }
.fastcrf .cards { display: flex; flex-wrap: wrap; gap: 12px 28px; align-items: flex-start }
.fastcrf .cards table { max-width: 26em }
.fastcrf .cards.wide table { max-width: none }
.fastcrf .cards th { border-bottom: 1px solid #8888 }
.fastcrf .heat { overflow-x: auto }
.fastcrf .heat table th { white-space: pre; font-weight: normal; vertical-align: bottom }
.fastcrf .heat.small table :is(th, td) { padding: 0 2px; font-size: 11px; min-width: 12px }
.fastcrf .heat.small tr:first-child bdi { writing-mode: vertical-rl }
.fastcrf .text { white-space: pre-wrap; line-height: 2.2; font-size: 16px; unicode-bidi: plaintext }
.fastcrf mark { color: inherit; padding: .2em .3em; margin: 0 1px; border-radius: .3em }
.fastcrf mark bdi { font-size: .7em; font-weight: bold; margin: 0 .2em; margin-inline-start: .6em }
"""


def model(
    summary: Sequence[str],
    labels: Sequence[Label],
    transitions: Mapping[tuple[Label, Label], float],
    top: Mapping[Label, Sequence[Feature]],
) -> Html:
    scale = max((feature.weight for features in top.values() for feature in features), default=0)
    cards = (_card(_text(label), features, scale) for label, features in top.items())
    some = f" of {len(top)} labels" if len(top) < len(labels) else ""
    return _picture(
        *(element("p", line) for line in summary),
        *(_heat_map(labels, transitions) if transitions else ()),
        element("h4", f"The strongest features{some}"),
        element("div", *cards, class_="cards"),
    )


def report(report: Report) -> Html:
    header, *rows = report.rows()
    scores = [
        _row(*(element("th", title, class_="number" * (i > 0)) for i, title in enumerate(header)))
    ]
    scores += [_row(element("td", _text(name)), *map(_number, cells)) for name, *cells in rows]
    most = max(report.confusions.values(), default=0)
    confusions = [_row(*(element("th", title) for title in ("gold", "predicted", "tokens")))]
    confusions += [
        _row(*(element("td", _text(label)) for label in pair), _number(f"{count:,}", -count / most))
        for pair, count in islice(report.confusions.items(), CONFUSIONS)
    ]
    tables = [element("table", *scores)] + [element("table", *confusions)] * bool(most)
    return _picture(element("div", *tables, class_="cards wide"), element("p", report.accuracies()))


def explanation(explanation: Explanation) -> Html:
    parts = [part for token in explanation.tokens for part in token.contributions]
    scale = max((abs(part.score) for part in parts), default=0)
    cards = []
    for index, token in enumerate(explanation.tokens):
        ranked = sorted(token.contributions, key=lambda part: -abs(part.score))
        rows = [(part.name, part.score) for part in ranked[:CONTRIBUTIONS]]
        if rest := ranked[CONTRIBUTIONS:]:
            rows.append((f"({len(rest)} more)", sum(part.score for part in rest)))
        title = _text(token_name(token.token, index)), " → ", _text(token.label)
        cards.append(_card(element("span", *title, f" ({token.score:+.2f})"), rows, scale))
    return _picture(element("div", *cards, class_="cards"))


def tagged_text(tagged: TaggedText) -> Html:
    pieces, done = [], 0
    for start, end, type, probability, text in tagged:
        hue = (210 + 137 * tagged.types.index(type)) % 360  # steps that stay far apart
        mark = element(
            "mark",
            text,
            _text(type) if type != "" else "",
            style=f"background: hsla({hue}, 80%, 55%, .35)",
            title=f"probability {probability:.3f}",
        )
        pieces += [tagged.text[done:start], mark]
        done = end
    return _picture(element("div", *pieces, tagged.text[done:], class_="text", dir="auto"))


def visible(text: str) -> str:
    """Quoted if it has characters that a terminal would act on, or that cannot be seen."""
    return text if text.isprintable() else repr(text)


def token_name(token: Any, index: int) -> str:
    """A word, or a row's first column; any other token goes by its place."""
    word = token[0] if isinstance(token, tuple) and token else token
    return visible(word) if isinstance(word, str) else f"token {index}"


def _heat_map(
    labels: Sequence[Label], transitions: Mapping[tuple[Label, Label], float]
) -> tuple[Html, Html]:
    totals: Counter[Label] = Counter()
    for pair, weight in transitions.items():
        totals.update(dict.fromkeys(pair, abs(weight)))
    shown = sorted(labels, key=lambda label: -totals[label])[:HEAT_MAP_LABELS]
    shown.sort(
        key=lambda label: (str(label).partition("-")[2], str(label))
    )  # a type's labels together
    scale, numbered = max(map(abs, transitions.values())), len(shown) <= NUMBERED_LABELS

    def cell(previous: Label, label: Label) -> Html:
        weight = transitions.get((previous, label), 0.0)
        hint = visible(f"{previous} → {label}: {weight:+.3f}")
        return _number(f"{weight:+.1f}" if numbered and weight else "", weight / scale, title=hint)

    def heading(label: Label) -> Html:
        return element("th", _text(label), class_="number")

    rows = [_row(element("th"), *map(heading, shown))]
    rows += [_row(heading(before), *(cell(before, label) for label in shown)) for before in shown]
    some = f", for the {len(shown)} labels with the most weight" if len(shown) < len(labels) else ""
    return (
        element("h4", f"Transitions from row to column{some}: blue for, red against"),
        element("div", element("table", *rows), class_="heat" if numbered else "heat small"),
    )


def _card(title: Html, rows: Iterable[tuple[str, float]], scale: float) -> Html:
    lines = (
        _row(_number(f"{weight:+.2f}", weight / scale), element("td", _text(name)))
        for name, weight in rows
    )
    return element("table", _row(element("th", title, colspan="2")), *lines)


def _number(text: str, shade: float = 0, **attributes: str) -> Html:
    if shade:
        colour = "50, 120, 230" if shade > 0 else "230, 70, 50"
        attributes["style"] = f"background: rgba({colour}, {0.65 * min(abs(shade), 1) ** 0.7:.2f})"
    return element("td", text, class_="number", **attributes)


def _text(value: Label) -> Html:
    """Isolated, so that right-to-left text cannot reorder what is around it."""
    return element("bdi", visible(str(value)))


def _row(*cells: Html) -> Html:
    return element("tr", *cells)


def _picture(*parts: Html) -> Html:
    # The last two classes stop Jupyter from setting text between dollar signs as mathematics.
    classes = "fastcrf tex2jax_ignore mathjax_ignore"
    return element("div", element("style", Html(_STYLE)), *parts, class_=classes)
