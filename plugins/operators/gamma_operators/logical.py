"""The `logical` family: `&&` and `||`."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Mutator,
    Node,
    Plugin,
    Preset,
    mutator,
    operator,
    replace,
)
from gamma_operators.swaps import swap

_EXAMPLE = "fn f(a: bool, b: bool) -> bool { a @ b }"


def _removal(word: str, symbol: str, side: str) -> Mutator:
    kept, name = ("right", "b") if side == "left" else ("left", "a")

    @mutator(
        f"logical.{word}_remove_{side}",
        on="binary_expression",
        examples={_EXAMPLE.replace("@", symbol): [_EXAMPLE.replace("a @ b", name)]},
        aliases=["LOR"],
        description=f"Keep only the {kept} operand of `{symbol}`.",
    )
    def mutate(node: Node, ctx: Context) -> Iterator[Edit]:
        if operator(node) == symbol:
            yield replace(node, node[kept].text)

    return mutate


def _family() -> Family:
    mutators = [
        swap("logical.and_to_or", "&&", "||", alias="LCR", example=_EXAMPLE),
        swap("logical.or_to_and", "||", "&&", alias="LCR", example=_EXAMPLE),
        _removal("and", "&&", "left"),
        _removal("and", "&&", "right"),
        _removal("or", "||", "left"),
        _removal("or", "||", "right"),
    ]
    return Family(mutators, (Preset("logical", "Wrong boolean logic.", ("logical",)),))


plugin = Plugin(_family, api=1, summary="Swaps `&&` and `||`, or drops an operand")
