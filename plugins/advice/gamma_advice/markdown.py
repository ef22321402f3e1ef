"""Figures and untrusted names as Markdown."""

import re

from gamma_framework.api import printable

_MOST_CHARACTERS = 200


def code(text: str) -> str:
    """A code span that `text` cannot end. Not for table cells, which a `|` would end."""
    text = printable(text[:_MOST_CHARACTERS]) + "..." * (len(text) > _MOST_CHARACTERS)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if len(fence) > 1 or not text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def word(text: str) -> str:
    """For a table cell whose text should be one plain word."""
    return re.sub(r"[^A-Za-z0-9 -]", "?", text)


def share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole else "n/a"
