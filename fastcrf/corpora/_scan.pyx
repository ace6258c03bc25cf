"""Find the characters, or the words, of a text.

A character here is what a reader sees as one: a code point with its combining marks, an emoji with
its modifiers and what joiners add to it, a flag, or a Hangul syllable that is spelled in parts.
"""

from unicodedata import category

cdef enum Kind:
    SPACE  # This includes control and format characters, which are invisible too.
    LETTER
    DIGIT
    IDEOGRAPH  # This includes kana. These scripts put no spaces between words.
    MARK  # A mark belongs to the character before it.
    FLAG_HALF
    SYMBOL

cdef enum:
    JOINER = 0x200D


cdef Kind _kind(Py_UCS4 character) except *:
    cdef unsigned code = character
    if code < 128:
        if character.isalnum():
            return DIGIT if character.isdigit() else LETTER
        return SYMBOL if 32 < code < 127 else SPACE
    if 0x1160 <= code <= 0x11FF:  # a Hangul syllable's vowel or ending
        return MARK
    if character.isalnum():
        if (
            0x3040 <= code <= 0x30FF or 0x3400 <= code <= 0x9FFF
            or 0xF900 <= code <= 0xFAFF or 0x20000 <= code <= 0x3FFFF
        ):
            return IDEOGRAPH
        return DIGIT if character.isdecimal() else LETTER
    # These are the soft hyphen, the joiners, skin tones, and the tags of a region's flag.
    if code in (0xAD, 0x200C, JOINER) or 0x1F3FB <= code <= 0x1F3FF or 0xE0020 <= code <= 0xE007F:
        return MARK
    if 0x1F1E6 <= code <= 0x1F1FF:
        return FLAG_HALF
    cdef str name = category(character)
    if name[0] == "M":
        return MARK
    return SPACE if name[0] == "Z" or name in ("Cc", "Cf") else SYMBOL


cdef Py_ssize_t _character_end(str text, Py_ssize_t at, Kind first) except -1:
    cdef Py_ssize_t n = len(text)
    cdef Kind kind
    at += 1
    if first == FLAG_HALF and at < n and _kind(text[at]) == FLAG_HALF:
        at += 1
    while at < n:
        kind = _kind(text[at])
        if kind != MARK and not (kind == first == SYMBOL and <Py_UCS4>text[at - 1] == JOINER):
            break
        at += 1
    return at


cdef Py_ssize_t _word_end(str text, Py_ssize_t at, Kind last, bint hyphens) except -1:
    """Find the end of a word. A point, comma or colon between two digits does not end it."""
    cdef Py_ssize_t n = len(text)
    cdef Kind kind
    while at < n:
        kind = _kind(text[at])
        if kind == LETTER or kind == DIGIT:
            at, last = _character_end(text, at, kind), kind
        elif last == DIGIT and text[at] in ".,:" and at + 1 < n and _kind(text[at + 1]) == DIGIT:
            at += 1
        elif hyphens and text[at] == "-" and at + 1 < n and _kind(text[at + 1]) in (LETTER, DIGIT):
            at += 1
        else:
            break
    return at


def scan(str text not None, bint words, bint hyphens):
    """Return each token's (start, end). Only spaces and invisible characters are left out."""
    cdef list found = []
    cdef Py_ssize_t start = 0, end
    cdef Kind kind
    while start < len(text):
        kind = _kind(text[start])
        end = start + 1
        if kind != SPACE:
            end = _character_end(text, start, kind)
            if words and (kind == LETTER or kind == DIGIT):
                end = _word_end(text, end, kind, hyphens)
            found.append((start, end))
        start = end
    return found
