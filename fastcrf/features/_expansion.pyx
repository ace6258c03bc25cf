"""Expand a template over a block of sequences, building few strings.

In `expand`, each column is numbered once, and each transform runs once for each distinct word. A
line is then spelled out and looked up once for each distinct tuple of those numbers.
Sequences lie end to end with `reach` cells of padding around each, which hold the numbers of
`_B-1`, `_B+1` and so on, so that reading at an offset needs no test.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy, memset

from collections.abc import Mapping, Set

import numpy as np

from .._base.errors import located

from .._base.attribute_block cimport AttributeBlock
from .._base.buffer cimport Buffer, push
from .._base.strings cimport Strings, StringTable

cdef enum:
    MEMO_CELLS_PER_TOKEN = 16  # Clearing a larger memo costs more than the memo saves.
    MAX_MACROS = 32  # in one line

MACRO_LIMIT = MAX_MACROS


cdef inline int32_t* _ints(Buffer buffer, int64_t count) except NULL nogil:
    buffer.size = 0
    return <int32_t*>buffer.extend(sizeof(int32_t) * count)


@cython.final
cdef class _Numbered:
    """A list of strings, held as its distinct strings and an index into them for each item."""

    cdef Strings distinct
    cdef Buffer numbers

    def __cinit__(self, Strings items):
        cdef StringTable table = StringTable.__new__(StringTable)
        self.numbers = Buffer.__new__(Buffer)
        with nogil:
            table.resolve(items, _ints(self.numbers, items.count), True)
        self.distinct = table.strings


cdef struct Texts:
    # This is a view of a `Strings` that can be used without the GIL.
    const char* text
    const int64_t* offsets
    int64_t count


cdef struct Macro:
    const int32_t* cells  # its field's padded cells, shifted by the macro's offset
    Texts values


cdef struct Line:
    Texts literals
    int n_macros
    Macro macros[MAX_MACROS]


cdef inline Texts _view(Strings strings) noexcept:
    return Texts(strings.text.data, <int64_t*>strings.offsets.data, strings.count)


cdef inline int64_t _length(Texts texts, int64_t index) noexcept nogil:
    return texts.offsets[index + 1] - texts.offsets[index]


cdef inline char* _copy(char* out, Texts texts, int64_t index) noexcept nogil:
    cdef int64_t length = _length(texts, index)
    # A copy of fixed size is one instruction, and every buffer has slack for it.
    memcpy(out, texts.text + texts.offsets[index], 16)
    if length > 16:
        memcpy(out, texts.text + texts.offsets[index], length)
    return out + length


@cython.final
cdef class Expander:
    """A template's lines, ready to run. It holds no state between calls.

    A field is (column, transforms). A line is its literal texts, with an (offset, field index)
    macro between each two.
    """

    cdef list fields
    cdef list lines
    cdef readonly tuple columns
    cdef Strings outside  # _B-reach ... _B-1, _B+1 ... _B+reach
    cdef int reach  # the furthest that any macro looks from its token

    def __cinit__(self, list fields, list lines):
        self.fields = fields
        self.columns = tuple(sorted({column for column, _ in fields}))
        self.reach = max([abs(offset) for _, macros in lines for offset, _ in macros], default=0)
        self.outside = Strings.of([f"_B{k:+d}" for k in range(-self.reach, self.reach + 1) if k])
        self.lines = []
        for texts, macros in lines:
            if not len(texts) - 1 == len(macros) <= MAX_MACROS:
                raise ValueError("a line needs a text around each of its macros")
            self.lines.append((Strings.of(texts), macros))

    def expand(
        self, list sequences not None, list inputs not None, Py_ssize_t first,
        StringTable table not None, bint grow,
    ):
        """The sequences' starts, and a (tokens, lines) array of attribute ids.

        For each sequence, `inputs` maps the template's columns to places in a row, or is None if
        column k is at place k. `first` is the index of the first sequence, for errors.
        """
        cdef Buffer starts = Buffer.__new__(Buffer), positions = Buffer.__new__(Buffer)
        cdef int64_t n_tokens = 0, position = 0, length, i
        push(starts, n_tokens)
        for sequence in sequences:
            length = len(sequence)
            for i in range(length):
                push(positions, position + self.reach + i)
            position += length + 2 * self.reach if length else 0
            n_tokens += length
            push(starts, n_tokens)
        ids = np.empty((n_tokens, len(self.lines)), np.int32)
        if ids.size:
            fields = self._read_fields(sequences, inputs, first, starts)
            self._fill(ids, fields, positions, table, grow)
        return starts.to_array(np.int64), ids

    def expand_one(self, list tokens not None, StringTable table not None):
        """Encode one sequence as an `AttributeBlock` with ids.

        Every attribute is spelled out and looked up, since little repeats in a short sequence.
        """
        cdef AttributeBlock block = AttributeBlock.__new__(AttributeBlock)
        cdef list own = [tokens[:]]  # Copy it, since a token's own methods could change the list.
        cdef dict words = {c: _read_column(own, [None], c, 0) for c in self.columns}, texts = {}
        cdef list fields = [_transformed(texts, c, steps, words[c]) for c, steps in self.fields]
        cdef Py_ssize_t length = len(own[0]), token, at, field, m
        cdef Strings literals
        cdef list macros
        for token in range(length):
            for literals, macros in self.lines:
                block.names.write_from(literals, 0)
                for m in range(len(macros)):
                    at, field = <tuple>macros[m]
                    at += token
                    if 0 <= at < length:
                        block.names.write_str((<list>fields[field])[at])
                    else:
                        at = self.reach + (at if at < 0 else at - length)
                        block.names.write_from(self.outside, at)
                    block.names.write_from(literals, m + 1)
                block.end_attribute(1)
            block.end_token()
        block.end_sequence()
        block.number(table, False)
        return block

    cdef list _read_fields(self, list sequences, list inputs, Py_ssize_t first, Buffer starts):
        """For each field: its values, and the number of the value in each padded cell."""
        cdef dict words = {}, texts = {}
        cdef list fields = []
        cdef _Numbered numbered
        for column in self.columns:
            words[column] = _Numbered(_read_column(sequences, inputs, column, first))
        for column, transforms in self.fields:
            numbered = words[column]
            if transforms:
                values = Strings.of(_transformed(texts, column, transforms, numbered.distinct))
                fields.append(self._pad(starts, numbered, _Numbered(values)))
            else:
                fields.append(self._pad(starts, numbered, None))
        return fields

    cdef tuple _pad(self, Buffer sequence_starts, _Numbered words, _Numbered transformed):
        """Return one field's values and its padded cells. The padding's values come first."""
        cdef Strings values = Strings.__new__(Strings)
        cdef Strings inside = words.distinct if transformed is None else transformed.distinct
        cdef const int32_t* word_of = <int32_t*>words.numbers.data
        cdef const int32_t* value_of = NULL
        cdef const int64_t* starts = <int64_t*>sequence_starts.data
        cdef int64_t n_sequences = sequence_starts.size // sizeof(int64_t) - 1, s, token
        cdef Buffer cells = Buffer.__new__(Buffer)
        cdef int32_t* cell
        cdef int32_t k, reach = self.reach
        if words.numbers.size != <int64_t>sizeof(int32_t) * starts[n_sequences]:
            raise ValueError("a sequence has more or fewer tokens than its len()")
        if transformed is not None:
            value_of = <int32_t*>transformed.numbers.data
        values.extend(self.outside)
        values.extend(inside)
        for s in range(n_sequences):
            if starts[s] == starts[s + 1]:
                continue
            cell = <int32_t*>cells.extend(sizeof(int32_t) * (starts[s + 1] - starts[s] + 2 * reach))
            for k in range(reach):
                cell[k] = k
            cell += reach
            for token in range(starts[s], starts[s + 1]):
                k = word_of[token]
                cell[0] = 2 * reach + (k if value_of == NULL else value_of[k])
                cell += 1
            for k in range(reach):
                cell[k] = reach + k
        return values, cells

    cdef int _fill(
        self, int32_t[:, ::1] ids, list fields, Buffer positions, StringTable table, bint grow
    ) except -1:
        cdef Buffer line_memory = Buffer.__new__(Buffer), id_memory = Buffer.__new__(Buffer)
        cdef _Speller speller = _Speller.__new__(_Speller)
        cdef Py_ssize_t n_tokens = ids.shape[0], n_lines = ids.shape[1], i, token, offset
        cdef Line* lines = <Line*>line_memory.extend(sizeof(Line) * n_lines)
        cdef int32_t* by_line = _ints(id_memory, n_tokens * n_lines)
        cdef Buffer cells
        cdef Macro macro
        for i in range(n_lines):
            literals, macros = self.lines[i]
            lines[i].literals = _view(literals)
            lines[i].n_macros = 0
            for offset, field in macros:
                values, cells = fields[field]
                macro = Macro(<int32_t*>cells.data + offset, _view(values))
                lines[i].macros[lines[i].n_macros] = macro
                lines[i].n_macros += 1
        with nogil:
            for i in range(n_lines):
                speller.spell(&lines[i], <int64_t*>positions.data, n_tokens, by_line + i * n_tokens)
                speller.look_up(table, grow, n_tokens, by_line + i * n_tokens)
            for token in range(n_tokens):
                for i in range(n_lines):
                    ids[token, i] = by_line[i * n_tokens + token]
        return 0


@cython.final
cdef class _Speller:
    """Turns one line at a time into attribute ids, reusing its buffers."""

    cdef Strings keys
    cdef Buffer firsts, key_ids, memo

    def __cinit__(self):
        self.keys = Strings.__new__(Strings)
        self.firsts = Buffer.__new__(Buffer)
        self.key_ids = Buffer.__new__(Buffer)
        self.memo = Buffer.__new__(Buffer)

    cdef int spell(
        self, const Line* line, const int64_t* positions, int64_t n_tokens, int32_t* key_of_token
    ) except -1 nogil:
        """Fill `keys` with the names that the line expands to, and note each token's among them."""
        cdef int64_t* firsts = NULL
        cdef int64_t n_keys = n_tokens, token, key
        cdef double n_codes = 1
        cdef int m
        for m in range(line.n_macros):
            n_codes *= line.macros[m].values.count
        if n_codes <= min(MEMO_CELLS_PER_TOKEN * n_tokens, INT32_MAX):
            self.firsts.size = 0
            firsts = <int64_t*>self.firsts.extend(sizeof(int64_t) * (n_tokens + 1))
            n_keys = self._group(line, positions, n_tokens, <int64_t>n_codes, key_of_token, firsts)
            positions = firsts
        else:
            for token in range(n_tokens):
                key_of_token[token] = <int32_t>token
        self.keys.clear()
        for key in range(n_keys):
            self._add_key(line, positions[key])
        return 0

    cdef int64_t _group(
        self, const Line* line, const int64_t* positions, int64_t n_tokens, int64_t n_codes,
        int32_t* groups, int64_t* firsts,
    ) except -1 nogil:
        """Number the distinct tuples of macro values, and note where each first occurs."""
        cdef int32_t* memo = _ints(self.memo, n_codes)  # group + 1, or 0
        cdef int32_t n_groups = 0, seen
        cdef int64_t token
        cdef Macro macro
        cdef int m
        memset(memo, 0, sizeof(int32_t) * n_codes)
        memset(groups, 0, sizeof(int32_t) * n_tokens)
        for m in range(line.n_macros):
            macro = line.macros[m]
            for token in range(n_tokens):
                groups[token] = groups[token] * macro.values.count + macro.cells[positions[token]]
        for token in range(n_tokens):
            # Whether a tuple is new cannot be predicted, so this does without a branch.
            seen = memo[groups[token]]
            firsts[n_groups] = positions[token]
            n_groups += seen == 0
            seen |= n_groups & -<int32_t>(seen == 0)
            memo[groups[token]] = seen
            groups[token] = seen - 1
        return n_groups

    cdef inline int _add_key(self, const Line* line, int64_t position) except -1 nogil:
        cdef int64_t length = line.literals.offsets[line.n_macros + 1]
        cdef int m
        for m in range(line.n_macros):
            length += _length(line.macros[m].values, line.macros[m].cells[position])
        cdef char* out = _copy(<char*>self.keys.text.extend(length), line.literals, 0)
        for m in range(line.n_macros):
            out = _copy(out, line.macros[m].values, line.macros[m].cells[position])
            out = _copy(out, line.literals, m + 1)
        return self.keys.finish()

    cdef int look_up(
        self, StringTable table, bint grow, int64_t n_tokens, int32_t* key_of_token
    ) except -1 nogil:
        """Replace each token's key with its attribute id."""
        cdef int32_t* key_ids = _ints(self.key_ids, self.keys.count)
        cdef int64_t token
        table.resolve(self.keys, key_ids, grow)
        for token in range(n_tokens):
            key_of_token[token] = key_ids[key_of_token[token]]
        return 0


