"""Turn dicts, lists of names and matrices into attributes, named as python-crfsuite names them.

    ["a", "b"]            a, b             {"k": 0.5}           k, with the value 0.5
    {"k": "v"}            k:v              {"k": ["a", "b"]}    k:a, k:b
    {"k": {"j": "v"}}     k:j:v            {"k": vector}        k:0, k:1, ...

A matrix's columns are 0, 1, and so on. Dense numbers go to a `Vectors`, and are not spelled out.
"""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.list cimport PyList_GET_ITEM
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from collections.abc import Iterable, Mapping, Set

import numpy as np

from .batch import as_batch
from .._base.errors import located
from .vectors import SparseRows, Vectors, is_numeric

from .._base.attribute_block cimport AttributeBlock, is_usable
from .._base.prefetch cimport prefetch
from .._base.strings cimport Strings, StringTable

cdef enum:
    MAX_DEPTH = 32  # the deepest nesting of dicts
    PENDING_NAMES = 512  # Names are looked up this many at a time, while they are still in L1.

cdef tuple NUMPY_REALS = (np.floating, np.integer, np.bool_)


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class _Writer:
    """Writes tokens' attribute names and values to a block, and sets their vectors aside."""

    cdef AttributeBlock block
    cdef Strings names
    cdef bint grow
    cdef dict vector_sizes
    cdef object found_vectors  # None until there are some

    cdef vectors(self):
        if self.found_vectors is None:
            self.found_vectors = Vectors(self.vector_sizes, self.grow)
        return self.found_vectors

    cdef inline int write(self, name) except -1:
        if type(name) is str:
            return self.names.write_str(name)
        return self.write_unusual(name)

    cdef int write_unusual(self, name) except -1:
        if isinstance(name, str):
            return self.names.write_str(name)
        if isinstance(name, bytes):
            return self.names.write(<bytes>name, len(name))
        raise TypeError(
            f"an attribute's name must be a str, not {type(name).__name__}"
            + "; pass a vector as np.array(numbers, float)" * isinstance(name, (float, np.floating))
        )

    cdef inline int write_key(self, tuple parents, key) except -1:
        for parent in parents:
            self.write(parent)
            self.names.write(":", 1)
        return self.write(key)

    cdef inline int add_text(self, tuple parents, key, text) except -1:
        self.write_key(parents, key)
        self.names.write(":", 1)
        self.write(text)
        return self.block.end_attribute(1)

    cdef inline int add_number(self, tuple parents, key, double value) except -1:
        if not is_usable(value):
            raise ValueError(f"{value} is not a finite number within ±1e15")
        # A pair that is only seen with the value 0 still gets a weight, as in CRFsuite.
        if value != 0 or self.grow:
            self.write_key(parents, key)
            self.block.end_attribute(<float>value)
        return 0

    cdef int add_other(self, tuple parents, key, value) except -1:
        if isinstance(value, NUMPY_REALS):
            return self.add_number(parents, key, float(value))
        if isinstance(value, (str, bytes)):
            return self.add_text(parents, key, value)
        if isinstance(value, (list, tuple, Set)):
            for text in _in_order(value):
                self.add_text(parents, key, text)
            return 0
        if isinstance(value, Mapping):
            return self.add_nested(parents, key, dict(value))
        if is_numeric(value, 1):
            self.vectors().add(parents + (key,), self.block.n_tokens, value[None])
            return 0
        if not hasattr(value, "__float__") or np.ndim(value) or np.iscomplexobj(value):
            raise TypeError(
                "a value must be a str, a number, a list of str, a dict or a NumPy vector, "
                f"not {type(value).__name__}"
                + (f" of {value.dtype}, shape {value.shape}" if type(value) is np.ndarray else "")
            )
        return self.add_number(parents, key, float(value))

    cdef int add_nested(self, tuple parents, key, items) except -1:
        if len(parents) == MAX_DEPTH:
            raise ValueError(f"dicts are nested more than {MAX_DEPTH} deep")
        return self.add_dict(parents + (key,), items)

    cdef int add_dict(self, tuple parents, items) except -1:
        cdef Py_ssize_t position = 0
        cdef PyObject* borrowed_key
        cdef PyObject* borrowed_value
        key = None
        try:
            while PyDict_Next(items, &position, &borrowed_key, &borrowed_value):
                key, value = <object>borrowed_key, <object>borrowed_value
                if type(value) is str:
                    self.add_text(parents, key, value)
                elif type(value) is bool:
                    self.add_number(parents, key, value is True)
                elif type(value) is float or type(value) is int:
                    self.add_number(parents, key, value)
                elif type(value) is dict:
                    self.add_nested(parents, key, value)
                else:
                    self.add_other(parents, key, value)
        except (TypeError, ValueError, OverflowError) as error:
            raise located(f"key {key!r}", error) from None
        return 0

    cdef int add_token(self, token) except -1:
        if isinstance(token, dict):
            self.add_dict((), token)
        elif type(token) is not list and isinstance(token, Mapping):
            self.add_dict((), dict(token))
        elif type(token) is not list and is_numeric(token, 1):
            self.vectors().add((), self.block.n_tokens, token[None])
        else:
            for name in token if type(token) is list else _names_in(token):
                self.write(name)
                self.block.end_attribute(1)
        return self.block.end_token()

    cdef int add_dense_rows(self, matrix) except -1:
        self.vectors().add((), self.block.n_tokens, matrix)
        for _ in range(len(matrix)):
            self.block.end_token()
        return 0

    cdef int add_sparse_row(
        self, const int64_t[::1] columns, const double[::1] values, int64_t first, int64_t last
    ) except -1:
        cdef char digits[20]
        cdef int64_t entry, rest
        cdef int start
        if not 0 <= first <= last <= min(columns.shape[0], values.shape[0]):
            raise ValueError("the sparse matrix is damaged")
        for entry in range(first, last):
            if not is_usable(values[entry]):
                raise ValueError(f"{values[entry]} is not a finite number within ±1e15")
            if values[entry] != 0:
                rest, start = columns[entry], 20
                while rest > 0 or start == 20:
                    start -= 1
                    digits[start] = <char>(48 + rest % 10)
                    rest //= 10
                self.names.write(digits + start, 20 - start)
                self.block.end_attribute(<float>values[entry])
        return self.block.end_token()


