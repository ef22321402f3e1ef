"""Makes a mutant of an edit: gives it its id, its place, and what the directives say of it."""

from collections.abc import Collection
from functools import cache
from itertools import pairwise

from gamma_framework.api import Edit
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.mutant import (
    Mutant,
    MutantKind,
    Suppression,
)
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.macro_code import metavariables
from gamma_framework.ground.syntax.metavariables import keeps_repetitions
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.discovery.excluded_code import is_const_fn
from gamma_framework.rust.discovery.identity import Namer
from gamma_framework.rust.discovery.misparses import repaired_spans
from gamma_framework.rust.discovery.modules import SourceFile
from gamma_framework.rust.discovery.walk import Surroundings


class Describer:
    def __init__(
        self, file: SourceFile, excluded_traits: Collection[str], used: set[tuple[str, int]]
    ) -> None:
        self._file = file
        self._used = used
        self._excluded_traits = excluded_traits
        self._lines = Lines(file.root.source)
        self._digest = digest(file.root.source)
        self._namer = Namer(file.path)
        self._repaired = repaired_spans(file.root)
        self._metavariables = cache(metavariables)

    def place(self, offset: int) -> str:
        return f"{self._file.path}:{self._lines.position(offset).line}"

    def stated(self, function: Node | None) -> tuple[str, ...]:
        around = self._file.policy.around(function.span) if function else []
        own = (d for d in reversed(around) if function and d.governs == function.span)
        return tuple(directive.argument for directive in own if directive.name == "value")

    def still_expands(self, edit: Edit, body: Node) -> bool:
        edges = (body.start, edit.span.start, edit.span.end, body.end)
        before, old, after = (body.source[start:end].decode() for start, end in pairwise(edges))
        return keeps_repetitions(before, old, edit.replacement, after, self._metavariables(body))

    def mutant(self, edit: Edit, mutator: str, scope: Surroundings) -> Mutant:
        original = self._file.root.source[edit.span.start : edit.span.end].decode()
        # Replacing a whole body is the same mutant whatever the body was.
        whole_body = scope.function is not None and edit.span == scope.function["body"].span
        site = "" if whole_body else original
        around = self._file.policy.around(edit.span)
        apart = bool(scope.macro_code) or any(at.covers(edit.span) for at in self._repaired)
        name = self._namer.name(scope.item_path, mutator, site, edit.replacement, apart)
        kind = MutantKind.CONSTANT if scope.compile_time else MutantKind.MACRO
        if scope.function and not (
            apart or is_const_fn(scope.function) or self._file.in_proc_macro
        ):
            kind = MutantKind.FUNCTION
        directives = [d for d in around if d.takes(mutator, name)]
        self._used.update(directive.place for directive in directives)
        skips = [directive.suppression for directive in directives if directive.name == "skip"]
        skips += [
            Suppression("config", f"`exclude-trait-impls` names {trait}")
            for trait in scope.traits
            if trait in self._excluded_traits
        ]
        expectations = (d.name for d in directives if d.name.startswith("expect_"))
        return Mutant(
            id=name,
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
            suppression=skips[0] if skips else None,
            expectation=next(expectations, "").removeprefix("expect_") or None,
            timeout_multiplier=next((d.multiplier for d in directives if d.multiplier), 1.0),
            compile_time=scope.compile_time,
            in_proc_macro=self._file.in_proc_macro,
            macro_code=scope.macro_code,
            kind=kind,
        )
