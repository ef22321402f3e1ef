"""Reports for the tests of a sink."""

import hashlib
from typing import Any

from attrs import evolve

from gamma_framework.api import (
    CaseId,
    CasePlace,
    Cost,
    Finding,
    Lines,
    Mutant,
    Outcome,
    Report,
    Result,
    Span,
    Statistics,
    Verdict,
    finding_id,
)
from gamma_framework.results.analysis import with_findings

_SOURCE = b"fn total(a: u8, b: u8) -> u8 {\n    a + b\n}\n"
_UNREACHED = (Outcome.UNCOVERED, Outcome.UNVIABLE, Outcome.IGNORED, Outcome.NOTBUILT)


def sample_result(outcome: Outcome | str = "survived", reason: str = "", **changes: Any) -> Result:
    """One mutant with its verdict: `a + b` becomes `a - b` in `total`, at `src/lib.rs:2:5`.

    Its id is `0123456789ab`, its package `shop` and its mutator `arith.add_to_sub`. `changes`
    replace fields of the `Mutant`, as in `sample_result("killed", file="src/cart.rs")`.
    """
    return Result(evolve(_mutant(_SOURCE), **changes), Verdict(Outcome(outcome), reason))


def sample_report(*results: Result, **changes: Any) -> Report:
    """A finished campaign, as a sink gets it.

    With no `results`, it has one mutant of each `Outcome`, with their source, a test, its cost
    and timings. Otherwise it holds only `results` and the source of `sample_result`. `changes`
    replace fields of the `Report`, as in `sample_report(min_score=80)`. An empty report is
    `Report((), {})`. Unless `findings` are given, each function with undetected mutants has one.
    """
    report = Report(results, {"src/lib.rs": _SOURCE}) if results else full_report()
    report = evolve(report, **changes)
    return report if "findings" in changes else with_findings(report, {})


def full_report(text: str = "") -> Report:
    """Every outcome, with `text` added to all that comes from the user's project."""
    original = f"a + b /* {text} */" if text else "a + b"
    source = _SOURCE.replace(b"a + b", original.encode())
    file, package = f"src/lib{text}.rs", f"shop{text}"
    mutant = evolve(
        _mutant(source, original),
        package=package,
        file=file,
        item_path=f"total{text}",
        replacement=original.replace("+", "-", 1),
    )
    case = CaseId(package, f"lib{text}", f"tests::adds{text}")
    results = tuple(
        Result(
            evolve(mutant, id=hashlib.sha256(outcome.encode()).hexdigest()[:12]),
            Verdict(
                outcome,
                "" if outcome is Outcome.KILLED else f"why it is {outcome}{text}",
                killed_by=(case,) if outcome is Outcome.KILLED else (),
                covered_by=() if outcome in _UNREACHED else (case,),
            ),
        )
        for outcome in Outcome
    )
    undetected = tuple(r.mutant.id for r in results if r.verdict.outcome.undetected)
    advice = f"Call `total{text}` with a `b` that is not 0."
    return Report(
        results,
        {file: source},
        {case: file},
        Statistics({"build": 20.0, "baseline": 1.0, "sweep": 40.0}, 1, 6, "pgroup", jobs=2),
        notes=(text,) if text else (),
        costs={case: Cost(0.5, 40.0, 6)},
        project=package,
        created=1_700_000_000_000,
        findings=(Finding(finding_id(file), undetected, f"cause{text}", advice, "input", case),),
        test_places={case: CasePlace(file, 1)},
    )


def _mutant(source: bytes, original: str = "a + b") -> Mutant:
    start = source.index(original.encode())
    span, lines = Span(start, start + len(original.encode())), Lines(source)
    return Mutant(
        id="0123456789ab",
        package="shop",
        file="src/lib.rs",
        digest="",
        span=span,
        start=lines.position(span.start),
        end=lines.position(span.end),
        mutator="arith.add_to_sub",
        item_path="total",
        original=original,
        replacement="a - b",
    )
