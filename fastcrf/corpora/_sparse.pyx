"""The parser of CRFsuite's text format: a label, then tab-separated `name` or `name:value`."""

cimport cython
from cpython.conversion cimport PyOS_string_to_double
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memchr, memcpy

from .._base.errors import warn

from .._base.attribute_block cimport AttributeBlock, is_usable
from .._base.strings cimport Strings, StringTable

cdef extern from "Python.h":
    bint PY_LITTLE_ENDIAN

cdef enum:
    BLOCK_ENTRIES = 1 << 19  # This many attributes close a block, however few tokens it has.


cdef inline uint64_t _marks(uint64_t eight, uint64_t byte) noexcept:
    """Set the top bit of the first of eight bytes that equals `byte`. Later ones may be set too."""
    eight ^= byte * 0x0101010101010101ULL
    return (eight - 0x0101010101010101ULL) & ~eight & 0x8080808080808080ULL


cdef inline int _n_plain(const char* p) noexcept:
    """Count how many of the next eight bytes come before a tab, a colon or a backslash."""
    cdef uint64_t eight
    memcpy(&eight, p, 8)
    cdef uint64_t marks = _marks(eight, 9) | _marks(eight, 58) | _marks(eight, 92)
    # Put a one in each byte below the first mark. The product sums them into the top byte.
    cdef uint64_t ones = ((marks - 1) & ~marks) >> 7 & 0x0101010101010101ULL
    return <int>(ones * 0x0101010101010101ULL >> 56)


cdef inline const char* _read_name(const char* p, const char* end, Strings into) except NULL:
    """Write the unescaped name at `p`, and return the tab, colon or end that follows it."""
    cdef char* out = <char*>into.text.extend(end - p)
    cdef int n
    while p < end:
        if PY_LITTLE_ENDIAN and end - p >= 8:
            memcpy(out, p, 8)
            n = _n_plain(p)
            out += n
            p += n
            if n == 8:
                continue
        if p[0] == b"\t" or p[0] == b":":
            break
        if p[0] == b"\\" and p + 1 < end and (p[1] == b":" or p[1] == b"\\"):
            p += 1
        out[0] = p[0]
        out += 1
        p += 1
    into.text.size = out - into.text.data
    return p


cdef inline const char* _value_end(const char* p, const char* end) noexcept:
    while p < end and p[0] != b"\t" and p[0] != b":":
        p += 2 if p[0] == b"\\" and p + 1 < end and p[1] != b"\t" else 1
    return p


cdef inline bint _is_blank(const char* p, const char* end) noexcept:
    while p < end and (p[0] == b" " or p[0] == b"\t"):
        p += 1
    return p == end


