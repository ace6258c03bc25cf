"""Parse a column or CoNLL-U file into each sentence's rows, and write tags back into its lines."""

from cpython.unicode cimport PyUnicode_1BYTE_KIND, PyUnicode_DATA, PyUnicode_KIND
from libc.string cimport memchr

import re

cdef object is_metadata = re.compile(r"# (new(doc|par)\b|[^\s=][^\t=]* =( |$))[^\t]*$").match
cdef object is_range_or_empty_node = re.compile(r"[0-9]+[-.][0-9]+$").match


def count_lines(str text not None):
    """Count the line feeds. For Latin-1 text this is several times faster than `str.count`."""
    cdef const char* p = <char*>PyUnicode_DATA(text)
    cdef const char* end = p + len(text)
    cdef Py_ssize_t n = 0
    if PyUnicode_KIND(text) != PyUnicode_1BYTE_KIND:
        return text.count("\n")
    while True:
        p = <const char*>memchr(p, b"\n", end - p)
        if p == NULL:
            return n
        n += 1
        p += 1


cpdef str trim(str line):
    """Strip a line's trailing blanks. A line that marks a boundary becomes empty."""
    line = line.rstrip(" \t\r")
    return "" if _is_boundary(line) else line


cdef bint _is_boundary(str line):
    """Recognise CoNLL-2003's start of a document, and conlleval's sentence break."""
    return line.startswith(("-DOCSTART-", "-X- ", "-X-\t"))


cdef bint _is_comment(str line, Py_ssize_t n_fields, Py_ssize_t width):
    """Tell a comment above a sentence from a row whose word starts with #."""
    return line[0] == "#" and (n_fields != width or is_metadata(line))


cpdef list split(str line, str separator):
    """Split a line at ASCII spaces or tabs only, because U+3000 or U+00A0 can be a word."""
    cdef list fields = line.split(separator)
    cdef str field
    if separator == " ":
        return [field for field in fields if field] if "" in fields else fields
    if " " in line:
        return [field.strip(" ") or field for field in fields]
    return fields


def parse_rows(blocks, file, layout, Py_ssize_t first_row):
    """Yield each sentence's rows and their line numbers. Line `first_row` fixed the layout.

    An empty block is a pause, for which this yields None.
    """
    cdef str separator = layout.separator, block, line
    cdef Py_ssize_t width = layout.width, number = 0
    cdef Py_ssize_t label = -1 if layout.label is None else layout.label
    cdef bint conllu = layout.format == "conllu"
    cdef list rows = [], numbers = [], fields
    for block in blocks:
        if not block:
            yield None
            continue
        for line in block.removesuffix("\n").split("\n"):
            number += 1
            line = trim(line)
            if not line:
                if rows:
                    yield rows, numbers
                    rows, numbers = [], []
                continue
            fields = split(line, separator)
            if line[0] == "#" if conllu else not rows and _is_comment(line, len(fields), width):
                continue
            if len(fields) != width or separator == " " and "\t" in line:
                raise file.error(number, _width_problem(line, len(fields), layout, first_row))
            if conllu and not (<str>fields[0]).isdigit():
                if is_range_or_empty_node(fields[0]):
                    continue
                raise file.error(number, f"{fields[0]!r} is not a CoNLL-U word id")
            if conllu and rows and fields[0] == "1":
                raise file.error(number, "a new sentence starts with no blank line before it")
            if label >= 0 and not fields[label]:
                raise file.error(number, "the label is empty")
            rows.append(tuple(fields))
            numbers.append(number)
    if rows:
        yield rows, numbers


def add_column(list lines not None, Py_ssize_t first, numbers, tags, layout, str separator):
    """Add each tag to its row in `lines`, which are numbered from `first`.

    The lines around the rows are adjusted, so that they read as they did before.
    """
    cdef dict tag_of = dict(zip(numbers, tags, strict=True))
    cdef str old_separator = layout.separator, line, content, ending
    cdef Py_ssize_t width = layout.width + 1, index
    for index, line in enumerate(lines):
        content = line.rstrip("\r\n")
        ending, content = line[len(content):], content.rstrip(" \t")
        if (tag := tag_of.get(first + index)) is not None:
            if separator != old_separator:
                content = separator.join(split(content, old_separator))
            lines[index] = f"{content}{separator}{tag}{ending}"
        elif content:
            lines[index] = _widened(content, separator, width) + line[len(content):]


cdef str _widened(str line, str separator, Py_ssize_t width):
    """Pad a boundary or a comment so that it is still read as one when rows have this width."""
    cdef str bare = line.removeprefix("\ufeff")
    cdef Py_ssize_t n_fields = len(split(bare, separator))
    if _is_boundary(bare):  # conlleval needs it as wide as the rows.
        return line + f"{separator}O" * (width - n_fields)
    if bare and not _is_comment(bare, n_fields, width):
        return f"{line}{separator}#"
    return line


def fill_field(list lines not None, Py_ssize_t first, numbers, tags, Py_ssize_t field):
    """Put each tag in this field of its CoNLL-U line. `lines` are numbered from `first`."""
    cdef str line, content
    for number, tag in zip(numbers, tags, strict=True):
        if not 0 <= number - first < len(lines):
            raise IndexError("no such line")
        line = lines[number - first]
        content = line.rstrip("\r\n")
        fields = content.split("\t")
        fields[field:field + 1] = [str(tag)]
        lines[number - first] = "\t".join(fields) + line[len(content):]


cdef str _width_problem(str line, Py_ssize_t width, layout, Py_ssize_t first_row):
    if layout.separator == " " and "\t" in line:
        return (
            f"a tab, but spaces separate the columns of line {first_row}; "
            "use one separator throughout, and remove any title"
        )
    separators = "tabs" if layout.separator == "\t" else "spaces"
    return (
        f"{width} column{'s' * (width != 1)}, but line {first_row} has {layout.width} "
        f"(separated by {separators}); every row needs the same columns, and a title is not a row"
    )
