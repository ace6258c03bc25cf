"""Read and write CRFsuite's binary model file. docs/model-file.md describes the format."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Integers, offsets, runs
from .._base.strings import Strings
from ..features.encoders import AttributeEncoder
from ..labels.constraints import decode_bias
from ..labels.ids import MAX_LABELS
from ..model.model import Model, check_weights
from ..model.parameters import Settings
from ..model.trained import Summary, TrainedModel
from ..model.weight_index import FIRST_PAIR, NONE, WeightIndex, pack
from ._cqdb import read_strings, write_strings

MAGIC = b"lCRF"
STATE, TRANSITION = 0, 1  # the kinds of feature

_HEADER = struct.Struct("<4sI4s9I")
_CHUNK = struct.Struct("<4sII")  # its tag, its size and a count
_FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("target", "<u4"), ("weight", "<f8")])


class Header(NamedTuple):
    """The start of the file. The `off_` fields are the offsets of its chunks, in bytes."""

    magic: bytes
    size: int
    type: bytes
    version: int
    num_features: int  # always 0
    num_labels: int
    num_attrs: int
    off_features: int
    off_labels: int
    off_attrs: int
    off_labelrefs: int
    off_attrrefs: int

    @staticmethod
    def of(data: bytes) -> Header:
        return Header(*_HEADER.unpack_from(data))


def recognises(data: bytes) -> bool:
    return data.startswith(MAGIC)


def read(data: bytes, name: str) -> TrainedModel:
    try:
        model = _read(data)
    except (ValueError, IndexError, struct.error) as error:
        raise ValueError(f"{name} is not a CRFsuite model, or is damaged: {error}") from error
    summary = Summary(np.nan, len(model.weights), "imported", [])
    return TrainedModel(model, summary, Settings(constraints=None), None)


def _read(data: bytes) -> Model:
    _require(data.startswith(MAGIC), "it does not start as one does")
    header = Header.of(data)
    _require((header.type, header.version) == (b"FOMC", 100), "its type or version is unknown")
    _require(header.size <= len(data), f"it has {len(data):,} of its {header.size:,} bytes")
    _require(0 < header.num_labels <= MAX_LABELS, f"it has {header.num_labels:,} labels")
    labels = read_strings(memoryview(data)[header.off_labels :]).to_list()
    attributes = read_strings(memoryview(data)[header.off_attrs :])
    n_labels, n_attributes = len(labels), len(attributes)
    _require((n_labels, n_attributes) == header[5:7], "names are missing")

    features = _items(data, header.off_features, b"FEAT", _FEATURE)
    _check_lists(data, header.off_labelrefs, b"LFRF", n_labels, features, TRANSITION)
    _check_lists(data, header.off_attrrefs, b"AFRF", n_attributes, features, STATE)
    is_known = (features["kind"] <= TRANSITION) & (features["target"] < n_labels)
    _require(is_known.all(), "a feature is out of range")
    check_weights(features["weight"])

    is_state, sources = features["kind"] == STATE, features["source"].astype(np.int64)
    keys = pack(
        np.where(is_state, sources, NONE), np.where(is_state, NONE, sources), features["target"]
    )
    order = np.argsort(keys, kind="stable")
    _require(np.diff(keys[order]).all(), "a feature is repeated")
    weight_index = WeightIndex.from_keys(keys[order], n_attributes, n_labels)
    weights = features["weight"].astype(np.float32)[order]
    return Model(labels, None, AttributeEncoder(), attributes, weight_index, weights)


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _items(data: bytes, offset: int, tag: bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    """View the array in the chunk at `offset`, which must have this tag."""
    found, _, count = _CHUNK.unpack_from(data, offset)
    _require(found == tag, f"its {tag.decode()} chunk is missing")
    return np.frombuffer(data, dtype, count, offset + _CHUNK.size)


def _check_lists(
    data: bytes, offset: int, tag: bytes, n_sources: int, features: NDArray[Any], kind: int
) -> None:
    """Check a chunk that lists the features of each source, which is a label or an attribute.

    CRFsuite finds features through these lists, so each must hold exactly its source's features.
    """
    problem = f"its {tag.decode()} chunk disagrees with its features"
    words = np.frombuffer(data, "<u4", len(data) // 4)
    lists = _items(data, offset, tag, words.dtype)[:n_sources].astype(np.int64)
    _require(len(lists) == n_sources and not (lists % 4).any(), problem)
    sizes, wanted = words[lists // 4].astype(np.int64), np.flatnonzero(features["kind"] == kind)
    _require(sizes.sum() == len(wanted), problem)
    ids = words[runs(lists // 4 + 1, sizes)]
    _require(np.array_equal(np.sort(ids, kind="stable"), wanted), problem)
    _require(np.array_equal(features["source"][ids], np.arange(n_sources).repeat(sizes)), problem)


def write(trained: TrainedModel) -> bytes:
    """Return the file's bytes, or refuse a model with which CRFsuite would tag differently."""
    model, settings = trained.model, trained.settings
    bias = decode_bias(model.labels, model.scheme, settings.constraints, settings.label_bias)
    names, _ = model.attributes.strings.to_arrays()
    parts = {
        "a template": model.encoder.template is not None,
        "an HMM, an MEMM or a topology": model.structure.is_local
        or model.structure.fixed is not None,
        "edge attributes": model.weight_index.outcomes.max(initial=0) >= FIRST_PAIR,
        "integer labels": not all(isinstance(label, str) for label in model.labels),
        "names with a NUL character": not names.all() or "\0" in "".join(map(str, model.labels)),
        "constraints or a label bias (drop them with `constraints=None, label_bias=None`)": bias
        is not None,
    }
    if unfit := [part for part, is_there in parts.items() if is_there]:
        raise ValueError(f"CRFsuite's format cannot hold {', nor '.join(unfit)}")
    return _to_bytes(model)


