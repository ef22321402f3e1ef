"""The return types of standard library methods, for a receiver of a known standard type."""

from gamma_framework.ground.syntax.types import BOOL, MAPS, SEQUENCES, UNKNOWN, USIZE, Type

INDEXED = frozenset({"Vec", "VecDeque", "slice", "array"})
SIZED = INDEXED | SEQUENCES | MAPS | {"str", "String"}
_OPERATIONS = ("add", "sub", "mul", "div", "rem", "pow", "neg", "shl", "shr")
SAME_NUMBER = frozenset(
    {"min", "max", "clamp", "abs", "pow", "signum", "rem_euclid", "div_euclid"}
    | {f"{how}_{what}" for how in ("wrapping", "saturating") for what in _OPERATIONS}
)
CHECKED = frozenset(f"checked_{what}" for what in _OPERATIONS)
BIT_COUNTS = frozenset(
    f"{which}_{bits}" for which in ("count", "leading", "trailing") for bits in ("zeros", "ones")
)
UNWRAPS = frozenset({"unwrap", "expect", "unwrap_or", "unwrap_or_else", "unwrap_or_default"})
_CONTAINER = {"len": USIZE, "capacity": USIZE, "is_empty": BOOL, "contains": BOOL}
_TEXT = _CONTAINER | dict.fromkeys(("find", "rfind"), Type("Option", (USIZE,)))
_TEXT |= {"starts_with": BOOL, "ends_with": BOOL}


def method_result(owner: Type, method: str) -> Type:
    if owner.referent.std in ("str", "String"):
        return _TEXT.get(method, UNKNOWN)
    if owner.referent.std in SIZED:
        return _CONTAINER.get(method, UNKNOWN)
    if owner.is_number and method in SAME_NUMBER:
        return owner
    if owner.integers and method in CHECKED:
        return Type("Option", (owner,))
    if owner.integers and method in BIT_COUNTS:
        return Type("u32")
    if owner.std in ("Option", "Result"):
        return _wrapper_result(owner.argument(0), method)
    return UNKNOWN


def _wrapper_result(payload: Type, method: str) -> Type:
    if method in UNWRAPS:
        return payload
    if method in ("ok_or", "ok_or_else", "map_err"):
        return Type("Result", (payload, UNKNOWN))
    if method in ("is_some", "is_none", "is_ok", "is_err"):
        return BOOL
    return Type("Option", (payload,)) if method == "ok" else UNKNOWN
