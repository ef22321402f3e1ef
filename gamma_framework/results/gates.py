"""Whether a report passes. Every gate counts an unjudged mutant as undetected."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from attrs import evolve, frozen

from gamma_framework.ground.model.errors import CampaignError, Exit, GammaError
from gamma_framework.ground.model.mutant import MutantKind
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.score import Score, percent
from gamma_framework.ground.model.text import counted, printable
from gamma_framework.ground.model.verdict import CFG_IS_FALSE, Outcome, Result, Verdict
from gamma_framework.ground.model.without_tests import OUT_OF_TIME
from gamma_framework.ground.settings.options import Control

_NAMED = 20
_MORE_TIME = "raise `--time-budget`; with `--incremental verdicts`, the next run goes on from here"
_UNJUDGED_HELP = "a gate counts an unjudged mutant as undetected; see `gamma explain ID`"


class GateError(GammaError):
    status = Exit.GATE


@frozen
class Gates:
    min_score: float | None = None
    min_tested: float | None = None
    max_survivors: int | None = None
    max_flaky: int | None = None
    fail_on_survivors: bool = False
    baseline: Report | None = None
    max_new_survivors: int | None = None
    max_drop: float | None = None
    """In points of the effective score."""
    fail_on_untested_changes: bool = False
    whole: bool = False
    """Whether a report of one shard fails. A campaign is gated on the slice that it was given."""


@frozen
class _Failure:
    message: str
    lines: Sequence[str] = ()
    help: str = ""


def enforce(report: Report, gates: Gates | Control) -> None:
    """Raises one error that names all that failed."""
    if isinstance(gates, Control):
        gates = Gates(
            gates.min_score,
            max_flaky=gates.max_flaky,
            fail_on_survivors=gates.fail_on_survivors,
            # A configuration that sets these also serves runs with no diff.
            max_new_survivors=gates.max_new_survivors if report.diffed else None,
            fail_on_untested_changes=gates.fail_on_untested_changes and report.diffed,
        )
    outside_build = report.diffed and all(r.verdict.reason == CFG_IS_FALSE for r in report.results)
    unreadable = [f"{code.place}: {code.reason}" for code in report.skipped if code.unreadable]
    if unreadable and evolve(gates, whole=False) != Gates():
        raise GateError(
            "no gate can pass, because Gamma could not read or judge some of the changed code",
            detail="\n".join(map(printable, unreadable)),
            help="`--exclude-file` leaves a file out, and `--feature-set` chooses the builds",
        )
    failures = broken = list(_expectations(report))
    if not outside_build or (report.ledger and report.ledger.missing_inputs):
        doubts = [*_doubts(report, gates.whole), *_baseline_doubts(report, gates.baseline)]
        # A figure from part of the population is not worth comparing with a limit.
        failures = [*broken, *(doubts or [*_limits(report, gates), *_regressions(report, gates)])]
    if gates.fail_on_untested_changes and (untested := report.untested_changes):
        message = (
            f"{counted(len(untested), 'untested change')}, and `--fail-on-untested-changes` is set"
        )
        failures = [*failures, _Failure(message, [change.place for change in untested[:_NAMED]])]
    if not failures:
        return
    kind = GateError if broken or gates != Gates() else CampaignError
    advice = next((failure.help for failure in failures if failure.help), "")
    if len(failures) == 1:
        message, lines = failures[0].message, failures[0].lines
    else:
        message = f"{len(failures)} checks failed"
        lines = [line for f in failures for line in (f.message, *(f"  {x}" for x in f.lines))]
    raise kind(message, detail="\n".join(map(printable, lines)), help=advice)


def survivors(report: Report) -> list[Result]:
    return [result for result in report.results if result.verdict.outcome.undetected]


def _may_survive(result: Result) -> bool:
    return result.verdict.outcome.undetected or result.verdict.unjudged


def _expectations(report: Report) -> Iterator[_Failure]:
    broken = []
    for result in report.results:
        expected, outcome = result.mutant.expectation, result.verdict.outcome
        failed = _may_survive(result) if expected == "killed" else outcome is Outcome.KILLED
        if expected and failed:
            broken.append(f"{result.mutant.listing}: expected {expected}, was {outcome}")
    if broken:
        yield _Failure(f"{counted(len(broken), 'expectation')} failed", broken)


def _doubts(report: Report, whole: bool) -> Iterator[_Failure]:
    score = report.score
    if whole and report.shard and report.shard[1] > 1:
        yield _Failure(
            f"the report holds only shard {report.shard[0]} of {report.shard[1]}",
            help="join all the shards with `gamma merge`",
        )
    for gap in report.ledger.missing_inputs if report.ledger else ():
        yield _Failure(gap, help="merge every shard of one rotation, from one version of Gamma")
    pending = [r.verdict for r in report.results if r.verdict.outcome is Outcome.PENDING]
    if report.estimate and all(verdict == OUT_OF_TIME for verdict in pending):
        if not (score.judged and report.estimate.covers_changes):
            what = "all the changed code" if score.judged else "any mutant"
            yield _Failure(f"the time budget ran out before {what} was judged", help=_MORE_TIME)
    elif pending:
        yield _Failure(
            f"{counted(len(pending), 'mutant')} got no verdict, so the score is incomplete"
        )
    elif score.effective is None:
        yield _Failure(
            "no mutant was judged, so there is no score",
            help="`gamma list` shows what is selected",
        )


def _baseline_doubts(report: Report, baseline: Report | None) -> Iterator[_Failure]:
    if baseline is None:
        return
    if baseline.id_scheme != report.id_scheme:
        yield _Failure(
            f"the baseline has the id scheme `{baseline.id_scheme}`, not `{report.id_scheme}`",
            help="make the baseline again with this version of Gamma",
        )
    for doubt in _doubts(evolve(baseline, estimate=None), whole=True):
        yield _Failure(f"in the baseline, {doubt.message}", help=doubt.help)


def _limits(report: Report, gates: Gates) -> Iterator[_Failure]:
    score = report.score
    missed = list(filter(_may_survive, report.results))
    unjudged = [result for result in missed if result.verdict.unjudged]
    killed = score.killed + (report.estimate.fewest_killed if report.estimate else 0)
    for name, total, flag, least in (
        ("effective", score.judged + score.unjudged, "--min-score", gates.min_score),
        ("tested", score.reached + score.unjudged, "--min-tested", gates.min_tested),
    ):
        value = Fraction(100 * killed, total) if total else None
        if least is not None and value is None:
            yield _Failure(f"no test reaches any mutant, so there is no score for `{flag}`")
        elif least is not None and value is not None and value < Fraction(str(least)):
            message = f"the {name} score, {percent(value)}, is below `{flag} {least:g}`"
            if report.estimate:
                yield _Failure(f"the lower end of {message}", help=_MORE_TIME)
            else:
                yield _score_failure(message, unjudged)
    if gates.fail_on_survivors and missed:
        # The campaign has just listed the survivors.
        message = f"{_tally(missed, 'survivor')}, and `--fail-on-survivors` is set"
        yield _Failure(message, _listed(unjudged), _help(unjudged))
    yield from _budget(missed, "survivor", "--max-survivors", gates.max_survivors)
    flaky = [result for result in unjudged if result.verdict.outcome is Outcome.FLAKY]
    if gates.max_flaky is not None and len(flaky) > gates.max_flaky:
        message = f"{counted(len(flaky), 'flaky mutant')}, above `--max-flaky {gates.max_flaky}`"
        yield _Failure(message, _listed(flaky))


def _regressions(report: Report, gates: Gates) -> Iterator[_Failure]:
    if (baseline := gates.baseline) is None:
        new = [r for r in report.results if _may_survive(r) and not r.verdict.inherited]
        yield from _budget(new, "new survivor", "--max-new-survivors", gates.max_new_survivors)
        return
    left_out = _unjudged_ids(baseline) & _unjudged_ids(report) | _beyond(baseline, report)
    earlier = [result.verdict for result in baseline.results if result.mutant.id not in left_out]
    compared = [result for result in report.results if result.mutant.id not in left_out]
    known = {result.mutant.id for result in survivors(baseline)}
    new = [result for result in compared if _may_survive(result) and result.mutant.id not in known]
    yield from _budget(new, "new survivor", "--max-new-survivors", gates.max_new_survivors)
    # The baseline gets its highest possible score, so that its uncertainty cannot hide a drop.
    before = Score.of_verdicts(Verdict(Outcome.KILLED) if v.unjudged else v for v in earlier)
    after = Score.of_verdicts(result.verdict for result in compared)
    drop = (before.effective or 0) - (after.least_effective or 0)
    if gates.max_drop is not None and drop > Fraction(str(gates.max_drop)):
        message = (
            f"the effective score fell from {percent(before.effective)} to "
            f"{percent(after.least_effective)}, by more than `--max-drop {gates.max_drop:g}`"
        )
        if assumed := sum(verdict.unjudged for verdict in earlier):
            message += f", with {counted(assumed, 'unjudged mutant')} of the baseline as killed"
        yield _score_failure(message, [result for result in compared if result.verdict.unjudged])


def _beyond(baseline: Report, report: Report) -> set[str]:
    """The ids of the mutants that the run which made `baseline` did not set out to judge."""
    others = {r.mutant.id for r in report.results if r.mutant.kind not in baseline.kinds}
    others -= {r.mutant.id for r in baseline.results if not r.verdict.unjudged}
    if MutantKind.RESPELLED not in baseline.kinds:
        others |= {r.mutant.id for r in baseline.results if r.verdict.outcome is Outcome.UNVIABLE}
    return others


def _unjudged_ids(report: Report) -> set[str]:
    return {result.mutant.id for result in report.results if result.verdict.unjudged}


def _score_failure(message: str, unjudged: Sequence[Result]) -> _Failure:
    if unjudged:
        message += f", with {counted(len(unjudged), 'unjudged mutant')} as undetected"
    return _Failure(message, _listed(unjudged), _help(unjudged))


def _budget(found: Sequence[Result], noun: str, flag: str, most: int | None) -> Iterator[_Failure]:
    if most is not None and len(found) > most:
        message = f"{_tally(found, noun)}, above `{flag} {most}`"
        yield _Failure(message, _listed(found), _help(found))


def _tally(found: Sequence[Result], noun: str) -> str:
    """Such as `2 survivors and 1 unjudged mutant`."""
    unjudged = sum(result.verdict.unjudged for result in found)
    parts = ((len(found) - unjudged, noun), (unjudged, "unjudged mutant"))
    return " and ".join(counted(count, name) for count, name in parts if count)


def _help(found: Sequence[Result]) -> str:
    return _UNJUDGED_HELP if any(result.verdict.unjudged for result in found) else ""


def _listed(found: Sequence[Result]) -> list[str]:
    lines = [f"{r.mutant.id} {r.verdict.outcome} {r.mutant.listing}" for r in found[:_NAMED]]
    return lines + [f"and {len(found) - _NAMED:,} more"] * (len(found) > _NAMED)
