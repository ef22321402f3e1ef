"""The `literal` family: another number, truth value, character or string."""

from collections.abc import Callable, Iterator

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    Family,
    Literal,
    Mutator,
    Node,
    Plugin,
    Preset,
    literal,
    mutator,
    operator,
    replace,
)

_NODES = {
    "int": ["integer_literal"],
    "float": ["float_literal", "integer_literal"],
    "bool": ["boolean_literal"],
    "str": ["string_literal", "raw_string_literal"],
    "char": ["char_literal"],
    "byte": ["char_literal"],
}
_RADIXES = {"0x": "#x", "0o": "#o", "0b": "#b"}


def _example(type_: str, old: str, new: str) -> dict[str, list[str]]:
    return {f"fn f() -> {type_} {{ {old} }}": [f"fn f() -> {type_} {{ {new} }}"]}


def _integer(transform: str, description: str, change: Callable[[int], int]) -> Mutator:
    @mutator(
        f"literal.{transform}",
        on=_NODES["int"],
        examples=_example("i32", "7", str(change(7))),
        aliases=["CRP"],
        description=description,
    )
    def mutate(node: Node, ctx: Context) -> Iterator[Edit]:
        old = literal(node)
        if old is None or old.kind != "int" or (new := change(int(old.value))) == old.value:
            return
        # rustc rejects a division by a literal zero, and a literal that its type cannot hold.
        if new == 0 and _divides(node):
            return
        type_ = ctx.facts.type_of(node) or ctx.facts.expected_type(node)
        allowed = type_.integers if type_ else None
        if allowed is not None and (-new if _negated(node) else new) not in allowed:
            return
        # Most zeros of an unknown type are unsigned.
        doubtful = new < 0 and allowed is None and not _negated(node)
        code = format(new, _RADIXES.get(node.text[:2], "d")) + old.suffix
        yield replace(node, code, Confidence.OPTIMISTIC if doubtful else Confidence.PROVEN)

    return mutate


def _divides(node: Node) -> bool:
    parent = node.parent
    return (
        parent is not None and node.role == "right" and operator(parent) in ("/", "%", "/=", "%=")
    )


def _negated(node: Node) -> bool:
    parent = node.parent
    return parent is not None and parent.type == "unary_expression" and operator(parent) == "-"


def _other(
    transform: str,
    description: str,
    examples: dict[str, list[str]],
    change: Callable[[Literal, str], str | None],
) -> Mutator:
    """`change` maps a value and its text to new text, or to `None` if that would be no change."""
    kind = transform.partition("_")[0]

    @mutator(
        f"literal.{transform}",
        on=_NODES[kind],
        examples=examples,
        aliases=["CRP"],
        description=description,
    )
    def mutate(node: Node, ctx: Context) -> Iterator[Edit]:
        old = literal(node)
        names_abi = node.parent is not None and node.parent.type == "extern_modifier"
        if old and old.kind == kind and not names_abi and (code := change(old, node.text)):
            yield replace(node, code)

    return mutate


def _becomes(value: float | str, code: str) -> Callable[[Literal, str], str | None]:
    return lambda old, _: None if old.value == value else code + old.suffix


def _distinct(old: Literal, text: str) -> str:
    return text.partition("'")[0] + ("'y'" if old.value == "x" else "'x'")


def _family() -> Family:
    text = "&'static str"
    # If two mutators give the same edit, as for `1` to `0`, the first one here names it.
    # fmt: off
    mutators = [
        _integer("int_decrement", "Take one from an integer.", lambda n: n - 1),
        _integer("int_increment", "Add one to an integer.", lambda n: n + 1),
        _integer("int_to_one", "Make an integer one.", lambda _: 1),
        _integer("int_to_zero", "Make an integer zero.", lambda _: 0),
        _other("float_to_zero", "Make a float zero.",
               _example("f32", "2.5f32", "0.0f32"), _becomes(0, "0.0")),
        _other("float_to_one", "Make a float one.",
               _example("f64", "2.5", "1.0"), _becomes(1, "1.0")),
        _other("float_negate", "Change the sign of a float.",
               _example("f64", "2.5", "-2.5"), lambda old, code: f"-{code}" if old.value else None),
        _other("bool_flip", "Swap `true` and `false`.",
               _example("bool", "true", "false"), lambda old, _: "false" if old.value else "true"),
        _other("str_to_empty", "Empty a string.",
               _example(text, '"on"', '""'), _becomes("", '""')),
        _other("str_to_xyzzy", "Make a string nonsense.",
               _example(text, '"on"', '"xyzzy"'), _becomes("xyzzy", '"xyzzy"')),
        _other("char_to_nul", "Make a character NUL.",
               _example("char", "'a'", r"'\0'"), _becomes("\0", r"'\0'")),
        _other("char_to_distinct", "Use another character.",
               _example("char", "'a'", "'x'") | _example("char", "'x'", "'y'"), _distinct),
        _other("byte_to_nul", "Make a byte NUL.",
               _example("u8", "b'a'", r"b'\0'"), _becomes("\0", r"b'\0'")),
        _other("byte_to_distinct", "Use another byte.", _example("u8", "b'a'", "b'x'"), _distinct),
    ]
    # fmt: on
    numeric = ("literal.int_", "literal.float_")
    presets = (
        Preset("literals", "Wrong constants.", ("literal",)),
        Preset(
            "numeric",
            "Wrong numbers.",
            tuple(m.name for m in mutators if m.name.startswith(numeric)),
        ),
    )
    return Family(mutators, presets)


plugin = Plugin(_family, api=1, summary="Changes literals")
