"""Judges with each set of features in turn, and joins what they find into one result."""

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from gamma_framework.front.pipeline.stopping import Judgement
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Listener, Status
from gamma_framework.ground.model.mutant import (
    Mutant,
    Population,
    SkippedCode,
    id_in_other_build,
    skipped_by_all,
)
from gamma_framework.ground.model.report import Estimate
from gamma_framework.ground.model.results import RunDescription
from gamma_framework.ground.model.text import brief
from gamma_framework.ground.model.verdict import Outcome, across_builds
from gamma_framework.ground.settings.options import Features
from gamma_framework.rust.discovery.discovery import Discovery

_MOST_FOR_A_DIFF = 8


@frozen
class JudgedBuild:
    """What one or more builds have found."""

    discovery: Discovery
    """That of the last one."""
    description: RunDescription
    population: Population
    judgement: Judgement

    @property
    def mutants(self) -> tuple[Mutant, ...]:
        return self.population.mutants

    @property
    def is_stopped(self) -> bool:
        return self.judgement.is_stopped

    def not_killed(self, mutants: Sequence[Mutant]) -> tuple[Mutant, ...]:
        verdicts = self.judgement.results.verdicts
        killed = {(m.id, m.span) for m in self.mutants if verdicts[m.id].outcome is Outcome.KILLED}
        return tuple(mutant for mutant in mutants if (mutant.id, mutant.span) not in killed)


def judge_feature_sets(
    discovery: Discovery,
    features: Features,
    judge: Callable[[Discovery, JudgedBuild | None], JudgedBuild],
    emit: Listener,
) -> JudgedBuild:
    """Unless the user lists the sets, changed code that a feature leaves out gets its own."""

    def adding(own: Features) -> JudgedBuild:
        emit(Status("Switching", f"to {own.name or 'the default features'}"))
        return _joined(found, judge(found.discovery.with_features(own), found))

    found = judge(discovery, None)
    for own in features.each_set[1:]:
        found = adding(own)
    needed = {} if features.feature_sets else found.discovery.other_features
    for number, (own, code) in enumerate(needed.items()):
        if number >= _MOST_FOR_A_DIFF:
            found = _failing(found, code, "it needs one more set of features than a run tries")
            continue
        try:
            found = adding(own)
        except CampaignError as error:
            why = brief(error.message.partition("; see ")[0], 160)
            found = _failing(found, code, f"it needs `{own.name}`, with which {why}")
    return found


def _failing(found: JudgedBuild, needed: Sequence[SkippedCode], reason: str) -> JudgedBuild:
    lines = {(code.file, number) for code in needed for number in code.numbers}
    skipped = (
        evolve(code, reason=reason, unreadable=True)
        if (code.file, code.lines[0][0]) in lines
        else code
        for code in found.description.skipped
    )
    return evolve(found, description=evolve(found.description, skipped=tuple(skipped)))


def _joined(first: JudgedBuild, later: JudgedBuild) -> JudgedBuild:
    mutants = {mutant.id: mutant for mutant in first.mutants}
    verdicts = dict(first.judgement.results.verdicts)
    for own in later.mutants:
        verdict = later.judgement.results.verdicts[own.id]
        is_namesake = mutants.get(own.id, own).span != own.span
        mutant = evolve(own, id=id_in_other_build(own)) if is_namesake else own
        mutants.setdefault(mutant.id, mutant)
        verdicts[mutant.id] = across_builds((verdicts.get(mutant.id, verdict), verdict))
    ordered = sorted(mutants.values(), key=lambda m: (m.file, m.span.start, -m.span.end, m.mutator))
    results = evolve(first.judgement.results + later.judgement.results, verdicts=verdicts)
    # The mutants that were judged in time are no sample of those of another build.
    estimate = later.judgement.estimate and Estimate(0, len(mutants), covers_changes=False)
    return JudgedBuild(
        later.discovery,
        _both(first.description, later.description),
        evolve(first.population, mutants=tuple(ordered)),
        Judgement(results, estimate, later.judgement.is_interrupted),
    )


def _both(first: RunDescription, later: RunDescription) -> RunDescription:
    sources = dict(sorted({**first.sources, **later.sources}.items()))
    failed = {code for code in (*first.skipped, *later.skipped) if code.unreadable}
    usual = [code for code in first.skipped if not code.unreadable], later.skipped
    unselected = {*(first.unselected or ()), *(later.unselected or ())} - sources.keys()
    new = (code for code in later.unmutated if code.file not in first.logic_lines)
    return evolve(
        first,
        sources=sources,
        unselected=None if first.unselected is None else tuple(sorted(unselected)),
        packages=tuple(sorted({*first.packages, *later.packages})),
        skipped=(*failed, *skipped_by_all(usual)),
        logic_lines={**later.logic_lines, **first.logic_lines},
        unmutated=(*first.unmutated, *new),
        notes=(*first.notes, *later.notes),
        features=(*first.features, *later.features),
        uncompiled=tuple(skipped_by_all([first.uncompiled, later.uncompiled])),
        changed_logic=(*first.changed_logic, *later.changed_logic),
        killed_before=first.killed_before | later.killed_before,
    )
