"""fastcrf's own model file. docs/model-file.md is its manual.

The parameters are stored under their public names. Every other key is spelled out, here or in an
encoder's `describe`. Of the stored parameters, only `kind` and those that prediction uses are
checked against today's rules.
"""

import io
from dataclasses import fields
from typing import Any

import numpy as np

from .._base.arrays import Integers
from .._base.strings import Strings
from ..corpora.tokenization import Tokenization, from_json, to_json
from ..features.encoders import ENCODERS
from ..labels.constraints import as_listed
from ..labels.ids import MAX_LABELS, is_label
from ..labels.schemes import SCHEMES
from ..model.model import Model, check_weights
from ..model.parameters import STORED, PredictionParameters, Settings, check
from ..model.trained import Iteration, Summary, TrainedModel
from ..model.weight_index import Structure, WeightIndex
from .archive import MAGIC, open_archive, write_archive

FORMAT = "fastcrf"
VERSION = 3
# These are the keys of the summary, in the order of `Summary`'s fields.
SUMMARY_KEYS = ("loss", "n_weights", "stop_reason", "history", "dev_scores", "best_iteration")


def recognises(data: bytes) -> bool:
    """Tell a model from any other zip archive by its first few hundred bytes."""
    return data.startswith(MAGIC) and f'{{"format": "{FORMAT}",'.encode() in data[:1024]


def write(trained: TrainedModel) -> bytes:
    """Build the archive in memory, as writing one seeks back, which many streams cannot do."""
    model, tokenization = trained.model, trained.tokenization
    header = {
        "format": FORMAT,
        "version": VERSION,
        "labels": model.labels,
        "scheme": model.scheme,
        "is_local": model.structure.is_local,
        "encoder": {"kind": model.encoder.KIND} | model.encoder.describe(),
        "notes": {
            "cutting": tokenization and [to_json(tokenization.tokenizer), tokenization.source],
            "blank_lines": tokenization.blank_lines if tokenization else 0,
            "parameters": _plain_parameters(trained.settings),
            "builtin_template": trained.settings.template is None,
            "summary": dict(zip(SUMMARY_KEYS, trained.summary, strict=True)),
        },
    }
    names, name_lengths = model.attributes.strings.to_arrays()
    fixed = model.structure.fixed
    arrays = {
        "names": names,
        "name_lengths": _narrow(name_lengths),
        "transitions": model.weight_index.transitions,
        "sizes": _narrow(model.weight_index.sizes),
        "labels": _narrow(model.weight_index.outcomes),
        "weights": model.weights,
        "fixed": np.zeros(0, np.float32) if fixed is None else fixed,
    }
    write_archive(stream := io.BytesIO(), header, arrays)
    return stream.getvalue()


def read(data: bytes, name: str) -> TrainedModel:
    try:
        with open_archive(io.BytesIO(data)) as (header, arrays):
            if header["format"] != FORMAT:
                raise ValueError("it has another program's header")
            if header["version"] < VERSION:
                raise ValueError(f"its format version is {header['version']}, and not {VERSION}")
            if header["version"] == VERSION:
                return _with_record(_model(header, arrays), header["notes"])
    except Exception as error:  # zip, JSON and NumPy each fail in several ways of their own.
        raise ValueError(f"{name} is not a fastcrf model, or is damaged: {error}") from error
    raise ValueError(
        f"{name} has format version {header['version']}, and this fastcrf reads up to {VERSION}; "
        "upgrade fastcrf"
    )


def _model(header: dict[str, Any], arrays: Any) -> Model:
    labels, weights, fixed = header["labels"], arrays["weights"], arrays["fixed"]
    if not (len(labels) <= MAX_LABELS and all(map(is_label, labels))):
        raise ValueError(f"its labels are not up to {MAX_LABELS:,} strings or integers")
    if header["scheme"] not in (None, *SCHEMES):
        raise ValueError("its scheme is unknown")
    check_weights(weights)
    check_weights(fixed[fixed != -np.inf])
    return Model(
        labels,
        header["scheme"],
        ENCODERS[header["encoder"]["kind"]](header["encoder"]),
        Strings.from_arrays(arrays["names"], arrays["name_lengths"].astype(np.int64)),
        WeightIndex.from_sizes(arrays["transitions"], arrays["sizes"], arrays["labels"]),
        weights,
        Structure(bool(header["is_local"]), fixed if fixed.size else None),
    )


def _with_record(model: Model, notes: dict[str, Any]) -> TrainedModel:
    saved = {name: value for name, value in notes["parameters"].items() if name in STORED}
    saved |= {name: as_listed(saved[name]) for name in ("constraints", "topology")}
    saved["label_bias"] = None if saved["label_bias"] is None else dict(saved["label_bias"])
    saved["tokenizer"] = from_json(saved["tokenizer"])
    # Only the parameters that tagging uses are checked. The others are just a record.
    check(kind=saved["kind"], **{f.name: saved[f.name] for f in fields(PredictionParameters)})
    template = None if notes["builtin_template"] else model.encoder.template
    summary = Summary(*(notes["summary"][key] for key in SUMMARY_KEYS))
    summary = summary._replace(history=[Iteration(*each) for each in summary.history])
    tokenizer, source = notes["cutting"] or (None, "")
    blank_lines = notes.get("blank_lines", 0)
    tokenization = tokenizer and Tokenization(from_json(tokenizer), source, blank_lines)
    trained = TrainedModel(model, summary, Settings(**saved, template=template), tokenization)
    trained.describe()  # A damaged summary fails here, and not at some later use.
    return trained


def _plain_parameters(settings: Settings) -> dict[str, Any]:
    plain = {name: getattr(settings, name) for name in STORED}
    plain |= {name: as_listed(plain[name]) for name in ("constraints", "topology")}
    if settings.label_bias is not None:  # JSON would turn int keys into text.
        plain["label_bias"] = list(settings.label_bias.items())
    return plain | {"tokenizer": to_json(settings.tokenizer)}


def _narrow(counts: Integers) -> Integers:
    """Convert to the smallest unsigned type that holds all the values."""
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
