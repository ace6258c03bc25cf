"""Plain text for a terminal."""


def visible(text: str) -> str:
    """Quoted if it has characters that a terminal would act on, or that cannot be seen."""
    return text if text.isprintable() else repr(text)


def align(rows: list[list[str]]) -> str:
    """A table with its first column flush left and the rest flush right."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )
