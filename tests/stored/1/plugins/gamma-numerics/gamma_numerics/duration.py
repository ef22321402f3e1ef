"""Edits that make a time a thousand times too long or too short."""

from collections.abc import Iterator
from itertools import pairwise

from gamma_framework.api import Context, Edit, Mutator, Node, literal, mutator, replace

# Each takes a `u64`, so one can stand for another.
_CONSTRUCTORS = ("from_secs", "from_millis", "from_micros", "from_nanos")
_FINER = dict(pairwise(_CONSTRUCTORS))
_COARSER = {finer: coarser for coarser, finer in _FINER.items()}


def _example(call: str) -> str:
    return f"use std::time::Duration; fn f() -> Duration {{ Duration::{call} }}"


def _with_unit(node: Node, ctx: Context, units: dict[str, str]) -> Iterator[Edit]:
    function, arguments = node["function"], node["arguments"]
    if function.type != "scoped_identifier" or function["name"].text not in units:
        return
    owner = function.get("path")
    if owner is None or ctx.facts.resolve(owner).std != "Duration":
        return
    # Zero is the same in every unit.
    if not any((amount := literal(each)) and amount.value == 0 for each in arguments.named):
        yield replace(node, f"{owner.text}::{units[function['name'].text]}{arguments.text}")


@mutator(
    "duration.finer_unit",
    on="call_expression",
    examples={_example("from_secs(5)"): [_example("from_millis(5)")], _example("from_secs(0)"): []},
)
def finer_unit(node: Node, ctx: Context) -> Iterator[Edit]:
    """Make a `Duration` a thousand times shorter."""
    return _with_unit(node, ctx, _FINER)


@mutator(
    "duration.coarser_unit",
    on="call_expression",
    examples={_example("from_millis(5)"): [_example("from_secs(5)")], _example("from_secs(5)"): []},
    # A test that sleeps for this long is a timeout, which is slow and proves nothing.
    default=False,
)
def coarser_unit(node: Node, ctx: Context) -> Iterator[Edit]:
    """Make a `Duration` a thousand times longer."""
    return _with_unit(node, ctx, _COARSER)


MUTATORS: tuple[Mutator, ...] = (finer_unit, coarser_unit)
