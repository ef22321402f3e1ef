"""Offers each node of a file to the mutators that want it, and each edit to the provers."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set

from attrs import define, field

from gamma_framework.api import Context, Edit, MacroSyntax, Prover
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.mutant import (
    UNDO,
    Confidence,
    Mutant,
    Proved,
    SkippedCode,
)
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.registry.catalogue import Choice
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.facts import PackageFacts
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.discovery.describing import Describer
from gamma_framework.rust.discovery.modules import SourceFile
from gamma_framework.rust.discovery.tables import SAMPLE_OF_A_DIFF, Sampling
from gamma_framework.rust.discovery.undoing import undoings
from gamma_framework.rust.discovery.unmutated import changed_logic, unmutated
from gamma_framework.rust.discovery.walk import walk
from gamma_framework.rust.workspace.change import EditedFile

_MOST_PLACES = 5


@define
class FileMutants:
    """All that one file gives."""

    mutants: list[Mutant] = field(factory=list)
    proved: list[Proved] = field(factory=list)
    notes: list[str] = field(factory=list)
    tables: list[Span] = field(factory=list)
    left_out: list[Mutant] = field(factory=list)
    """The mutants of constants that macros define, if those are not wanted."""
    logic_lines: int | None = None
    """`None` if only a part of the file was read."""
    unmutated: list[SkippedCode] = field(factory=list)
    uncompiled: list[Span] = field(factory=list)
    changed_logic: list[SkippedCode] = field(factory=list)
    used: set[tuple[str, int]] = field(factory=set)
    """The file and line of each directive that governs something."""


class MutantGenerator:
    def __init__(
        self,
        choices: Sequence[Choice],
        provers: Mapping[str, Prover],
        errors: Sequence[str] = (),
        excluded_traits: Collection[str] = (),
        all_constants: bool = True,
        macros: Mapping[str, MacroSyntax] | None = None,
        takes_unchecked: bool = False,
    ) -> None:
        """With `all_constants`, whole tables and the constants that macros define are mutated."""
        self._unwanted = {
            Confidence.OPTIMISTIC,
            *(() if takes_unchecked else [Confidence.UNCHECKED]),
        }
        self._all_constants = all_constants
        self._macros = macros or {}
        self._provers = provers
        self._errors = tuple(errors)
        self._excluded_traits = excluded_traits
        self._by_kind: dict[str, list[Choice]] = {}
        for choice in sorted(choices, key=lambda choice: choice.mutator.name):
            for kind in choice.mutator.kinds:
                self._by_kind.setdefault(kind, []).append(choice)

    def apply(
        self,
        file: SourceFile,
        cfg: Cfg,
        facts: PackageFacts,
        only: Collection[str] | None = None,
        changed: Set[int] | None = None,
    ) -> FileMutants:
        """With `only`, functions that have nothing to do with those item paths are left out.

        `changed` has the lines of a diff.
        """
        findings = FileMutants()
        describe = Describer(file, self._excluded_traits, findings.used)
        sampling = Sampling() if changed is None else Sampling(SAMPLE_OF_A_DIFF, changed)
        takes_macro_constants = self._all_constants or changed is not None
        found = walk(
            file.root,
            file.conditions,
            cfg,
            only,
            None if self._all_constants else sampling,
            self._macros,
        )
        findings.tables = [span for span, _ in found.tables]
        findings.notes += _unread_notes([(s.start, why) for s, _, why in found.unread], describe)
        for span in (*found.inactive, *(span for span, _ in (*found.tables, *found.passed_over))):
            # A directive in or around another platform's code is not reported as unused.
            findings.used.update(
                d.place for d in (*file.policy.around(span), *file.policy.within(span))
            )
        contexts: dict[Node | None, Context] = {}
        seen: set[tuple[Span, str]] = set()
        for node, scope in found.nodes:
            if node.type not in self._by_kind:
                continue
            if (ctx := contexts.get(scope.function)) is None:
                stated = describe.stated(scope.function)
                ctx = Context(scope.function, facts, file.edition, self._errors, stated)
                contexts[scope.function] = ctx
            for choice in self._by_kind[node.type]:
                for edit in _edits(choice, node, ctx, describe):
                    if scope.macro_body and not describe.still_expands(edit, scope.macro_body):
                        continue
                    mutant = describe.mutant(edit, choice.mutator.name, scope)
                    wanted = choice.optimistic or edit.confidence not in self._unwanted
                    if wanted and (edit.span, edit.replacement) not in seen:
                        seen.add((edit.span, edit.replacement))
                        is_wanted = takes_macro_constants or not scope.is_macro_constant
                        if not scope.unsampled:
                            self._admit(mutant, edit, ctx, findings, is_wanted)
        proved = [entry.mutant for entry in findings.proved]
        if changed is not None:
            findings.changed_logic = changed_logic(
                file.path, file.root.source, found, proved, changed
            )
        if only is None:
            findings.logic_lines, findings.unmutated = unmutated(
                file.path, file.root.source, found, findings.mutants, proved
            )
            findings.uncompiled = found.uncompiled
        return findings

    def undo(self, file: SourceFile, cfg: Cfg, edited: EditedFile) -> list[Mutant]:
        describe = Describer(file, self._excluded_traits, set())
        mutants = (describe.mutant(e, UNDO, scope) for e, scope in undoings(file, cfg, edited))
        return [mutant for mutant in mutants if not mutant.suppression]

    def _admit(
        self, mutant: Mutant, edit: Edit, ctx: Context, findings: FileMutants, is_wanted: bool
    ) -> None:
        # A macro can bind names and use values where no prover sees it.
        for name, prover in () if mutant.macro_code else self._provers.items():
            try:
                if proof := prover.prove(edit, ctx):
                    findings.proved += [Proved(mutant, name, proof.reason)] * is_wanted
                    return
            except Exception as error:
                kind = type(error).__name__
                findings.notes.append(f"the {name} prover failed with {kind}; its mutants stay")
        (findings.mutants if is_wanted else findings.left_out).append(mutant)


def _unread_notes(unread: Sequence[tuple[int, str]], describe: Describer) -> Iterator[str]:
    for at, why in unread[:_MOST_PLACES]:
        yield f"{describe.place(at)}: code here is not mutated: {why}"
    if more := unread[_MOST_PLACES:]:
        yield f"{describe.place(more[0][0])}: nor is code in {len(more)} more places"


def _edits(choice: Choice, node: Node, ctx: Context, describe: Describer) -> list[Edit]:
    """A mutator that fails stops the run, since its missing mutants could raise the score."""
    try:
        edits = list(choice.mutator.mutate(node, ctx))
        if edits and ctx.function:
            body = ctx.function["body"].span
            if not all(body.covers(edit.span) for edit in edits):
                raise ValueError("an edit lies outside the function's body")
    except Exception as error:
        name = choice.mutator.name
        raise CampaignError(
            f"the mutator `{name}` failed at {describe.place(node.start)}",
            detail=f"{type(error).__name__}: {error}",
            help=f"tell its author, and leave it out with `--mutators '!{name}'`",
        ) from error
    return edits
