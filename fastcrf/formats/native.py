"""The model file: a NumPy .npz archive with a JSON header. docs/model-file.md is its manual."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Integers
from .._base.strings import Strings
from ..corpora.columns import ColumnLayout
from ..features.encoders import AttributeEncoder, Encoder, TemplateEncoder
from ..features.template import Template
from ..labels.ids import MAX_LABELS, is_label
from ..labels.schemes import SCHEMES
from ..model.model import Model, check_weights
from ..model.weight_index import Structure, WeightIndex

if TYPE_CHECKING:
    from zipfile import ZipFile

FORMAT = "fastcrf"
VERSION = 3
MAGIC = b"PK\3\4"

Notes = dict[str, Any]  # JSON that the file carries for the layers above


class _NewerFormatError(ValueError):
    pass


def model_bytes(model: Model, notes: Notes) -> bytes:
    """Build the archive in memory, as writing one seeks back, which many streams cannot do."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "labels": model.labels,
        "scheme": model.scheme,
        "is_local": model.structure.is_local,
        "encoder": _describe(model.encoder),
        "notes": notes,
    }
    names, name_lengths = model.attributes.strings.to_arrays()
    np.savez(
        stream := io.BytesIO(),
        header=np.frombuffer(json.dumps(header, default=np.generic.item).encode(), np.uint8),
        names=names,
        name_lengths=_narrow(name_lengths),
        transitions=model.weight_index.transitions,
        sizes=_narrow(model.weight_index.sizes),
        labels=_narrow(model.weight_index.outcomes),
        weights=model.weights,
        fixed=np.zeros(0, np.float32) if model.structure.fixed is None else model.structure.fixed,
    )
    return stream.getvalue()


def starts_as_model(head: bytes) -> bool:
    """Tell a model from any other zip archive by its first few hundred bytes."""
    return head.startswith(MAGIC) and f'{{"format": "{FORMAT}",'.encode() in head


def read_model(data: bytes, name: str) -> tuple[Model, Notes]:
    import zipfile  # slow to import

    with damage_reported(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        read = partial(read_array, archive)
        header = json.loads(read("header").tobytes())
        if header["format"] != FORMAT:
            raise ValueError("it has another program's header")
        if header["version"] > VERSION:
            raise _NewerFormatError(
                f"{name} has format version {header['version']}, and this fastcrf reads up to "
                f"{VERSION}; upgrade fastcrf"
            )
        labels = header["labels"]
        if not (len(labels) <= MAX_LABELS and all(map(is_label, labels))):
            raise ValueError(f"its labels are not up to {MAX_LABELS:,} strings or integers")
        if header["scheme"] not in (None, *SCHEMES):
            raise ValueError("its scheme is unknown")
        check_weights(weights := read("weights"))
        fixed = read("fixed") if header["version"] >= 3 else weights[:0]
        check_weights(fixed[fixed != -np.inf])
        model = Model(
            labels,
            header["scheme"],
            _encoder(header["encoder"]),
            Strings.from_arrays(read("names"), read("name_lengths").astype(np.int64)),
            WeightIndex.from_sizes(read("transitions"), read("sizes"), read("labels")),
            weights,
            Structure(bool(header.get("is_local")), fixed if fixed.size else None),
        )
        return model, header["notes"]


def read_array(archive: ZipFile, member: str) -> NDArray[Any]:
    """Reading a member whole is what makes zipfile verify its checksum."""
    if archive.getinfo(f"{member}.npy").compress_type:
        raise ValueError("it is compressed, and so could claim any size")
    array: NDArray[Any] = np.load(io.BytesIO(archive.read(f"{member}.npy")))
    return array


@contextmanager
def damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except _NewerFormatError:
        raise
    except Exception as error:  # zip, JSON and NumPy each fail in several ways of their own
        raise ValueError(f"{name} is not a fastcrf model, or is damaged: {error}") from error


def _narrow(counts: Integers) -> Integers:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))


def _describe(encoder: Encoder) -> dict[str, Any]:
    if isinstance(encoder, AttributeEncoder):
        return {"kind": "attributes", "vector_sizes": encoder.vector_sizes}
    template = encoder.template
    return {
        "kind": "template",
        "template": template.text,
        "word_lists": {name: sorted(words) for name, words in template.word_lists.items()},
        "layout": asdict(encoder.layout),
        "last_input_resembles_labels": encoder.last_input_resembles_labels,
    }


def _encoder(description: dict[str, Any]) -> Encoder:
    if description["kind"] == "attributes":
        return AttributeEncoder(dict(description.get("vector_sizes", {})))
    layout = description["layout"]
    return TemplateEncoder(
        Template(description["template"], description["word_lists"]),
        ColumnLayout(**{**layout, "inputs": tuple(layout["inputs"])}),
        description["last_input_resembles_labels"],
    )
