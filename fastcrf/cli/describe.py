"""A model in words, in JSON or as a page, for `inspect`."""

from __future__ import annotations

from typing import Any

from .. import pictures
from ..estimator import CRF
from ..features.encoders import TemplateEncoder
from ..markup import page
from ..pictures import visible


def describe(crf: CRF, top: int) -> str:
    lines = [repr(crf), crf.summary_, f"scheme: {crf.scheme_ or 'none'}"]
    template = _template(crf)
    if template is None:
        lines.append("input: attributes")
    else:
        lines += ["input: columns, through this template", *_indented(template.splitlines())]

    for label, features in crf.top_features(top).items():
        lines += ["", visible(str(label)), *_indented([f"{w:+8.3f}  {a}" for a, w in features])]
    return "\n".join(lines)


def html(crf: CRF, top: int, title: str) -> str:
    summary = repr(crf), crf.summary_
    picture = pictures.model(summary, crf.classes_, crf.transition_features_, crf.top_features(top))
    return page(visible(title), picture)


def dump(crf: CRF) -> dict[str, Any]:
    return {
        "labels": crf.classes_,
        "scheme": crf.scheme_,
        "template": _template(crf),
        "transitions": [[*pair, weight] for pair, weight in crf.transition_features_.items()],
        "states": [[*pair, weight] for pair, weight in crf.state_features_.items()],
        "edges": [[*triple, weight] for triple, weight in crf.edge_features_.items()],
    }


def _template(crf: CRF) -> str | None:
    encoder = crf.model_.encoder
    return encoder.template.text if isinstance(encoder, TemplateEncoder) else None


def _indented(lines: list[str]) -> list[str]:
    return [f"  {visible(line)}" for line in lines]