@cython.final
cdef class _Parser:
    """Collects a feature file's lines into blocks of whole sequences."""
    cdef object file
    cdef bint has_labels
    cdef int64_t line
    cdef bint saw_attribute
    cdef bint warned
    # The block under construction
    cdef AttributeBlock block
    cdef Strings labels  # one for each token
    cdef list weights
    # The sequence under construction
    cdef int64_t first_token
    cdef double weight

    def __cinit__(self, file, bint has_labels):
        self.file, self.has_labels = file, has_labels
        self.weight = 1
        self._begin_block()

    cdef _begin_block(self):
        self.block, self.labels, self.weights = AttributeBlock(), Strings(), []
        self.first_token = 0

    cdef tuple take_block(self):
        """Return the finished block and begin another.

        Equal labels share one str, which makes them quick to number.
        """
        if not self.saw_attribute:
            raise self.file.error(
                1, "no attributes follow the labels; in a feature file, tabs separate the fields"
            )
        cdef StringTable table = StringTable()
        cdef const int32_t[::1] ids = table.number(self.labels, True)
        cdef const int64_t* starts = <int64_t*>self.block.starts.data
        cdef list names = table.strings.to_list()
        cdef int64_t s, t
        labels = None if not self.has_labels else [
            [names[ids[t]] for t in range(starts[s], starts[s + 1])]
            for s in range(len(self.weights))
        ]
        lengths = [starts[s + 1] - starts[s] for s in range(len(self.weights))]
        full = self.block, lengths, labels, self.weights
        self._begin_block()
        self.block.reserve_like(full[0])
        return full

    cdef int end_sequence(self) except -1:
        if self.block.n_tokens > self.first_token:
            self.block.end_sequence()
            self.weights.append(self.weight)
        self.first_token = self.block.n_tokens
        self.weight = 1
        return 0

    cdef int read_item(self, const char* p, const char* end) except -1:
        cdef double value
        cdef const char* start
        while p[0] == b"\t":
            p += 1
        if end - p >= 8 and p[:8] == b"@weight:":
            self.weight = self._read_value(p + 8, _value_end(p + 8, end))
            if self.weight < 0:
                raise self.file.error(self.line, "a sequence's weight cannot be negative")
            return 0
        if self.has_labels:
            p = self._read_label(p, end)
        while p < end:
            # After a value, a colon opens a further attribute with an empty name.
            p += p[0] == b"\t"
            if p == end or p[0] == b"\t":
                continue
            p = _read_name(p, end, self.block.names)
            value = 1
            if p < end and p[0] == b":":
                start = p + 1
                p = _value_end(start, end)
                value = self._read_value(start, p)
            self.block.end_attribute(<float>value)
            self.saw_attribute = True
        return self.block.end_token()

    cdef const char* _read_label(self, const char* p, const char* end) except NULL:
        if p[0] == b":":  # A leading colon is part of the label, as ":" is a punctuation tag.
            self.labels.write(p, 1)
            p += 1
        p = _read_name(p, end, self.labels)
        self.labels.finish()
        if p == end or p[0] != b":":
            return p
        end = _value_end(p + 1, end)
        self._read_value(p + 1, end)  # A label's value is dropped, but may call for a warning.
        return end

    cdef double _read_value(self, const char* p, const char* end) except? -1:
        """Read the leading number, or 0, like C's atof but in any locale. An empty value is 1."""
        cdef char* stop = <char*>p
        cdef double value = 0
        if p == end or (p + 1 == end and p[0] == b"1"):
            return 1
        while p[0] == b" ":
            p += 1
        try:
            value = PyOS_string_to_double(p, &stop, NULL)
        except ValueError:
            stop = NULL
        if stop != NULL and not is_usable(value):
            raise self._bad_value(p, end, "is not a finite number within ±1e15")
        if (stop == NULL or not _is_blank(stop, end)) and not self.warned:
            self.warned = True
            warn(str(self._bad_value(p, end, f"is read as the value {value:g}")))
        return value

    cdef _bad_value(self, const char* p, const char* end, str problem):
        text = PyUnicode_DecodeUTF8(p, end - p, "replace")
        return self.file.error(
            self.line, f"{text!r} after a colon {problem}; write a colon in a name as \\:"
        )


def parse_blocks(texts, file, bint has_labels, int64_t n_tokens):
    """Yield AttributeBlocks of about `n_tokens`, with each sequence's length, labels and weight.

    An empty text is a pause, for which this yields what it has, and then None.
    """
    cdef _Parser parser = _Parser(file, has_labels)
    cdef const char* p
    cdef const char* text_end
    cdef const char* line_end
    cdef const char* end
    cdef Py_ssize_t size
    cdef AttributeBlock block
    for text in texts:
        if not text:
            if 0 < parser.first_token == parser.block.n_tokens:
                yield parser.take_block()
            yield None
        p = PyUnicode_AsUTF8AndSize(text, &size)
        text_end = p + size
        while p < text_end:
            line_end = <const char*>memchr(p, b"\n", text_end - p)
            if line_end == NULL:
                line_end = text_end
            end = line_end
            while end > p and (end - 1)[0] == b"\r":
                end -= 1
            parser.line += 1
            if not _is_blank(p, end):
                parser.read_item(p, end)
            else:
                parser.end_sequence()
                block = parser.block
                if block.n_tokens >= n_tokens or block.n_entries >= BLOCK_ENTRIES:
                    yield parser.take_block()
            p = line_end + 1
    parser.end_sequence()
    if parser.block.n_tokens:
        yield parser.take_block()


def tokens_of(AttributeBlock block not None):
    """Return each sequence's tokens as lists of names, or as dicts where a value is not 1."""
    cdef list names = block.names.to_list(), tokens = []
    cdef const float* values = <float*>block.values.data
    cdef const int64_t* starts = <int64_t*>block.token_starts.data
    cdef int64_t t, entry
    cdef dict valued
    for t in range(block.n_tokens):
        for entry in range(starts[t], starts[t + 1]):
            if values[entry] != 1:
                break
        else:
            tokens.append(names[starts[t]:starts[t + 1]])
            continue
        valued = {}
        for entry in range(starts[t], starts[t + 1]):
            valued[names[entry]] = valued.get(names[entry], 0.0) + values[entry]
        tokens.append(valued)
    starts = <int64_t*>block.starts.data
    return [tokens[starts[t]:starts[t + 1]] for t in range(block.starts.size // 8 - 1)]
