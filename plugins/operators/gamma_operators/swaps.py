"""The families that put one binary operator in the place of another."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Mutator,
    Node,
    Plugin,
    Preset,
    literal,
    mutator,
    operator,
    swap_operator,
    unparenthesized,
)

_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}
_BITS = {"and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>"}
_ASSIGNMENTS = {word: f"{symbol}=" for word, symbol in (_ARITHMETIC | _BITS).items()}

_TEST = "fn f(a: i32, b: i32) -> bool { a @ b }"
_VALUE = "fn f(a: i32, b: i32) -> i32 { a @ b }"
_UPDATE = "fn f(mut a: i32, b: i32) -> i32 { a @ b; a }"


def swap(name: str, old: str, new: str, *, alias: str, example: str) -> Mutator:
    """A mutator from `old` to `new`. In `example`, `@` stands for the operator."""

    @mutator(
        name,
        on="compound_assignment_expr" if old in _ASSIGNMENTS.values() else "binary_expression",
        examples={example.replace("@", old): [example.replace("@", new)]},
        aliases=[alias],
        description=f"Turn `{old}` into `{new}`.",
    )
    def mutate(node: Node, ctx: Context) -> Iterator[Edit]:
        if operator(node) == old and not (new == "*=" and _counts_up(node)):
            yield swap_operator(node, new)

    return mutate


def _counts_up(node: Node) -> bool:
    """`*= 1` only stalls a counter, which deleting the statement does too."""
    step = literal(unparenthesized(node["right"]))
    return operator(node) == "+=" and step is not None and (step.kind, step.value) == ("int", 1)


def _family(
    family: str, summary: str, transforms: str, symbols: dict[str, str], alias: str, example: str
) -> Plugin[Family]:
    def create() -> Family:
        mutators = []
        for transform in transforms.split():
            old, new = (symbols[word] for word in transform.split("_to_"))
            mutators.append(swap(f"{family}.{transform}", old, new, alias=alias, example=example))
        if symbols is _COMPARISONS:
            return Family(mutators, (Preset("boundary", "Off-by-one limits.", (family,)),))
        return Family(mutators, (Preset("arithmetic", "Wrong calculations.", (family,)),))

    return Plugin(create, api=1, summary=summary)


relational = _family(
    "relational",
    "Moves or reverses comparisons",
    "lt_to_le lt_to_gt le_to_lt le_to_ge gt_to_ge gt_to_lt ge_to_gt ge_to_le eq_to_ne ne_to_eq",
    _COMPARISONS,
    "ROR",
    _TEST,
)
arith = _family(
    "arith",
    "Swaps arithmetic operators",
    "add_to_sub add_to_mul sub_to_add sub_to_div mul_to_div mul_to_add "
    "div_to_mul div_to_rem rem_to_div rem_to_mul rem_to_add",
    _ARITHMETIC,
    "AOR",
    _VALUE,
)
bitwise = _family(
    "bitwise",
    "Swaps bitwise operators",
    "and_to_or and_to_xor or_to_and xor_to_and",
    _BITS,
    "AOR",
    _VALUE,
)
shift = _family("shift", "Reverses shifts", "shl_to_shr shr_to_shl", _BITS, "AOR", _VALUE)
assign = _family(
    "assign",
    "Swaps compound assignments",
    "add_to_sub add_to_mul sub_to_add mul_to_div div_to_mul rem_to_div "
    "and_to_or or_to_and xor_to_and shl_to_shr shr_to_shl",
    _ASSIGNMENTS,
    "ASR",
    _UPDATE,
)