cdef list _transformed(dict done, column, tuple transforms, Strings words):
    """The words after the transforms. Fields that start alike share the work through `done`."""
    cdef list texts = done.get((column, transforms))
    if texts is None:
        if transforms:
            last = len(transforms) - 1
            texts = transforms[last](_transformed(done, column, transforms[:last], words))
        else:
            texts = words.to_list()
        done[column, transforms] = texts
    return texts


cdef Strings _read_column(list sequences, list inputs, Py_ssize_t column, Py_ssize_t first):
    cdef Strings cells = Strings.__new__(Strings)
    cdef Py_ssize_t index = 0, position = 0, place
    try:
        for index, sequence in enumerate(sequences):
            place = column if inputs[index] is None else inputs[index][column]
            position = 0
            for token in sequence:
                if isinstance(token, tuple) and 0 <= place < len(<tuple>token):
                    cell = (<tuple>token)[place]
                else:
                    cell = _cell(token, place)
                if not isinstance(cell, str):
                    raise TypeError(f"column {place} must be a str, not {type(cell).__name__}")
                cells.write_str(cell)
                cells.finish()
                position += 1
    except (TypeError, ValueError) as error:
        raise located(f"sequence {first + index}, token {position}", error) from None
    return cells


cdef _cell(token, Py_ssize_t place):
    if isinstance(token, str):
        if place == 0:
            return token
        token = (token,)
    elif type(token) is not list and (
        isinstance(token, (Mapping, Set, bytes)) or not hasattr(token, "__len__")
    ):
        raise TypeError(
            "a template model reads a token as a str or a row of columns, "
            f"not as a {type(token).__name__}"
        )
    if not 0 <= place < len(token):
        raise ValueError(
            f"the template reads column {place} (counting from 0), but the token has {len(token)}"
        )
    return token[place]
