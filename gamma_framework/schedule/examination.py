"""The trials of one mutant, each chosen in the light of the last. It does no I/O."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

from attrs import define, evolve, field

from gamma_framework.judge.verdict import Observation
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Activation, Expected, Limits, Stop
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.oracle import Company, Inquiry, Request

_TRIES_TO_REACH = 6
_BUSY = (Stop.STEPS, Stop.CPU)


@define
class Examination:
    activation: Activation
    budgets: Budgets
    neighbours: Neighbours
    controls: dict[CaseId, Case | None]
    """For cases that the baseline did not run: what they cost, or `None` if they are red."""
    learn: Callable[[Activation, Iterable[CaseId]], None]
    """Hears of a likely killer at once, since its second try may have to wait."""
    observations: list[Observation] = field(factory=list)

    def run(self, batches: Iterable[Sequence[Case]], reaching: Sequence[Case]) -> Inquiry[None]:
        """`reaching` are the cases that were seen to reach the site, if only on some runs."""
        yield from self._meet(batches)
        for _ in range(_TRIES_TO_REACH):
            if any(seen.evidence.activated or not seen.passed for seen in self.observations):
                return
            yield from self._meet([case] for case in reaching)

    def _meet(self, batches: Iterable[Sequence[Case]]) -> Inquiry[None]:
        """Every test gets its chance to kill before any time is spent on confirming a hang."""
        waiting = deque(batches)
        suspects: dict[Case, Stop | None] = {}
        while waiting:
            batch = []
            for case in waiting.popleft():
                # A part of a suite would otherwise get the limits of the whole.
                is_part = case.measured and not (case.green or case.coarse)
                known = (yield from self._control(case)) if is_part else case
                batch += [known] if known else []
            if not batch:
                continue
            seen = yield from self._try(batch, self.budgets.quick(batch))
            if seen.kills:
                return
            if not seen.passed or seen.facts.cut_short:
                stuck, rest = _split(batch, seen)
                suspects |= dict.fromkeys(stuck, seen.evidence.stop)
                waiting.extendleft(reversed(rest))
        # Cheapest first by count and not by time, so that the order is the same on every run.
        for case in sorted(suspects, key=lambda case: (case.steps, not case.id.name, case.id)):
            if case.measured and suspects[case] in _BUSY:
                seen = yield from self._try([case], self.budgets.proving(case))
                if seen.kills or seen.runs_away:
                    return
            seen = yield from self._try([case], self.budgets.final(case), final=True)
            if seen.kills or seen.runs_away:
                return

    def _try(
        self, batch: Sequence[Case], limits: Limits, final: bool = False
    ) -> Inquiry[Observation]:
        case, names = batch[0], tuple(case.id.name for case in batch)
        expected = Expected(
            case.exit_code if len(batch) == 1 else None,
            sum(case.cpu for case in batch),
            sum(case.wall for case in batch),
            max(case.memory for case in batch),
        )
        chosen = None if names == ("",) else names
        request = Request(case.group, chosen, limits, final, self.activation, expected=expected)
        seen = yield request
        if case.coarse and not final:
            seen = evolve(seen, provisional=True)
        if seen.kills:
            self.learn(self.activation, seen.cases)
        if (company := self.neighbours.second_try(case.group, seen)) is not None:
            first, seen = seen, (yield evolve(request, company=company))
            if seen.kills:
                self.neighbours.confirm(case.id)
            elif not case.steady:
                # A test with random input kills by chance, and is no worse for company.
                self.neighbours.unconfirm(case.id)
            elif seen.passed:
                self.neighbours.distrust(first)
        unproven = (seen.kills or seen.runs_away) and not case.green
        if unproven and not (yield from self._control(case)):
            seen = evolve(seen, excused=True)
            self.neighbours.note(f"{case.id} is red with no mutant, so it kills nothing")
        self.observations.append(seen)
        return seen

    def _control(self, case: Case) -> Inquiry[Case | None]:
        if case.id not in self.controls:
            names, limits = (case.id.name,) if case.id.name else None, self.budgets.final(case)
            seen = yield Request(case.group, names, limits, final=True, company=Company.OTHERS)
            cost = seen.evidence
            measured = evolve(
                case, steps=cost.steps, cpu=cost.usage.cpu, wall=cost.wall, green=True
            )
            self.controls[case.id] = measured if seen.passed else None
        return self.controls[case.id]


def _split(batch: Sequence[Case], seen: Observation) -> tuple[list[Case], list[list[Case]]]:
    """The suspects in a batch that proved nothing, and the batches that are still to run.

    Only a case that fails alone kills, so each that was seen to fail here runs again.
    """
    facts = seen.facts
    if len(batch) == 1:
        # In a whole suite, one test that hangs or exits can hide another that fails.
        parts = [] if seen.evidence.stop is Stop.FAULT else batch[0].parts()
        stuck = [] if seen.passed or seen.excused else list(batch)
        again = [part for part in parts if part.id.name in facts.failed]
        unseen = [part for part in parts if part.id.name not in (*facts.failed, *facts.passed)]
        return stuck, _one_by_one(again, unseen)
    unsettled = [case for case in batch if case.id.name not in facts.passed] or list(batch)
    running = [case for case in unsettled if case.id.name == facts.running]
    failed = [case for case in unsettled if case.id.name in facts.failed and case not in running]
    if not running and not failed:
        return [], [[case] for case in unsettled]
    unseen = [case for case in unsettled if case not in running and case not in failed]
    stuck, again = (running, failed) if seen.evidence.stop else ([], running + failed)
    if seen.evidence.stop in _BUSY:
        # The others are likely to hang too, and each would use up the limits of the whole batch.
        return stuck, _one_by_one(again + unseen, [])
    return stuck, _one_by_one(again, unseen)


def _one_by_one(singly: list[Case], together: list[Case]) -> list[list[Case]]:
    return [[case] for case in singly] + ([together] if together else [])
