"""Parse a column or CoNLL-U file into each sentence's rows, and write tags back into its lines."""

cimport cython
from cpython.unicode cimport PyUnicode_1BYTE_KIND, PyUnicode_DATA, PyUnicode_KIND
from libc.string cimport memchr

import re

cdef object is_metadata = re.compile(
    r"# id \S|# (new(doc|par)\b|[^\s=][^\t=]* =( |$))[^\t]*$"
).match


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
    if line and line[len(line) - 1] in " \t\r":
        line = line.rstrip(" \t\r")
    return "" if line and line[0] == "-" and _is_boundary(line) else line


cdef bint _is_boundary(str line):
    """Recognise CoNLL-2003's start of a document, and conlleval's sentence break."""
    return line.startswith(("-DOCSTART-", "-X- ", "-X-\t"))


cpdef bint is_comment(str line, Py_ssize_t n_fields, Py_ssize_t width):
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


@cython.final
cdef class _Grouper:
    """Collects rows into sentences. A row that is in any way odd goes through `rules.mend`."""

    cdef object mend, restart, current, current_document
    cdef Py_ssize_t width, label, words, sentence, document
    cdef bint is_wary  # A row may hold bytes that could not be decoded.
    cdef bint skips_blanks  # In a table with ids, only they end a sentence.
    cdef list rows, numbers
    cdef list done  # the (rows, numbers) of the sentences that have ended

    def __cinit__(self, rules):
        layout, sentence, self.restart, _, document = rules.roles
        self.document = -1 if document is None else document
        self.mend, self.width, self.words = rules.mend, layout.width, rules.words
        self.label = -1 if layout.label is None else layout.label
        self.sentence = -1 if sentence is None else sentence
        self.skips_blanks = layout.format == "table" and sentence is not None
        self.is_wary = rules.choices.skip_bad_rows
        self.rows, self.numbers, self.done = [], [], []

    cdef inline bint is_sound(self, tuple cells) except -1:
        if len(cells) != self.width or self.is_wary or not cells[self.words]:
            return False
        if self.label < 0:
            return True
        cdef str label = cells[self.label]
        return len(label) > 0 and label[0] != " " and label[len(label) - 1] not in " \xa0"

    cdef int add_odd(self, row, Py_ssize_t number) except -1:
        cells = self.mend(row, number, not self.rows)
        if cells is None:
            return 0
        return self.add(tuple(cells), number) if cells else self.add_blank()

    cdef inline int add(self, tuple cells, Py_ssize_t number) except -1:
        if self.document >= 0 and cells[self.document] not in ("", self.current_document):
            self.current_document = cells[self.document]
            self.end_sentence()
        if self.sentence >= 0:
            cell = cells[self.sentence]
            if cell == self.restart if self.restart is not None else cell and cell != self.current:
                self.current = cell
                self.end_sentence()
        self.rows.append(cells)
        self.numbers.append(number)
        return 0

    cdef int add_blank(self) except -1:
        return 0 if self.skips_blanks else self.end_sentence()

    cdef int end_sentence(self) except -1:
        if self.rows:
            self.done.append((self.rows, self.numbers))
            self.rows, self.numbers = [], []
        return 0


