"""The `fn_value` family: a function does nothing, and returns a plausible value."""

from collections.abc import Iterator
from functools import lru_cache

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    Family,
    Mutator,
    Node,
    Plugin,
    mutator,
    replace,
)
from gamma_values.guesses import Guess, Guesser


@lru_cache(maxsize=1)
def _guesses(function: Node, ctx: Context) -> list[Guess]:
    """Cached, because every mutator of the family asks about the same function in turn."""
    if ctx.stated:
        return []
    guesser = Guesser(ctx.facts, function["body"], ctx.edition)
    found = guesser.guesses(ctx.facts.return_type(function))
    if _defines_default(function):
        return [guess for guess in found if guess.transform != "default"]
    return found


def _defines_default(function: Node) -> bool:
    """There `Default::default()` is a call to itself."""
    impl = function.parent.parent if function.parent else None
    trait = impl.get("trait") if impl else None
    return trait is not None and trait.text.split("::")[-1] == "Default"


def _returns(transform: str, description: str, type_: str, body: str, *values: str) -> Mutator:
    """A mutator whose example is a function of `a` from `body` to each of `values`."""
    example = f"fn f(a: i32) -> {type_} {{{{ {{}} }}}}".format

    @mutator(
        f"fn_value.{transform}",
        on="function_item",
        examples={example(body): [example(value) for value in values]},
        aliases=["RV"] if transform == "default" else [],
        default=transform != "some",
        description=description,
    )
    def mutate(node: Node, ctx: Context) -> Iterator[Edit]:
        for guess in _guesses(node, ctx):
            if guess.transform == transform:
                yield replace(node["body"], f"{{ {guess.code} }}")

    return mutate


_STATED = "// gamma::value(a / 2)\nfn f(a: i32) -> i32 {{ {} }}".format
_FALLIBLE = "fn f(a: i32) -> Result<i32, i32> {{ {} }}".format


@mutator(
    "fn_value.stated",
    on="function_item",
    examples={_STATED("a"): [_STATED("a / 2")], _FALLIBLE("Ok(a)"): []},
    aliases=["RV"],
)
def stated(node: Node, ctx: Context) -> Iterator[Edit]:
    """Return the value that `#[gamma::value(...)]` states, instead of any guess."""
    for value in ctx.stated:
        yield replace(node["body"], f"{{ {value} }}", Confidence.STATED)


@mutator(
    "fn_value.err_with",
    on="function_item",
    examples={_FALLIBLE("Ok(a)"): [_FALLIBLE("Err(7)")], "fn f(a: i32) -> i32 { a }": []},
)
def err_with(node: Node, ctx: Context) -> Iterator[Edit]:
    """Return `Err` of each value given with `--error`."""
    guesser = Guesser(ctx.facts, node["body"], ctx.edition)
    for value in () if ctx.stated else ctx.errors:
        if code := guesser.error(ctx.facts.return_type(node), value):
            yield replace(node["body"], f"{{ {code} }}", Confidence.STATED)


def _family() -> Family:
    letter, text = "a as u8 as char", "a.to_string()"
    parsed = "u8::try_from(a).map(char::from).map_err(|_| a)"
    default = "Default::default()"
    # fmt: off
    return Family([
        stated,
        err_with,
        _returns("default", "Return the type's default.", "char", letter, default),
        _returns("unit", "Do nothing.", "()", "assert!(a > 0);", "()"),
        _returns("bool_true", "Return `true`.", "bool", "a > 0", "true"),
        _returns("bool_false", "Return `false`.", "bool", "a > 0", "false"),
        _returns("zero", "Return zero.", "i32", "a", "0"),
        _returns("one", "Return one.", "f64", "a.into()", "1.0"),
        _returns("minus_one", "Return minus one.", "i32", "a", "-1"),
        _returns("two", "Return two where zero is not allowed.", "std::num::NonZeroI32",
                 "std::num::NonZeroI32::new(a | 1).unwrap()",
                 "std::num::NonZeroI32::new(2).unwrap()"),
        _returns("empty_string", "Return an empty string.", "String", text, "String::new()"),
        _returns("xyzzy_string", "Return a nonsense string.", "String", text,
                 'String::from("xyzzy")'),
        _returns("none", "Return `None`.", "Option<i32>", "a.checked_abs()", "None"),
        _returns("some", "Return `Some` of a simple value.", "Option<bool>", "Some(a > 0)",
                 "Some(true)", "Some(false)"),
        _returns("some_default", "Return `Some` of the default.", "Option<char>",
                 f"Some({letter})", f"Some({default})"),
        _returns("ok", "Return `Ok` of a simple value.", "Result<u8, i32>",
                 "u8::try_from(a).map_err(|_| a)", "Ok(0)", "Ok(1)"),
        _returns("ok_default", "Return `Ok` of the default.", "Result<char, i32>", parsed,
                 f"Ok({default})"),
        _returns("err_default", "Return `Err` of the default.", "Result<char, i32>", parsed,
                 f"Err({default})"),
        _returns("empty_collection", "Return an empty collection or iterator.", "Vec<i32>",
                 "vec![a, a]", "Vec::new()"),
        _returns("one_element", "Return a collection or iterator of one element.", "Vec<bool>",
                 "vec![a > 0, a < 0]", "Vec::from([true])", "Vec::from([false])"),
        _returns("tuple", "Return a tuple of simple values.", "(bool, char)",
                 f"(a > 0, {letter})", f"(true, {default})", f"(false, {default})"),
    ])
    # fmt: on


plugin = Plugin(_family, api=1, summary="Replaces a function's body with a plausible result")
