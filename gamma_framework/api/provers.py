"""The contract of `gamma.provers`: an edit in, a proof or nothing out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from attrs import frozen

from gamma_framework.api.mutators import Context, Edit
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.project import Package
from gamma_framework.ground.model.trial import Completed, Launch


@frozen
class Proof:
    """A prover's word that a mutant is pointless."""

    reason: str
    """Why no test could, or should, tell this edit from the original."""


@runtime_checkable
class Prover(Protocol):
    """Keeps pointless mutants out of the population.

    Each proof shrinks the score's denominator, so a prover that is unsure says nothing.
    """

    def prove(self, edit: Edit, ctx: Context) -> Proof | None:
        """A proof removes the mutant. `None`, or an exception, keeps it."""


class Workbench(Protocol):
    """A copy of the workspace with no guard in it. A prover that edits it puts it back."""

    @property
    def root(self) -> Path:
        """The root of the copy. Each file is as the campaign read it."""

    @property
    def packages(self) -> Sequence[Package]:
        """Those that the campaign built, with their paths in the checkout."""

    @property
    def cargo_args(self) -> Sequence[str]:
        """The campaign's package, feature and `--profile=` arguments, and the user's own."""

    def cargo(self, *arguments: str) -> Launch:
        """Cargo, in the copy and with a target folder of its own. Lints are capped."""

    def run(self, launch: Launch) -> Completed:
        """Runs a command to its end."""


@runtime_checkable
class BuildProver(Prover, Protocol):
    """A prover that needs the compiler, and so sees only the survivors, after the sweep."""

    def prove_survivors(self, mutants: Sequence[Mutant], bench: Workbench) -> Mapping[str, Proof]:
        """By mutant id. A proof makes the mutant `ignored`; an exception keeps them all."""
