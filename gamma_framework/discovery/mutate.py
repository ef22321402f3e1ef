"""Offers each node of a file to the mutators that want it, and each edit to the provers."""

from collections.abc import Iterator, Mapping, Sequence

from gamma_framework.api import Context, Edit, Prover
from gamma_framework.discovery.identity import Namer, digest
from gamma_framework.discovery.modules import SourceFile
from gamma_framework.discovery.walk import Scope, walk
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.mutant import Confidence, Mutant, Proved
from gamma_framework.registry.catalogue import Choice
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.syntax.facts import PackageFacts
from gamma_framework.syntax.lines import Lines
from gamma_framework.syntax.tree import Node


class Mutagen:
    def __init__(self, choices: Sequence[Choice], provers: Mapping[str, Prover]) -> None:
        self._provers = provers
        self._by_kind: dict[str, list[Choice]] = {}
        for choice in sorted(choices, key=lambda choice: choice.mutator.name):
            for kind in choice.mutator.kinds:
                self._by_kind.setdefault(kind, []).append(choice)
        self.notes: set[str] = set()

    def mutants(self, file: SourceFile, cfg: Cfg, facts: PackageFacts) -> Iterator[Mutant | Proved]:
        describe = _Describer(file)
        seen: set[tuple[int, int, str]] = set()
        for node, scope in walk(file, cfg):
            if node.type not in self._by_kind:
                continue
            ctx = Context(scope.function, facts, file.edition)
            for choice in self._by_kind[node.type]:
                for edit in _edits(choice, node, ctx, describe):
                    mutant = describe.mutant(edit, choice.mutator.name, scope)
                    key = (edit.span.start, edit.span.end, edit.replacement)
                    wanted = choice.optimistic or edit.confidence is not Confidence.OPTIMISTIC
                    if wanted and key not in seen:
                        seen.add(key)
                        yield self._proved(mutant, edit, ctx) or mutant

    def _proved(self, mutant: Mutant, edit: Edit, ctx: Context) -> Proved | None:
        for name, prover in self._provers.items():
            try:
                if proof := prover.prove(edit, ctx):
                    return Proved(mutant, name, proof.reason)
            except Exception as error:
                kind = type(error).__name__
                self.notes.add(f"the {name} prover failed with {kind}, so those mutants stay")
        return None


class _Describer:
    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._lines = Lines(file.root.source)
        self._digest = digest(file.root.source)
        self._namer = Namer(file.path)

    def place(self, node: Node) -> str:
        return f"{self._file.path}:{self._lines.position(node.start).line}"

    def mutant(self, edit: Edit, mutator: str, scope: Scope) -> Mutant:
        original = self._file.root.source[edit.span.start : edit.span.end].decode()
        # Replacing a whole body is the same mutant whatever the body was.
        whole_body = scope.function is not None and edit.span == scope.function["body"].span
        site = "" if whole_body else original
        return Mutant(
            id=self._namer.name(scope.item_path, mutator, site, edit.replacement),
            package=self._file.package,
            file=self._file.path,
            digest=self._digest,
            span=edit.span,
            start=self._lines.position(edit.span.start),
            end=self._lines.position(edit.span.end),
            mutator=mutator,
            item_path=scope.item_path,
            original=original,
            replacement=edit.replacement,
            confidence=edit.confidence,
            conditions=scope.conditions,
        )


def _edits(choice: Choice, node: Node, ctx: Context, describe: _Describer) -> list[Edit]:
    """A mutator that fails stops the run, since its missing mutants could raise the score."""
    try:
        edits = list(choice.mutator.mutate(node, ctx))
        if ctx.function and not all(ctx.function["body"].span.covers(e.span) for e in edits):
            raise ValueError("an edit lies outside the function's body")
    except Exception as error:
        name = choice.mutator.name
        raise CampaignError(
            f"the mutator `{name}` failed at {describe.place(node)}",
            detail=f"{type(error).__name__}: {error}",
            help=f"tell its author, and leave it out with `--mutators '!{name}'`",
        ) from error
    return edits
