"""The lines of a file's documentation that may be code."""

import re
from collections.abc import Iterator

DOC_COMMENT = re.compile(r"^[ \t]*//[/!](.*)|/\*[*!](?s:.*?)\*/", re.MULTILINE)


def doctest_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with its number. A block comment counts as one line."""
    fenced, line, at = False, 1, 0
    for found in DOC_COMMENT.finditer(text):
        content = found[0] if found[1] is None else found[1]
        is_fence = content.strip().startswith(("```", "~~~"))
        if fenced or is_fence or found[1] is None or content.startswith(("    ", "\t")):
            line, at = line + text.count("\n", at, found.start()), found.start()
            yield line, content.rstrip()
        fenced ^= is_fence
