"""Chunk labels: reading them, the schemes they follow, and the chunks they mark.

Labelled data is flat here: `label_ids` indexes `labels`, one id a token, and sequence i is
`label_ids[starts[i]:starts[i + 1]]`. A pair table is (L + 1, L + 1), from row to column, with
index L for the sequence boundary.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Bools, Int32s, Integers
from .._base.errors import warn
from .ids import Label
from .spelling import respelled

# These are the label prefixes that each scheme uses.
SCHEMES = {"IOB2": "BI", "IOB1": "BI", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}

# A prefix's role is the letter that has the same meaning in BIOES.
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_ALL_PREFIXES = "".join(_ROLES)
_CHUNK_LABEL = re.compile(r"(.)(?:[-_](.+))?", re.DOTALL)

STRAY_SHARE = 0.002  # Labels outside a scheme that are no commoner than this are taken for typos.


class Tags(NamedTuple):
    """A label set read as chunk tags. Both arrays are indexed by label id."""

    roles: NDArray[np.str_]  # one of B, I, O, E, S
    types: Int32s  # index into type_names; -1 for an outside label
    type_names: Sequence[Label]  # "" is the type of a bare prefix

    def has_role(self, roles: str) -> Bools:
        return np.array([role in roles for role in self.roles.tolist()], np.bool_)

    def joined_pairs(self) -> Bools:
        """Return a (labels, labels) mask of the adjacent pairs that belong to one chunk."""
        same_type: Bools = self.types[:, None] == self.types
        return self.has_role("BI")[:, None] & self.has_role("IE") & same_type


class Chunks(NamedTuple):
    """Chunks in order of position: flat token offsets (ends exclusive) and type ids."""

    starts: Integers
    ends: Integers
    types: Integers


def parse_labels(labels: Sequence[Label], prefixes: str = _ALL_PREFIXES) -> Tags:
    """Read labels as chunk tags; any label without one of `prefixes` is outside."""
    roles = np.full(len(labels), "O")
    types = np.full(len(labels), -1, dtype=np.int32)
    type_ids: dict[str, int] = {}
    for index, label in enumerate(respelled(labels)):
        match = _CHUNK_LABEL.fullmatch(label)
        if match and match[1] in prefixes:
            roles[index] = _ROLES[match[1]]
            types[index] = type_ids.setdefault(match[2] or "", len(type_ids))
    return Tags(roles, types, list(type_ids))


def count_pairs(
    label_ids: Integers, starts: Integers, n_labels: int, weights: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Count adjacent labels into a pair table. An empty sequence counts at [L, L].

    Pairs with a partial label (a negative id) are left out. `weights` has one value a sequence.
    """
    size = n_labels + 1
    path = np.insert(label_ids.astype(np.int64), starts.astype(np.intp), n_labels)
    known = np.minimum(path[:-1], path[1:]) >= 0
    amounts = None if weights is None else weights.repeat(np.diff(starts) + 1)[known]
    return np.bincount((path[:-1] * size + path[1:])[known], amounts, size**2).reshape(size, size)


def allowed_pairs(labels: Sequence[Label], scheme: str) -> Bools:
    """Return the pair table of which label may follow which, start a sequence or end it."""
    if scheme not in SCHEMES:
        raise ValueError(f"unknown scheme {scheme!r}; choose one of {', '.join(SCHEMES)}")
    tags = parse_labels([*labels, "O"], SCHEMES[scheme])  # The boundary acts as an outside label.
    is_open = tags.has_role("BI")[:, None]
    needs_open = tags.has_role("B" if scheme == "IOB1" else "IE")
    same_type: Bools = tags.types[:, None] == tags.types
    may_leave = ~is_open | (scheme in ("IOB1", "IOB2"))  # Other schemes must mark a chunk's end.
    return np.where(needs_open, is_open & same_type, may_leave)


def strays(labels: Sequence[Label], scheme: str) -> Bools:
    """Mark the labels that are neither a scheme's chunk labels nor its one outside label."""
    outside = parse_labels(labels, SCHEMES[scheme]).has_role("O")
    is_named = np.array(respelled(labels)) == "O"
    stray: Bools = outside & ~is_named & (is_named.any() or outside.sum() > 1)
    return stray


def detect_scheme(
    labels: Sequence[Label], pair_counts: Integers, *, tolerance: float = 0.001
) -> str | None:
    """Return the scheme that the gold labels follow, or None.

    A scheme fits if there is a B label, hardly any `strays`, and at most `tolerance` forbidden
    pairs per chunk token. `pair_counts` comes from `count_pairs`.
    """
    misfits = {}
    for scheme, prefixes in SCHEMES.items():
        tags = parse_labels(labels, prefixes)
        outside = tags.has_role("O")
        stray = strays(labels, scheme)
        is_rare = pair_counts[:-1][stray].sum() < STRAY_SHARE * pair_counts[:-1].sum()
        if (stray.any() and not is_rare) or not tags.has_role("B").any():
            continue
        violations = pair_counts[~allowed_pairs(labels, scheme)].sum()
        if violations <= tolerance * pair_counts[:-1][~outside].sum():
            # B, E and S alone fit both BIOES and BMES; BMES is the one that has no O.
            unusual = outside.any() == (scheme == "BMES")
            misfits[scheme] = (outside.sum(), violations, unusual)
    return min(misfits, key=misfits.__getitem__, default=None)


def checked_scheme(labels: Sequence[Label], pair_counts: Integers) -> str | None:
    """Detect the scheme, and warn of labels that it has no place for, which may be mistyped."""
    scheme = detect_scheme(labels, pair_counts)
    if scheme and (
        odd := [repr(labels[k]) for k in np.flatnonzero(strays(labels, scheme)).tolist()]
    ):
        warn(
            f"the labels follow {scheme}, except for {', '.join(odd[:5])}, which will count as "
            "outside any entity; is that a typing mistake?"
        )
    return scheme