def parse_rows(blocks, rules):
    """Yield each sentence's rows and their line numbers, and None for an empty block, a pause."""
    cdef _Grouper grouper = _Grouper(rules)
    cdef str separator = rules.dialect.separator, block, line
    cdef Py_ssize_t number = 0, first_row = rules.dialect.first_row
    cdef bint has_ids = rules.dialect.has_ids, by_tabs = separator == "\t", is_odd
    cdef bint is_lined_up = rules.dialect.is_lined_up, has_quotes, has_tabs
    cdef tuple cells
    for block in blocks:
        if not block:
            yield None
            continue
        has_quotes, has_tabs = rules.dialect.is_quoted and '"' in block, "\t" in block
        for line in block.removesuffix("\n").split("\n"):
            number += 1
            line = trim(line)
            if not line:
                grouper.end_sentence()
            elif number >= first_row and not (has_ids and line[0] == "#"):
                cells = tuple(split(line, separator))
                is_odd = line[0] in "#\ufeff" or not grouper.is_sound(cells)
                if by_tabs:
                    is_odd = is_odd or has_quotes and '"' in line or is_lined_up and "" in cells
                else:
                    is_odd = is_odd or has_tabs and "\t" in line
                if has_ids and not is_odd:
                    is_odd = not (<str>cells[0]).isdigit() or grouper.rows and cells[0] == "1"
                if is_odd:
                    grouper.add_odd(line, number)
                else:
                    grouper.add(cells, number)
            if grouper.done:
                yield grouper.done.pop()
    grouper.end_sentence()
    yield from grouper.done


def group_rows(rows, rules):
    """Yield each sentence's rows and their numbers, from (number, cells). No cells are a break."""
    cdef _Grouper grouper = _Grouper(rules)
    cdef Py_ssize_t number
    cdef tuple cells
    for number, cells in rows:
        if not cells:
            grouper.add_blank()
        elif grouper.is_sound(cells):
            grouper.add(cells, number)
        else:
            grouper.add_odd(cells, number)
        if grouper.done:
            yield grouper.done.pop()
    grouper.end_sentence()
    yield from grouper.done


def text_rows(rows, list names not None, as_text):
    """Yield each (number, cells) with text for its cells. `names` has each column's classes."""
    cdef Py_ssize_t k
    cdef list cells
    for number, row in rows:
        cells = list(row)
        for k in range(len(cells)):
            cell = cells[k]
            if type(cell) is not str:
                is_plain = type(cell) is int and names[k] is None
                cells[k] = str(cell) if is_plain else as_text(cell, names[k])
        yield number, tuple(cells)


def quoted_items(str text not None):
    """Split a printed list that has no escapes. Return None unless all its items are in quotes."""
    cdef Py_ssize_t start = 0, k
    cdef Py_UCS4 quote = 0, c
    cdef list items = []
    for k in range(1, len(text) - 1):
        c = text[k]
        if quote:
            if c == quote:
                items.append(text[start:k])
                quote = 0
        elif c in "'\"":
            quote, start = c, k + 1
        elif c not in ", \r\n":
            return None
    return None if quote else items


def add_column(list lines not None, Py_ssize_t first, dict tags not None, dialect, str separator):
    """Add a cell to each of `lines` whose number, counting from `first`, is among `tags`.

    The lines around the rows are adjusted, so that they read as they did before.
    """
    cdef str old_separator = dialect.separator, line, content, ending
    cdef Py_ssize_t width = dialect.width + 1, index
    for index, line in enumerate(lines):
        content = line.rstrip("\r\n")
        ending, content = line[len(content):], content.rstrip(" \t")
        if (tag := tags.get(first + index)) is not None:
            if separator != old_separator:
                content = separator.join(dialect.cells(content))
            lines[index] = f"{content}{separator}{tag}{ending}"
        elif content.startswith(("# global.columns", "\ufeff# global.columns")):
            lines[index] = f"{content} {tags[0]}{ending}"
        elif content and dialect.has_ids and content[0].isdigit():  # It is a range of words.
            lines[index] = f"{content}{separator}_{ending}"
        elif content and not dialect.has_ids:
            lines[index] = _widened(content, separator, width) + line[len(content):]


cdef str _widened(str line, str separator, Py_ssize_t width):
    """Pad a boundary or a comment so that it is still read as one when rows have this width."""
    cdef str bare = line.removeprefix("\ufeff")
    cdef Py_ssize_t n_fields = len(split(bare, separator))
    if _is_boundary(bare):  # conlleval needs it as wide as the rows.
        return line + f"{separator}O" * (width - n_fields)
    if bare.startswith("#") and not is_comment(bare, n_fields, width):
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
