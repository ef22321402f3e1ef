"""A prover for edits that stall a loop.

A proof means that every run either does what the original does or never leaves the loop. So
a loop need not be entered, but the edit must change nothing unless it is.
"""

import contextlib

from gamma_framework.api import Context, Edit, Node, Plugin, Proof
from gamma_termination.effects import SideEffects, UnsureError

_LOOPS = ("while_expression", "loop_expression")
_BOUNDARIES = frozenset(
    {*_LOOPS, "for_expression", "closure_expression", "async_block", "function_item"}
)


class Termination:
    def prove(self, edit: Edit, ctx: Context) -> Proof | None:
        loop = next((n for n in edit.node.ancestors() if n.type in _BOUNDARIES), None)
        if loop is None or loop.type not in _LOOPS or edit.span != edit.node.span:
            return None
        reason = _stall(loop, edit, ctx)
        # If the original loop never ends either, the edit did not cause that.
        return Proof(reason) if reason and not _stall(loop, None, ctx) else None


def _stall(loop: Node, edit: Edit | None, ctx: Context) -> str | None:
    with contextlib.suppress(UnsureError):
        body, test = SideEffects(ctx.facts, edit), SideEffects(ctx.facts, edit, may_fail=True)
        body.run(loop["body"])
        fate = "fills memory" if body.grows else "never ends"
        condition = loop.get("condition")
        if condition is None:
            return f"the loop has no exit left and cannot fail, so it {fate}"
        if test.constant(condition):
            return f"the condition is always true and the body cannot exit or fail, so it {fate}"
        # Another condition could skip a loop that the original enters, and a test could see that.
        if edit and condition.span.covers(edit.span):
            return None
        # A condition that nothing changes can fail only the first time, as the original would.
        test.run(condition)
        if not test.writes and not test.reads & body.writes:
            return (
                "the body cannot change the condition, exit or fail, "
                f"so the loop {fate} once it is entered"
            )
    return None


plugin = Plugin(Termination, api=1, summary="Removes edits that stall a loop")
