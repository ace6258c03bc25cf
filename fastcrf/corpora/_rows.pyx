"""Lines of a column or CoNLL-U file to rows, grouped by sentence, and tags back into lines."""

from cpython.unicode cimport PyUnicode_1BYTE_KIND, PyUnicode_DATA, PyUnicode_KIND
from libc.string cimport memchr

import re

cdef object is_metadata = re.compile(r"# (new(doc|par)\b|[^\s=][^\t=]* =( |$))[^\t]*$").match
cdef object is_range_or_empty_node = re.compile(r"[0-9]+[-.][0-9]+$").match


def count_lines(str text not None):
    """Its line feeds, several times faster than `str.count`."""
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
    """The line without its trailing blanks; empty if it breaks sentences."""
    line = line.rstrip(" \t\r")
    return "" if line.startswith("-DOCSTART-") else line


cpdef list split(str line, str separator):
    """Columns. Only ASCII spaces and tabs separate them: U+3000 or U+00A0 can be a word."""
    cdef list fields = line.split(separator)
    cdef str field
    if separator == " ":
        return [field for field in fields if field] if "" in fields else fields
    if " " in line:
        return [field.strip(" ") or field for field in fields]
    return fields


def parse_rows(blocks, file, layout, Py_ssize_t first_row):
    """Yield each sentence's rows and their line numbers. Line `first_row` fixed the layout."""
    cdef str separator = layout.separator, block, line
    cdef Py_ssize_t width = layout.width, number = 0
    cdef Py_ssize_t label = -1 if layout.label is None else layout.label
    cdef bint conllu = layout.format == "conllu"
    cdef list rows = [], numbers = [], fields
    for block in blocks:
        for line in block.removesuffix("\n").split("\n"):
            number += 1
            line = trim(line)
            if not line:
                if rows:
                    yield rows, numbers
                    rows, numbers = [], []
                continue
            fields = split(line, separator)
            if line[0] == "#" and (
                conllu or not rows and (len(fields) != width or is_metadata(line))
            ):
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


def put_tags(list lines not None, Py_ssize_t first, numbers, tags, str separator, field):
    """In `lines`, numbered from `first`, add each tag as a column or put it in `field`."""
    cdef Py_ssize_t index, end
    cdef str line, content
    for number, tag in zip(numbers, tags, strict=True):
        index = number - first
        if not 0 <= index < len(lines):
            raise IndexError("no such line")
        line = lines[index]
        end = len(line)
        while end and line[end - 1] in "\r\n":
            end -= 1
        if field is None:
            content = line[:end].rstrip(" \t")
            lines[index] = f"{content}{separator}{tag}{line[end:]}"
        else:
            fields = line[:end].split("\t")
            lines[index] = "\t".join([*fields[:field], str(tag), *fields[field + 1:]]) + line[end:]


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
