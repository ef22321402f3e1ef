"""The `collection` family: a literal list loses an element, or its order."""

from collections.abc import Iterator

from gamma_framework.api import Context, Edit, Node, Preset, mutator, tokens
from gamma_library.family import example, family
from gamma_library.methods import rewritten
from gamma_library.places import settled

# Each mutant repeats the whole list, so a long table is tried only at its two ends.
_AT_EACH_END = 16
_UNTYPED = frozenset({"None", "Default::default()", "Vec::new()", "vec![]"})
_VEC = "fn f(a: i32) -> Vec<i32> { vec![@] }"


def _elements(list_: Node | None) -> list[Node]:
    """The elements. Empty for `[x; n]`, and if any element has an attribute."""
    if list_ is None or list_.has(";") or list_.has("attribute_item"):
        return []
    return list_.named


def _vec_elements(node: Node) -> list[Node]:
    is_vec = tokens(node["macro"].text)[-1] == "vec"
    return _elements(node.get("arguments")) if is_vec else []


def _with(node: Node, old: list[Node], new: list[Node]) -> Edit:
    return rewritten(node, old[0], old[-1], ", ".join(element.text for element in new))


def _reversed(node: Node, elements: list[Node]) -> Iterator[Edit]:
    spellings = [tokens(element.text) for element in elements]
    if spellings != spellings[::-1]:
        yield _with(node, elements, elements[::-1])


@mutator(
    "collection.omit_element",
    on="macro_invocation",
    examples=example(_VEC, "a, 5", "5", "a") | example(_VEC, "a; 5"),
    aliases=["SDL"],
)
def omit_element(node: Node, ctx: Context) -> Iterator[Edit]:
    """Leave one element out of a `vec!`."""
    elements = _vec_elements(node)
    spellings = ["".join(tokens(element.text)) for element in elements]
    for at in range(len(elements)):
        if _AT_EACH_END <= at < len(elements) - _AT_EACH_END:
            continue
        repeats = at > 0 and spellings[at] == spellings[at - 1]
        typed = not _UNTYPED.issuperset(spellings[:at] + spellings[at + 1 :])
        if len(elements) > 1 and not repeats and (typed or settled(node, ctx)):
            yield _with(node, elements, elements[:at] + elements[at + 1 :])


@mutator(
    "collection.reverse_vec",
    on="macro_invocation",
    examples=example(_VEC, "a, 5, 6", "6, 5, a") | example(_VEC, "a, 5, a"),
    aliases=["EVR"],
)
def reverse_vec(node: Node, ctx: Context) -> Iterator[Edit]:
    """Reverse the elements of a `vec!`."""
    return _reversed(node, _vec_elements(node))


@mutator(
    "collection.reverse_array",
    on="array_expression",
    examples=example("fn f(a: i32) -> [i32; 3] { [@] }", "a, 5, 6", "6, 5, a"),
    aliases=["EVR"],
)
def reverse_array(node: Node, ctx: Context) -> Iterator[Edit]:
    """Reverse the elements of an array."""
    assigned = node.parent is not None and node.parent.type == "assignment_expression"
    if not (assigned and node.role == "left"):
        yield from _reversed(node, _elements(node))


plugin = family(
    "Shortens and reverses literal lists",
    omit_element,
    reverse_vec,
    reverse_array,
    presets=(Preset("removal", "Code that goes missing.", (omit_element.name,)),),
)
