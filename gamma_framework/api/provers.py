"""The contract of `gamma.provers`: an edit in, a proof or nothing out."""

from typing import Protocol, runtime_checkable

from attrs import frozen

from gamma_framework.api.mutators import Context, Edit


@frozen
class Proof:
    reason: str
    """Why no test could, or should, tell this edit from the original."""


@runtime_checkable
class Prover(Protocol):
    """Keeps pointless mutants out of the population.

    Each proof shrinks the score's denominator, so a prover that is unsure says nothing.
    """

    def prove(self, edit: Edit, ctx: Context) -> Proof | None:
        """A proof removes the mutant. `None`, or an exception, keeps it."""
