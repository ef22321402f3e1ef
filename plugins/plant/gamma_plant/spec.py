"""Reads a spec: a test command, a control, and the mutations to try."""

import difflib
import json
import os
import re
from pathlib import Path

from attrs import evolve, fields_dict, frozen

from gamma_framework.api import UsageError, structure

_LARGEST_MIB = 16


@frozen
class Mutation:
    name: str
    file: str
    old: str
    new: str = ""


@frozen
class Spec:
    test: str
    control: Mutation
    mutations: tuple[Mutation, ...] = ()
    root: str = ""
    """Absolute and free of links, once the spec is read."""


def read_spec(path: Path) -> tuple[Spec, list[str]]:
    """The spec, and a warning for each key that means nothing."""
    notes: list[str] = []
    table = _known(_document(path), Spec, f"{path}", notes)
    if "control" in table:
        table["control"] = _mutation(table["control"], f"{path}: control", notes)
    if isinstance(listed := table.get("mutations"), list):
        table["mutations"] = [
            _mutation(entry, f"{path}: mutations[{index}]", notes)
            for index, entry in enumerate(listed)
        ]
    spec = structure(table, Spec, str(path))
    if not spec.test.strip():
        raise UsageError(f"{path}: `test` is empty", help="give the command that runs the tests")
    if not (spec.control.name and spec.control.old):
        raise UsageError(f"{path}: the control needs a `name` and an `old` that are not empty")
    if "\0" in spec.test + spec.root:
        raise UsageError(f"{path}: `test` and `root` cannot hold a NUL character")
    root = Path(os.path.realpath(spec.root or "."))
    if not root.is_dir() or root == root.parent:
        raise UsageError(
            f"{path}: the root, {root}, is not a project's folder",
            help="`root` is relative to the current folder",
        )
    return evolve(spec, root=str(root)), list(dict.fromkeys(notes))


def take_shard(spec: Spec, shard: str) -> Spec:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", shard)
    if not found or int(found[1]) >= int(found[2]):
        raise UsageError(f"`--shard` must be i/n with i from 0 to n - 1, not `{shard}`")
    return evolve(spec, mutations=spec.mutations[int(found[1]) :: int(found[2])])


def _document(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read((_LARGEST_MIB << 20) + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > _LARGEST_MIB << 20:
        raise UsageError(f"{path} is larger than {_LARGEST_MIB} MiB", help="split the spec")
    try:
        document = json.loads(content)
        # JSON can spell half a surrogate pair, which no file or command can hold.
        json.dumps(document, ensure_ascii=False).encode()
    except UnicodeError:
        raise UsageError(f"{path} holds text that is not valid Unicode") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from None
    return document


def _mutation(value: object, where: str, notes: list[str]) -> dict[str, object]:
    table = _known(value, Mutation, where, notes)
    # Checked alone, so that the message says which one is wrong.
    structure(table, Mutation, where)
    return table


def _known(value: object, kind: type, where: str, notes: list[str]) -> dict[str, object]:
    """Drops unknown keys with a warning, because specs use them in place of comments."""
    if not isinstance(value, dict):
        raise UsageError(f"{where}: expected a JSON object")
    names = fields_dict(kind)
    for key in value:
        if key not in names:
            near = difflib.get_close_matches(key, names, n=1)
            hint = f"; did you mean `{near[0]}`?" if near else ""
            notes.append(f"ignoring the spec's key `{key}`{hint}")
    return {key: item for key, item in value.items() if key in names and item is not None}