def detect_tags(labels: Sequence[Label], label_ids: Integers, starts: Integers) -> Tags | None:
    """Read the labels as chunk tags, or return None for others, such as parts of speech.

    This is more forgiving than `detect_scheme`, because ill-formed chunks can still be scored.
    The gold `label_ids` are consulted only where the names leave doubt.
    """
    tags = _prefixed_tags(respelled(labels), label_ids, starts)
    if tags is not None:
        return tags
    # Bare types, such as PER beside O, mark runs. Letters and digits have an O or a 0 too.
    runs, names = _run_tags(labels), [str(label) for label in labels]
    outside, counts = runs.has_role("O"), np.bincount(label_ids, minlength=len(labels))
    are_symbols = all(len(name) == 1 or name.isdigit() for name in names)
    return runs if outside.any() and not are_symbols and outside[counts.argmax()] else None


def _run_tags(labels: Sequence[Label]) -> Tags:
    """Read each label as the type of a run of itself. Only one of the usual names is outside."""
    name = next((name for name in ("O", "0", "o") if name in labels), None)
    inside = np.array([label != name for label in labels], np.bool_)
    types = np.where(inside, np.cumsum(inside) - 1, -1).astype(np.int32)
    return Tags(np.where(inside, "I", "O"), types, [label for label in labels if label != name])


def _prefixed_tags(labels: Sequence[Label], label_ids: Integers, starts: Integers) -> Tags | None:
    tags = parse_labels(labels)
    outside = tags.has_role("O")
    typed = np.isin(tags.types, [index for index, name in enumerate(tags.type_names) if name])
    if typed.any():
        if (~typed).sum() == 1:  # The one untyped label is outside, even if it is named U.
            return parse_labels([label if typed[i] else "O" for i, label in enumerate(labels)])
        # E-MAIL or S-N may be an ordinary label, so only B and I labels, such as B-PER, count as
        # evidence that a set with several outside labels still marks chunks.
        n_plain = (typed & tags.has_role("BI")).sum()
        return tags if outside.sum() <= 1 + n_plain or (n_plain and "O" in labels) else None
    if outside.all() or outside.sum() > 1:
        return None
    if "O" in labels:
        return tags
    if (~outside).sum() == 1:  # These may be plain classes, such as A and B.
        return None
    # Bare letters may be protein states or parts of speech, which would not keep to a scheme.
    scheme = detect_scheme(labels, count_pairs(label_ids, starts, len(labels)), tolerance=0.1)
    return parse_labels(labels, SCHEMES[scheme]) if scheme else None


def span_tags(labels: Sequence[Label], scheme: str | None) -> Tags:
    """Read the labels as chunk tags if possible; otherwise a run of any label but O is a span."""
    if scheme:
        return parse_labels(labels, SCHEMES[scheme])
    # Without gold labels, bare letters cannot be told from protein states.
    standard, no_gold = respelled(labels), (np.zeros(0, np.int32), np.zeros(1, np.int64))
    if "O" in standard or any(parse_labels(labels).type_names):
        return _prefixed_tags(standard, *no_gold) or _run_tags(labels)
    return _run_tags(labels)


def split_labels(labels: Sequence[Label], counts: Sequence[int]) -> list[Label]:
    """Return labels that mark the same chunks after token i is cut into `counts[i]` pieces."""
    split: list[Label] = []
    for label, count in zip(labels, counts, strict=True):
        match = _CHUNK_LABEL.fullmatch(str(label)) if count > 1 else None
        if match and match[1] in _ROLES:
            opener, type = "B" if _ROLES[match[1]] in "BS" else "I", match[0][1:]
            split += [opener + type] + ["I" + type] * (count - 1)
        else:
            split += [label] * count
    return split


def find_chunks(tags: Tags, label_ids: Integers, starts: Integers) -> Chunks:
    """Find chunks in any scheme, as conlleval does: a tag that cannot extend one opens one."""
    types = tags.types.take(label_ids)
    # joined[t] says that tokens t - 1 and t are in one chunk.
    joined = np.zeros(len(label_ids) + 1, dtype=np.bool_)
    joined[1:-1] = (
        tags.has_role("BI").take(label_ids[:-1])
        & tags.has_role("IE").take(label_ids[1:])
        & (types[:-1] == types[1:])
    )
    joined[starts] = False
    inside = types >= 0
    firsts = np.flatnonzero(inside & ~joined[:-1])
    lasts = np.flatnonzero(inside & ~joined[1:])
    return Chunks(firsts, lasts + 1, types[firsts])


def well_formed(
    tags: Tags, gold: Integers, gold_chunks: Chunks
) -> Callable[[Integers, Chunks], Chunks]:
    """Make a filter for the chunks that open and close as most gold chunks do.

    So under IOB2 a chunk must open with B, and under BIOES it must close with E as well.
    """
    opens, closes = tags.has_role("BS"), tags.has_role("ES")
    n_gold = len(gold_chunks.starts)
    must_open = 2 * opens[gold[gold_chunks.starts]].sum() > n_gold
    must_close = 2 * closes[gold[gold_chunks.ends - 1]].sum() > n_gold

    def kept(ids: Integers, chunks: Chunks) -> Chunks:
        is_kept = (opens[ids[chunks.starts]] | ~must_open) & (
            closes[ids[chunks.ends - 1]] | ~must_close
        )
        return Chunks(*(part[is_kept] for part in chunks))

    return kept
