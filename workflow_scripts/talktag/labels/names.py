"""The form in which tags are compared."""

import unicodedata

# In the scripts of South and South-East Asia a vowel is a mark on a letter, and tells one word from another.
_VOWEL_SIGNS = {
    each for each in map(chr, [*range(0x900, 0x10A0), *range(0x1780, 0x1800)]) if unicodedata.category(each)[0] == "M"
}


def normalise(tag: str) -> str:
    """Lower-case letters and digits only."""
    plain = unicodedata.normalize("NFKC", tag).lower()
    kept = "".join(each for each in plain if each.isalnum() or each in _VOWEL_SIGNS)
    return unicodedata.normalize("NFKC", kept) if any(map(str.isalnum, kept)) else ""


def recorded_as(tag: str) -> str:
    """In the folders of its draws and in their random numbers. This is part of their format, so it never changes."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", tag).lower()))
