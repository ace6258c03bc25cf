"""Plain text for a terminal."""


def visible(text: str) -> str:
    """Return the text, quoted and escaped if it has control or invisible characters."""
    return text if text.isprintable() else repr(text)


def align(rows: list[list[str]]) -> str:
    """Lay out rows as text, with the first column flush left and the rest flush right."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )
