"""Dict and list tokens."""

import math
from collections import OrderedDict, defaultdict
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pycrfsuite
import pytest

from fastcrf._base.strings import StringTable
from fastcrf.features.blocks import read_blocks
from fastcrf.features.encoders import AttributeEncoder


def attributes_of(*tokens):
    table = StringTable()
    batch = AttributeEncoder().encode(next(read_blocks([tokens], 10**9)), table, grow=True)
    names = table.strings.to_list()
    values = [1] * len(batch.attributes) if batch.values is None else batch.values.tolist()
    return [(names[index], value) for index, value in zip(batch.attributes, values, strict=True)]


@pytest.mark.parametrize(
    "token",
    [
        ["a", "b:c", b"d", "é😀"],
        ("a", "b"),
        {"a", "b"},
        {"k": "v", "bytes": b"v", b"key": "1.5", "": ""},
        {"yes": True, "no": False, "int": -3, "float": 0.25, "decimal": Decimal("1.5")},
        {"k": {"j": "v", "n": 2, "deep": {"list": ["a"]}}},
        {"list": ["a", "b"], "set": {"c", "d"}, "empty": []},
        OrderedDict(a=np.float32(0.5), b=np.int64(2), c=np.bool_(True), d=np.str_("x")),
        defaultdict(int, a=1),
        {},
    ],
)
def test_reads_tokens_as_python_crfsuite_does(token):
    assert dict(attributes_of(token)) == pycrfsuite.ItemSequence([token]).items()[0]


def test_tuples_and_mappings_are_read_like_lists_and_dicts():
    token = MappingProxyType({"k": ("a", "b"), "j": MappingProxyType({"n": 2})})
    assert attributes_of(token) == [("k:a", 1), ("k:b", 1), ("j:n", 2)]


def test_similar_names_stay_distinct():
    names = ["x" * n + end for n in range(40) for end in ("\0", "\0b", "\n", "y")]
    names += [f"name {n}" for n in range(40_000)]
    assert [name for name, _ in attributes_of(names, names[::-1])] == names + names[::-1]


def test_a_dict_that_holds_itself_is_refused():
    token = {}
    token["k"] = token
    with pytest.raises(ValueError, match="nested more than 32 deep"):
        attributes_of(token)


@pytest.mark.parametrize(
    "value", [None, object(), 1j, math.nan, math.inf, 1e16, 10**400, "\ud800", [1], np.eye(2)]
)
def test_a_bad_value_is_refused_with_its_place(value):
    with pytest.raises((TypeError, ValueError), match="sequence 0, token 1, key 'bad': "):
        attributes_of({"good": 1}, {"good": 1, "bad": value})


@pytest.mark.parametrize("token", ["word", None, 3, [3], [None], {3: "v"}])
def test_a_bad_token_is_refused_with_its_place(token):
    with pytest.raises(TypeError, match="sequence 0, token 1"):
        attributes_of(["good"], token)
