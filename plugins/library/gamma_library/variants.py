"""The `option` and `result` families: the other variant, or the opposite question."""

from collections.abc import Iterator

from gamma_framework.api import Context, Edit, Node, Origin, mutator, replace
from gamma_library.family import example, family
from gamma_library.methods import opposite
from gamma_library.places import default, settled, variant

_OPTION = "fn f(a: i32) -> Option<i32> { @ }"
_RESULT = "fn f(a: i32) -> Result<i32, i32> { @ }"


def _built(node: Node, name: str, ctx: Context) -> bool:
    """Whether this builds the variant, and is not the pattern of a destructuring assignment."""
    assigned = node.parent is not None and node.parent.type == "assignment_expression"
    return variant(node, ctx) == name and not (assigned and node.role == "left")


def _defaulted(node: Node, name: str, owner: str, index: int, ctx: Context) -> Iterator[Edit]:
    """The variant `name` around a default, if that argument of the place's type has one."""
    type_, value = settled(node, ctx), default(node, ctx)
    if type_ is None or type_.name != owner or type_.origin is Origin.LOCAL:
        return
    payload = type_.argument(index)
    # `to_string` panics when a `fmt::Result` is an error, whatever a test asserts.
    if payload.std == "fmt::Error" and not payload.spelling:
        return
    if value and ctx.facts.has_default(payload) and not ctx.facts.is_shadowed(name, node):
        yield replace(node, f"{name}({value})")


@mutator(
    "option.some_to_none",
    on="call_expression",
    examples=example(_OPTION, "Some(a)", "None")
    | example("fn f(a: i32) -> bool { @.is_some() }", "Some(a)", "Some(a).filter(|_| false)"),
    aliases=["EVR"],
)
def some_to_none(node: Node, ctx: Context) -> Iterator[Edit]:
    """Give `None` instead of `Some`."""
    if not _built(node, "Some", ctx):
        return
    type_ = settled(node, ctx)
    if type_ is not None and type_.origin is Origin.LOCAL:
        return
    # Where only the payload tells the type, a bare `None` would have none.
    bare = type_ is not None and not ctx.facts.is_shadowed("None", node)
    yield replace(node, "None" if bare else f"{node.text}.filter(|_| false)")


@mutator(
    "option.none_to_some",
    on="identifier",
    examples=example("fn f() -> Option<i32> { @ }", "None", "Some(Default::default())"),
    aliases=["EVR"],
)
def none_to_some(node: Node, ctx: Context) -> Iterator[Edit]:
    """Give `Some` of a default instead of `None`."""
    if _built(node, "None", ctx):
        yield from _defaulted(node, "Some", "Option", 0, ctx)


@mutator(
    "result.ok_to_err",
    on="call_expression",
    examples=example(_RESULT, "Ok(a)", "Err(Default::default())"),
    aliases=["EVR"],
)
def ok_to_err(node: Node, ctx: Context) -> Iterator[Edit]:
    """Fail with a default error instead of succeeding."""
    if _built(node, "Ok", ctx):
        yield from _defaulted(node, "Err", "Result", 1, ctx)


@mutator(
    "result.err_to_ok",
    on="call_expression",
    examples=example(_RESULT, "Err(a)", "Ok(Default::default())"),
    aliases=["EVR"],
)
def err_to_ok(node: Node, ctx: Context) -> Iterator[Edit]:
    """Succeed with a default instead of failing."""
    if _built(node, "Err", ctx):
        yield from _defaulted(node, "Ok", "Result", 0, ctx)


_ASK_OPTION = "fn f(a: Option<i32>) -> bool { a.@() }"
_ASK_RESULT = "fn f(a: Result<i32, i32>) -> bool { a.@() }"

option = family(
    "Confuses `Some` and `None`",
    some_to_none,
    none_to_some,
    opposite("option.is_some_to_is_none", {"is_some": "is_none"}, (0,), _ASK_OPTION),
    opposite("option.is_none_to_is_some", {"is_none": "is_some"}, (0,), _ASK_OPTION),
)
result = family(
    "Confuses `Ok` and `Err`",
    ok_to_err,
    err_to_ok,
    opposite("result.is_ok_to_is_err", {"is_ok": "is_err"}, (0,), _ASK_RESULT),
    opposite("result.is_err_to_is_ok", {"is_err": "is_ok"}, (0,), _ASK_RESULT),
)
