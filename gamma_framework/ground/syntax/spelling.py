"""Writes a `Type` as code that is valid at a given place."""

from gamma_framework.ground.syntax.names import STD_ROOTS, TYPE_ITEMS, Names
from gamma_framework.ground.syntax.resolution import type_parameters
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.ground.syntax.types import PRIMITIVES, Origin, Type

_IN_CORE_PRELUDE = PRIMITIVES | {"Option", "Result"}
_IN_STD_PRELUDE = frozenset({"Vec", "String", "Box"})


def spelled(type_: Type, at: Node, names: Names) -> str | None:
    """Without lifetimes, as in an expression. `None` if some part has no name at `at`."""
    parts = [code for part in type_.arguments if (code := spelled(part, at, names))]
    if len(parts) < len(type_.arguments) or type_.bindings:
        return None
    inner = ", ".join(parts)
    match type_.std:
        case "tuple":
            return f"({inner},)" if len(parts) == 1 else f"({inner})"
        case "&":
            return f"&{inner}"
        case "&mut":
            return f"&mut {inner}"
        case "slice":
            return f"[{inner}]"
        case "array":
            return None if type_.length is None else f"[{inner}; {type_.length}]"
    if not _is_visible(type_, at, names):
        return None
    return f"{type_.name}<{inner}>" if parts else type_.name


def _is_visible(type_: Type, at: Node, names: Names) -> bool:
    for item in at.ancestors():
        if item.type.endswith("_item") and (parameter := type_parameters(item).get(type_.name)):
            return type_.declarations == (parameter,)
    path, items = names.resolve((type_.name,), at, TYPE_ITEMS)
    if type_.origin is Origin.LOCAL:
        return len(items) == 1 and items == type_.declarations
    if type_.origin is not Origin.STD or items:
        return False
    if len(path) > 1:
        # Several modules of the standard library have a `Result` of their own.
        return path[0] in STD_ROOTS and path[-1] == type_.name != "Result"
    return type_.name in _IN_CORE_PRELUDE or (type_.name in _IN_STD_PRELUDE and not names.no_std)
