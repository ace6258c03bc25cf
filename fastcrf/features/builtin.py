"""The template that a model gets when it is given none."""

from collections.abc import Iterable

from .template import Template

WINDOW = range(-2, 3)  # the offsets of the tokens that the template looks at


def builtin_lines(column: int, *, as_words: bool) -> list[str]:
    """Return the template's lines for one column.

    The column of words gets spelling and context. Any other gets its n-grams within the window.
    """
    if not as_words:
        runs = [
            WINDOW[start : start + n] for n in (1, 2, 3) for start in range(len(WINDOW) + 1 - n)
        ]
        return [_line(*((f"col{column}", offset, f"{column}") for offset in run)) for run in runs]

    def part(name: str, offset: int, transforms: str = "") -> tuple[str, int, str]:
        return name, offset, f"{column}|nfc{transforms}"

    lower = {offset: part("lower", offset, "|lower") for offset in WINDOW}
    brief = {offset: part("brief", offset, "|shape|collapse") for offset in WINDOW}
    return [
        "U:bias",
        _line(part("word", 0)),
        _line(part("shape", 0, "|shape")),
        *(_line(part(f"suffix{n}", 0, f"|lower|suffix({n})")) for n in range(1, 6)),
        *(_line(part(f"prefix{n}", 0, f"|lower|prefix({n})")) for n in range(1, 5)),
        *(_line(part("suffix3", offset, "|lower|suffix(3)")) for offset in (-1, 1)),
        *(_line(view[offset]) for view in (lower, brief) for offset in WINDOW),
        *(_line(view[offset], view[offset + 1]) for view in (lower, brief) for offset in (-1, 0)),
        _line(brief[-1], brief[0], brief[1]),
        _line(lower[-1], brief[0]),
        _line(brief[0], lower[1]),
    ]


def builtin_template(columns: Iterable[int]) -> Template:
    """Build the template for these input columns, of which the first holds the words."""
    lines = [
        line
        for index, column in enumerate(columns)
        for line in builtin_lines(column, as_words=index == 0)
    ]
    return Template("\n".join([*lines, "B", ""]))


def _line(*parts: tuple[str, int, str]) -> str:
    """Build a line whose attributes have readable names, as in `U:lower[-1]/lower[0]=new/york`."""
    names = "/".join(f"{name}[{offset}]" for name, offset, _ in parts)
    macros = "/".join(f"%x[{offset},{field}]" for _, offset, field in parts)
    return f"U:{names}={macros}"
