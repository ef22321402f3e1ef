"""Words for the parts of a test's name."""

import re
import unicodedata

_SIGNS = dict(
    zip(
        " \n\r\t\0\x1b!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
        "space newline carriage_return tab nul escape bang quote hash dollar percent ampersand "
        "apostrophe opening_parenthesis closing_parenthesis star plus comma hyphen dot slash colon "
        "semicolon less_than equals greater_than question_mark at_sign opening_bracket backslash "
        "closing_bracket caret underscore backtick opening_brace pipe closing_brace tilde".split(),
        strict=True,
    )
)


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z\d]+", re.sub(r"\\u\{\w+\}|\\.", " ", text).lower())


def sign_name(character: str) -> str:
    """It is empty for a letter or a digit of ASCII."""
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, "" if character.isalnum() else "control_char")
    return "wide_char" if unicodedata.east_asian_width(character) in "WF" else "non_ascii"


def as_name(*parts: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", "_".join(parts).lower()).strip("_")
