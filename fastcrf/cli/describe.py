"""A model in words, for `inspect`."""

from __future__ import annotations

import heapq
from collections import defaultdict
from typing import Any

from ..estimator import CRF
from ..features.encoders import TemplateEncoder
from ..labels import Label


def summarise(crf: CRF) -> str:
    return (
        f"{len(crf.classes_):,} labels, {crf.n_weights_:,} weights, objective {crf.loss_:,.2f} "
        f"after {crf.n_iter_:,} iterations ({crf.stop_reason_})"
    ) + _best_dev_score(crf)


def describe(crf: CRF, top: int) -> str:
    lines = [repr(crf), summarise(crf), f"scheme: {crf.scheme_ or 'none'}"]
    template = _template(crf)
    if template is None:
        lines.append("input: attributes")
    else:
        lines += ["input: columns, through this template", *_indented(template.splitlines())]

    weights: dict[Label, list[tuple[float, str]]] = defaultdict(list)
    for (attribute, label), weight in crf.state_features_.items():
        weights[label].append((weight, attribute))
    for (previous, label), weight in crf.transition_features_.items():
        weights[label].append((weight, f"(after {previous})"))
    for (attribute, previous, label), weight in crf.edge_features_.items():
        weights[label].append((weight, f"{attribute} (after {previous})"))
    for label in crf.classes_:
        strongest = heapq.nlargest(top, weights[label])
        lines += ["", _visible(str(label)), *_indented([f"{w:+8.3f}  {a}" for w, a in strongest])]
    return "\n".join(lines)


def dump(crf: CRF) -> dict[str, Any]:
    return {
        "labels": crf.classes_,
        "scheme": crf.scheme_,
        "template": _template(crf),
        "transitions": [[*pair, weight] for pair, weight in crf.transition_features_.items()],
        "states": [[*pair, weight] for pair, weight in crf.state_features_.items()],
        "edges": [[*triple, weight] for triple, weight in crf.edge_features_.items()],
    }


def _best_dev_score(crf: CRF) -> str:
    if crf.best_iteration_ is None:
        return ""
    return f", best dev F1 {max(crf.dev_scores_):.2%} at iteration {crf.best_iteration_:,}"


def _template(crf: CRF) -> str | None:
    encoder = crf.model_.encoder
    return encoder.template.text if isinstance(encoder, TemplateEncoder) else None


def _indented(lines: list[str]) -> list[str]:
    return [f"  {_visible(line)}" for line in lines]


def _visible(text: str) -> str:
    """Quoted if it has characters that a terminal would act on, or not show."""
    return text if text.isprintable() else repr(text)
