"""Sequences of tokens and of labels, as python-crfsuite takes them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ..._base.attribute_block import AttributeBlock
from ..._base.strings import StringTable
from ...features._attributes import encode_attributes
from ...features.batch import as_batch
from ...features.blocks import as_sequence
from ...labels.ids import is_ordered_items


class ItemSequence:
    """A copy of a sequence's attributes, which can be passed wherever a sequence can."""

    def __init__(self, pyseq: Iterable[Any]) -> None:
        table = StringTable()
        batch = as_batch(encode(pyseq, table, 0))
        names = map(table.strings.to_list().__getitem__, batch.attributes.tolist())
        values = [1.0] * len(batch.attributes) if batch.values is None else batch.values.tolist()
        entries = list(zip(names, values, strict=True))
        self._tokens = [entries[start:end] for start, end in pairwise(batch.token_starts.tolist())]

    def items(self) -> list[dict[str, float]]:
        """Return a dict of attributes for each token. A repeated name shows its last value."""
        return list(map(dict, self._tokens))

    def __iter__(self) -> Iterator[dict[bytes, float]]:
        for entries in self._tokens:
            sums: dict[bytes, float] = {}
            for name, value in entries:
                key = name.encode(errors="surrogateescape")
                sums[key] = sums.get(key, 0) + value
            yield sums

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


def encode(xseq: Iterable[Any], names: StringTable, index: int) -> AttributeBlock:
    """Turn a sequence's attributes into ids, adding to `names`. Errors call it sequence `index`."""
    tokens = xseq if type(xseq) is list else as_sequence(xseq, index)
    block = encode_attributes([tokens], index, names, True, {})
    if not isinstance(block, AttributeBlock):
        raise TypeError(f"sequence {index} has NumPy vectors, which only fastcrf.CRF trains on")
    return block


def as_labels(yseq: Iterable[str | bytes]) -> list[str]:
    """Turn a sequence of labels into a list of str. A str such as "BMES" has one per character."""
    if type(yseq) not in (list, str) and not is_ordered_items(yseq):
        raise TypeError(f"expected a sequence of labels, not {yseq!r}")
    return [label if type(label) is str else as_label(label) for label in yseq]


def as_label(label: object) -> str:
    if isinstance(label, bytes):
        return label.decode()
    if isinstance(label, str):
        return str.__str__(label)
    raise TypeError(f"a label must be a str or bytes, not {label!r}; fastcrf.CRF takes ints too")
