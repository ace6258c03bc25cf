"""Describe a model as text, as JSON or as an HTML page, for `fastcrf inspect`."""

from typing import Any

from .._base.display import visible
from .._base.html import page
from ..analysis import pictures
from ..estimators.base import Estimator


def describe(tagger: Estimator, top: int) -> str:
    lines = [repr(tagger), tagger.summary_, f"scheme: {tagger.scheme_ or 'none'}"]
    template = _template(tagger)
    if template is None:
        lines.append("input: attributes")
    else:
        lines += ["input: columns, through this template", *_indented(template.splitlines())]

    for label, features in tagger.top_features(top).items():
        lines += ["", visible(str(label)), *_indented([f"{w:+8.3f}  {a}" for a, w in features])]
    return "\n".join(lines)


def html(tagger: Estimator, top: int, title: str) -> str:
    summary = repr(tagger), tagger.summary_
    weights = tagger.transition_features_, tagger.top_features(top)
    return page(visible(title), pictures.model(summary, tagger.classes_, *weights))


def dump(tagger: Estimator) -> dict[str, Any]:
    """Return the model's labels, template and weights as plain values for JSON."""
    constants = {}
    if tagger.KIND == "hmm" and (fixed := tagger.model_.structure.fixed) is not None:
        constants = {"every_token": fixed[-3].tolist(), "first_token": fixed[-2].tolist()}
    return constants | {
        "kind": tagger.KIND,
        "topology": getattr(tagger, "topology", None),
        "labels": tagger.classes_,
        "scheme": tagger.scheme_,
        "template": _template(tagger),
        "transitions": [[*pair, weight] for pair, weight in tagger.transition_features_.items()],
        "states": [[*pair, weight] for pair, weight in tagger.state_features_.items()],
        "edges": [[*triple, weight] for triple, weight in tagger.edge_features_.items()],
    }


def _template(tagger: Estimator) -> str | None:
    template = tagger.model_.encoder.template
    return template.text if template else None


def _indented(lines: list[str]) -> list[str]:
    return [f"  {visible(line)}" for line in lines]
