"""Which functions may call themselves, going by their names alone."""

import re
from collections.abc import Mapping, Sequence

from gamma_framework.instrument.guard_plan import Function

_NAME = re.compile(rb"\bfn\s+(?:r#)?(\w+)")
_WORD = re.compile(rb"\w+")


def recursive(functions: Sequence[Function], sources: Mapping[str, bytes]) -> list[Function]:
    """Directly, or through others of `functions`."""
    names: dict[Function, bytes] = {}
    mentions: dict[bytes, set[bytes]] = {}
    for function in functions:
        source, body = sources[function.file], function.body.span
        if found := _NAME.search(source, function.span.start, body.start):
            names[function] = found[1]
            mentions.setdefault(found[1], set()).update(_WORD.findall(source, body.start, body.end))

    def comes_back(name: bytes) -> bool:
        seen: set[bytes] = set()
        waiting = [name]
        while waiting and name not in seen:
            new = (mentions[waiting.pop()] & mentions.keys()) - seen
            seen |= new
            waiting += new
        return name in seen

    return [function for function, name in names.items() if comes_back(name)]