cdef inline void _prefetch_names(token) noexcept:
    """Prefetch a list token's strings, since cache misses are most of the cost of reading them."""
    cdef Py_ssize_t k
    for k in range(len(<list>token) if type(token) is list else 0):
        prefetch(PyList_GET_ITEM(token, k))
        prefetch(<char*>PyList_GET_ITEM(token, k) + 63)


cdef _in_order(names):
    """Sort a set, whose order varies from run to run and would change the ids and the model."""
    return sorted(names, key=repr) if isinstance(names, Set) else names


cdef _names_in(token):
    if isinstance(token, (str, bytes)) or not isinstance(token, Iterable):
        raise TypeError(
            "an attribute model reads a token as a dict or a list of names, "
            f"not as a bare {type(token).__name__}"
        )
    return _in_order(token)


def encode_attributes(
    list sequences not None, Py_ssize_t first, StringTable table not None, bint grow,
    dict vector_sizes not None,
):
    """Encode sequences as an `AttributeBlock` with ids or, if there are vectors, as a `Batch`.

    New names join `table` if `grow`. `first` is the index of the first sequence, for errors.
    """
    cdef _Writer writer = _Writer.__new__(_Writer)
    cdef AttributeBlock block = AttributeBlock.__new__(AttributeBlock)
    cdef Py_ssize_t index = 0, position = 0
    cdef const int64_t[::1] row_starts, columns
    cdef const double[::1] values
    writer.vector_sizes = vector_sizes
    writer.block = block
    writer.names = block.names
    writer.grow = grow
    try:
        for index in range(len(sequences)):
            sequence, position = sequences[index], 0
            if type(sequence) is not list and is_numeric(sequence, 2):
                writer.add_dense_rows(sequence)
            elif type(sequence) is SparseRows:
                writer.vectors().check_size((), sequence.n_columns)
                row_starts, columns, values = sequence.arrays
                for position in range(row_starts.shape[0] - 1):
                    writer.add_sparse_row(
                        columns, values, row_starts[position], row_starts[position + 1]
                    )
                block.number(table, grow)
            else:
                for token in sequence:
                    if type(sequence) is list and position + 1 < len(<list>sequence):
                        _prefetch_names((<list>sequence)[position + 1])
                    writer.add_token(token)
                    position += 1
                    if block.names.count >= PENDING_NAMES:
                        block.number(table, grow)
            block.end_sequence()
    except (TypeError, ValueError) as error:
        raise located(f"sequence {first + index}, token {position}", error) from None
    block.number(table, grow)
    if writer.found_vectors is None:
        return block
    return writer.found_vectors.joined_to(as_batch(block), table, first)
