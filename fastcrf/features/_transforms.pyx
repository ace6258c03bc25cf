"""The transforms that a template can apply. Each maps a list of words to a list of strings."""

from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData

from unicodedata import category, normalize

from .._base.buffer cimport Buffer


def lower(list words):
    cdef str word
    return [word.lower() for word in words]


def nfc(list words):
    cdef str word
    return [word if word.isascii() else normalize("NFC", word) for word in words]


def prefix(Py_ssize_t length, list words):
    cdef str word
    return [word[:length] for word in words]


def suffix(Py_ssize_t length, list words):
    cdef str word
    return [word[max(len(word) - length, 0):] for word in words]


def test(predicate, list words):
    return ["true" if predicate(word) else "false" for word in words]


cdef inline Py_UCS4 _shape_of(Py_UCS4 character) except? 0:
    """Return a character's shape, or 0 for a combining mark, which is part of the letter before."""
    if character.isupper() or character.istitle():
        return "X"
    if character.islower():
        return "x"
    if character.isdigit():
        return "d"
    if character.isalpha():
        return "a"
    return 0 if character > 127 and category(character)[0] == "M" else character


cdef list _rewrite(list words, bint shape):
    """Replace each character with its shape if `shape`, and otherwise collapse runs of one."""
    cdef Buffer scratch = Buffer.__new__(Buffer)
    cdef list rewritten = []
    cdef Py_UCS4* out
    cdef Py_UCS4 character
    cdef Py_ssize_t n
    cdef str word
    for word in words:
        scratch.size = n = 0
        out = <Py_UCS4*>scratch.extend(sizeof(Py_UCS4) * len(word))
        for character in word:
            out[n] = _shape_of(character) if shape else character
            n += out[n] != 0 if shape else n == 0 or out[n - 1] != character
        rewritten.append(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, out, n))
    return rewritten


def shape(list words):
    return _rewrite(words, True)


def collapse(list words):
    return _rewrite(words, False)
