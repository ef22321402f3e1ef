"""The text of `gamma-hints.yaml`.

One line holds what one test kills in one function, and refers to no other line, so that git can
merge the file.
"""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import brief

FORMAT_NAME = "gamma-hints"
FORMAT_VERSION = 1
MAX_BYTES = 32 << 20

_MAX_DEPTH = 16
_MAX_PLAIN_KEY = 1000  # YAML looks no further than 1,024 characters for a key's colon.
_HEAD = f"""\
# Written by `gamma hints`. It orders the tests of a run, and never decides a verdict.
# file > function > [package, suite, test, the mutants that it killed]
format: {FORMAT_NAME}
version: {FORMAT_VERSION}
files:
"""
_BINARY = "tag:yaml.org,2002:binary"
_CONFLICT = re.compile(rb"^(?:<{7}|>{7})", re.MULTILINE)
_IDS = re.compile("[0-9a-f ]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]')


class Hint(NamedTuple):
    file: str
    item_path: str
    killer: CaseId


class BadHintsError(Exception):
    """Its text goes after the file's name."""


class _Pairs(list[Any]):
    """A mapping's keys and values in turn. A merge can repeat a key, and both count."""


def encode(hints: Mapping[str, Hint]) -> bytes:
    """The same hints give the same bytes, whichever YAML library is installed."""
    files: dict[str, dict[str, dict[CaseId, list[str]]]] = {}
    for name, (file, item, killer) in hints.items():
        files.setdefault(file, {}).setdefault(item, {}).setdefault(killer, []).append(name)
    lines = [_HEAD]
    for file, items in sorted(files.items()):
        # Git takes changes to adjacent lines for a conflict, hence the blank ones.
        lines.append(_key(file, "  ") + "\n")
        for item, killers in sorted(items.items()):
            lines.append(_key(item, "    "))
            for killer, names in sorted(killers.items()):
                fields = killer.package, killer.suite, killer.name, " ".join(sorted(names))
                lines.append(f"    - [{', '.join(map(_quoted, fields))}]\n")
            lines.append("\n")
    return "".join([*lines, "# End of hints.\n"]).encode()


def _key(text: str, indent: str) -> str:
    key = _quoted(text)
    if len(key.encode()) > _MAX_PLAIN_KEY:
        return f"{indent}? {key}\n{indent}:\n"
    return f"{indent}{key}:\n"


def _quoted(text: str) -> str:
    if _SURROGATE.search(text):
        # Bytes that were not UTF-8, for which a YAML string has no escape.
        raw = text.encode(errors="surrogatepass")
        return f'!!binary "{base64.b64encode(raw).decode()}"'
    return '"' + _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + '"'


def decode(content: bytes) -> dict[str, Hint]:
    """The hints by mutant id."""
    if len(content) > MAX_BYTES:
        raise BadHintsError(f"is larger than {MAX_BYTES >> 20} MiB")
    hints = {}
    cases: dict[tuple[str, ...], CaseId] = {}
    for file, items in _pairs(_files(_parse(content)), "`files`"):
        for item, rows in _pairs(items, f"`{brief(file)}`"):
            if rows and not (type(rows) is list and all(map(_is_row, rows))):
                raise BadHintsError(
                    f"has something other than `[package, suite, test, ids]` "
                    f"under `{brief(item)}` of `{brief(file)}`"
                )
            for *case, names in rows:
                key = tuple(case)
                hint = Hint(file, item, cases.get(key) or cases.setdefault(key, CaseId(*key)))
                for name in names.split():
                    hints[name] = hint
    return hints


def _is_row(row: object) -> bool:
    if type(row) is not list or list(map(type, row)) != [str, str, str, str]:
        return False
    return _IDS.fullmatch(row[-1]) is not None


def _pairs(value: object, what: str) -> Iterator[tuple[str, Any]]:
    if value == "":
        return iter(())
    if not isinstance(value, _Pairs) or any(type(key) is not str for key in value[::2]):
        raise BadHintsError(f"has no mapping of names under {what}")
    return zip(value[::2], value[1::2], strict=True)


def _files(documents: list[Any]) -> object:
    is_mapping = len(documents) == 1 and isinstance(documents[0], _Pairs)
    top = list(_pairs(documents[0], "its top level")) if is_mapping else []
    if ("format", FORMAT_NAME) not in top:
        raise BadHintsError(f"lacks `format: {FORMAT_NAME}`, so it may be another tool's")
    versions = [value for key, value in top if key == "version"]
    if not versions or any(type(version) is not str for version in versions):
        raise BadHintsError("states no version")
    for version in versions:
        if version != str(FORMAT_VERSION):
            raise BadHintsError(
                f"has version {brief(version) or 'none'}, and this Gamma reads {FORMAT_VERSION}"
            )
    if sorted(key for key, _ in top) != ["files", "format", "version"]:
        raise BadHintsError("must have the keys `format`, `version` and `files`, and no others")
    return dict(top)["files"]


def _parse(content: bytes) -> list[Any]:
    """The documents, with every scalar as a string.

    `yaml.load` is several times slower, follows aliases, and overflows the C stack on deep nesting.
    """
    import yaml

    stack: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                text = event.value
                if event.tag == _BINARY:
                    text = base64.b64decode(text).decode(errors="surrogatepass")
                stack[-1].append(text)
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(stack) > _MAX_DEPTH:
                    raise BadHintsError(f"is nested more than {_MAX_DEPTH} levels deep")
                inner: list[Any] = _Pairs() if isinstance(event, yaml.MappingStartEvent) else []
                stack[-1].append(inner)
                stack.append(inner)
            elif isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
            elif isinstance(event, yaml.AliasEvent):
                raise BadHintsError("uses YAML aliases, which Gamma does not follow")
    except (yaml.YAMLError, ValueError) as error:
        if marker := _CONFLICT.search(content):
            line = content.count(b"\n", 0, marker.start()) + 1
            raise BadHintsError(f"has a merge conflict at line {line}") from None
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        where = f" at line {mark.line + 1}" if mark else ""
        raise BadHintsError(f"is not valid YAML ({cause}{where})") from None
    return stack[0]