def _to_bytes(model: Model) -> bytes:
    weight_index, n_labels = model.weight_index, len(model.labels)
    n_states, sizes = len(weight_index.outcomes), weight_index.sizes
    features = np.zeros(len(model.weights), _FEATURE)
    states, transitions = features[:n_states], features[n_states:]
    states["source"], states["target"] = np.arange(len(sizes)).repeat(sizes), weight_index.outcomes
    transitions["kind"] = TRANSITION
    transitions["source"], transitions["target"] = np.nonzero(weight_index.transitions)
    transitions["weight"], states["weight"] = np.split(model.weights, [len(transitions)])

    labels = write_strings(Strings.of(map(str, model.labels)))
    names = write_strings(model.attributes.strings)
    feature_head = _CHUNK.pack(b"FEAT", _CHUNK.size + features.nbytes, len(features))
    at_labels = _HEADER.size + _CHUNK.size + features.nbytes
    at_names = at_labels + len(labels)
    padding = bytes(-(at_names + len(names)) % 4)
    at_lfrf = at_names + len(names) + len(padding)
    lfrf = _lists(b"LFRF", at_lfrf, weight_index.transitions.sum(axis=1), n_states, n_spare=2)
    at_afrf = at_lfrf + len(lfrf)
    afrf = _lists(b"AFRF", at_afrf, sizes, 0, n_spare=0)
    places = _HEADER.size, at_labels, at_names, at_lfrf, at_afrf
    header = _HEADER.pack(
        MAGIC, at_afrf + len(afrf), b"FOMC", 100, 0, n_labels, len(sizes), *places
    )
    parts: Any = header, feature_head, features.view(np.uint8), labels, names, padding, lfrf, afrf
    return b"".join(parts)


def _lists(tag: bytes, offset: int, sizes: Integers, first_id: int, n_spare: int) -> bytes:
    """Build the chunk that lists each source's feature ids, which run on from `first_id`.

    `offset` is the chunk's place in the file, and `n_spare` unused offsets follow the sources'.
    """
    n_offsets = len(sizes) + n_spare
    starts = n_offsets + offsets(sizes + 1)
    if offset + _CHUNK.size + 4 * starts[-1] >= 1 << 32:
        raise ValueError("CRFsuite's format cannot hold a model of over 4 GiB")
    words = np.zeros(starts[-1], "<u4")
    words[: len(sizes)] = offset + _CHUNK.size + 4 * starts[:-1]
    words[starts[:-1]] = sizes
    words[runs(starts[:-1] + 1, sizes)] = first_id + np.arange(sizes.sum())
    return _CHUNK.pack(tag, _CHUNK.size + words.nbytes, n_offsets) + words.tobytes()
