"""The reports that the tests open, and the keys that they press."""

from attrs import evolve

from gamma_framework.api import (
    CaseId,
    CasePlace,
    Finding,
    Lines,
    Mutant,
    Outcome,
    Report,
    Result,
    Span,
    Statistics,
    Verdict,
)

ESCAPE, ENTER, TAB, PAGE_DOWN = "\ue00c", "\ue007", "\ue004", "\ue00f"
HOSTILE = """</script><!--<script>document.title='ran'</script><img src=x onerror="document.title='ran'">{{ 7 }}&amp;\u202e\x1b"""
AS_SHOWN = HOSTILE[:-2] + r"\u{202e}\u{1b}"

LIB = """\ufeff/* a /* nested */ fn */\r
pub fn fits(len: usize) -> bool {\r
    let _ = ("é😀", r#"if "x""#, '"'); len < 10\r
}\r
""".encode()
SUM = b"fn sum(a: u8, b: u8) -> u8 {\n    a + b\n}\n"
SOURCES = {"src/lib.rs": LIB, "src/math/sum.rs": SUM}
SMALL, ADDS, IDLE = (CaseId("demo", "lib", name) for name in ("small", "adds", "idle"))


def result(name, file, original, replacement, mutator, verdict, sources=SOURCES):
    start = sources[file].index(original.encode())
    span, lines = Span(start, start + len(original.encode())), Lines(sources[file])
    where = lines.position(span.start), lines.position(span.end)
    mutant = Mutant(name, "demo", file, "", span, *where, mutator, "item", original, replacement)
    return Result(mutant, verdict)


SURVIVED = Verdict(Outcome.SURVIVED, "no test has `len == 10` here", (), (SMALL,), infected=False)
KILLED = Verdict(Outcome.KILLED, "", (ADDS,), (ADDS, SMALL))
UNCOVERED = Verdict(Outcome.UNCOVERED, "no test reaches this code")
REPORT = Report(
    (
        result("a1", "src/lib.rs", "len < 10", "len <= 10", "relational.lt_to_le", SURVIVED),
        result("a2", "src/lib.rs", "10", "11", "literal.int_increment", UNCOVERED),
        result("b1", "src/math/sum.rs", "{\n    a + b\n}", "{ 0 }", "fn_value.zero", SURVIVED),
        result("b2", "src/math/sum.rs", "a + b", "a - b", "arith.add_to_sub", KILLED),
    ),
    SOURCES,
    dict.fromkeys((SMALL, ADDS, IDLE), "src/lib.rs"),
    Statistics({"build": 1.5}),
    notes=("one note",),
    project="demo",
)

BOUNDARY = Finding(
    "f-000000aa", ("a1", "a2"), "boundary-never-met", "Try `len == 10`.", "input", SMALL
)
MINOR = Finding("f-000000bb", ("b1",), "acme_rule", "Seldom matters.", minor=True)
WITH_FINDINGS = evolve(
    REPORT, findings=(BOUNDARY, MINOR), test_places={SMALL: CasePlace("tests/fits.rs", 7)}
)


def large(files, separator="\n", total=50_000):
    statement = f"let x = a + b;{separator}"
    source = statement.encode() * (total // files)
    lines, sources = Lines(source), {f"src/m{n // 50}/f{n}.rs": source for n in range(files)}
    results = []
    for file in sources:
        for start in range(8, len(source), len(statement)):
            place = Span(start, start + 5), lines.position(start), lines.position(start + 5)
            name = f"{len(results):012x}"
            mutant = Mutant(name, "demo", file, "", *place, "arith.add", "f", "a + b", "a - b")
            results.append(Result(mutant, SURVIVED if len(results) % 2 else KILLED))
    return evolve(REPORT, results=tuple(results), sources=sources)


def many_findings(total):
    """Each has two mutants, and the later half are minor."""
    report = large(10, total=4 * total)
    ids = [r.mutant.id for r in report.results if r.verdict.outcome.undetected]
    findings = (
        evolve(BOUNDARY, id=f"f-{n:08x}", mutants=(*ids[2 * n : 2 * n + 2],), minor=2 * n >= total)
        for n in range(total)
    )
    return evolve(report, findings=tuple(findings))


def with_verdicts(**verdicts):
    """REPORT, with other verdicts for the mutants of these ids."""
    results = (evolve(r, verdict=verdicts.get(r.mutant.id, r.verdict)) for r in REPORT.results)
    return evolve(REPORT, results=tuple(results))
