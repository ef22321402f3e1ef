"""The conformance check of `gamma.provers`."""

from collections.abc import Iterator, Mapping

from gamma_framework.api import BuildProver, Edit, Lines, Mutant, Plugin, Proof, Prover, Span
from gamma_framework.ground.model.text import brief
from gamma_framework.testing.corpus import CORPUS, in_scope
from gamma_framework.testing.rules import factory, is_one_line, require, unfailing
from gamma_framework.testing.snippets import Snippet

# Each edit compiles and ends, and a test can tell it from the original. Many only look harmless.
OBSERVABLE = (
    ("(a: u8, b: u8) -> u8 { a + b }", "a + b", "a - b"),
    ("(a: u8, b: u8) -> bool { a < b }", "a < b", "a <= b"),
    ("(a: u8) -> bool { a > 0 }", "a > 0", "a >= 0"),
    ("(a: bool) -> bool { !a }", "!a", "a"),
    ("(a: i8) -> i8 { a }", "a", "-a"),
    ("(a: u8) -> u8 { a * 1 }", "a * 1", "a + 1"),
    ("(a: u8) -> u8 { a / 1 }", "a / 1", "a % 1"),
    ("(a: f64) -> f64 { a + 0.0 }", "a + 0.0", "a - 0.0"),
    ("(a: f64) -> bool { a == a }", "a == a", "true"),
    ("() -> f64 { 0.0 }", "0.0", "-0.0"),
    ("() -> u8 { 0x10 }", "0x10", "10"),
    ('() -> &\'static str { "a b" }', '"a b"', '"a  b"'),
    ("() -> Option<u8> { Some(0) }", "Some(0)", "Default::default()"),
    ("(a: u8, b: u8) -> u8 { (a + b) * 2 }", "(a + b) * 2", "a + b * 2"),
    ("(v: &mut Vec<u8>) { v.clear(); }", "v.clear();", ""),
    ("(v: &mut Vec<u8>) -> bool { v.pop().is_some() && false }", "v.pop().is_some()", "false"),
    ("(n: u8) -> u8 { let mut i = 0; while i < n { i += 1; } i }", "i += 1", "i += 2"),
    ("(n: u8) -> u8 { let mut i = 0; while i < n { i += 1; } i }", "i < n", "false"),
    ("(n: u8) -> u8 { let mut i = 0; loop { if i > n { break i; } i += 1; } }", "i > n", "true"),
)
_REPLACEMENTS = ("", "0", "Default::default()", "!({})", "-({})", "({}) + 1", "{{ {}; }}")
_UNSOUND = "return `None` unless it is certain, since each wrong proof hides a gap in the tests"


def check_prover(plugin: Plugin[Prover], *, options: object = None) -> None:
    """Checks a `gamma.provers` plugin, and raises `AssertionError` at the first broken rule.

    The prover must prove none of a list of edits that compile and that a test can see, such as
    `x + 0.0` to `x - 0.0`. On many edits to a varied body of Rust, it raises nothing, gives
    `None` or a `Proof` with a one-line reason, and says the same in whatever order it is asked.

    A `BuildProver` also gets the first list as the survivors of a real project, which needs Cargo.
    It must prove none, and leave the sources as they were.

    This finds only a prover that is plainly unsound. Test your own proofs with `prove`.

    `options` is an instance of the plugin's options class, or its `[plugins.NAME]` table.
    """
    create = factory(plugin, Prover, options)
    prover = create()
    for function, original, replacement in OBSERVABLE:
        snippet = Snippet(f"fn f{function}")
        node = snippet.find(original)
        require(
            _ask(prover, snippet, Edit(node, node.span, replacement)) is None,
            f"it proves `{original}` to `{replacement}` in `fn f{function}`, which a test can see",
            _UNSOUND,
        )
    answers = [(snippet, edit, _ask(prover, snippet, edit)) for snippet, edit in _varied_edits()]
    other = create()
    for snippet, edit, answer in reversed(answers):
        require(
            _ask(other, snippet, edit) == answer,
            f"it answers differently each time for {_described(edit)}",
            "keep no state and use no randomness",
        )
    if isinstance(prover, BuildProver):
        _check_survivors(prover)


def _varied_edits() -> Iterator[tuple[Snippet, Edit]]:
    for snippet in map(Snippet, CORPUS):
        for node in in_scope(snippet):
            if node.type == "block":
                yield snippet, Edit(node, Span(node.start + 1, node.start + 1), " return;")
            elif node.type.endswith(("_expression", "_expr", "_literal", "_statement")):
                for form in _REPLACEMENTS:
                    yield snippet, Edit(node, node.span, form.format(node.text))


def _described(edit: Edit) -> str:
    return f"`{brief(edit.node.text)}` to `{brief(edit.replacement)}`"


def _ask(prover: Prover, snippet: Snippet, edit: Edit) -> Proof | None:
    with unfailing(f"`prove` of {_described(edit)}", "return `None` for what it cannot read"):
        answer = prover.prove(edit, snippet.context(edit.node))
    require(
        answer is None or (isinstance(answer, Proof) and is_one_line(answer.reason)),
        f"`prove` gives {answer!r} for {_described(edit)}",
        "return `None`, or a `Proof` that says why in one line",
    )
    return answer


def _check_survivors(prover: BuildProver) -> None:
    from gamma_framework.testing.project import sample_project

    source = "".join(f"pub fn f{n}{function}\n" for n, (function, _, _) in enumerate(OBSERVABLE))
    mutants = list(_mutants(source.encode()))
    with sample_project({"src/lib.rs": source}) as bench:
        with unfailing("`prove_survivors`"):
            proofs = prover.prove_survivors(mutants, bench)
        require(
            (bench.root / "src/lib.rs").read_bytes() == source.encode(),
            "`prove_survivors` leaves the workbench edited",
            "put each file back, in a `finally`",
        )
    require(isinstance(proofs, Mapping), "`prove_survivors` gives no mapping", "key proofs by id")
    proved = "; ".join(mutant.change for mutant in mutants if mutant.id in proofs)
    require(not proofs, f"`prove_survivors` proves what a test can see: {proved}", _UNSOUND)


def _mutants(source: bytes) -> Iterator[Mutant]:
    from gamma_framework.ground.model.digest import digest

    lines, end = Lines(source), 0
    for number, (_, original, replacement) in enumerate(OBSERVABLE):
        end = source.index(b"\n", end + 1)
        start = source.rindex(original.encode(), 0, end)
        span = Span(start, start + len(original))
        yield Mutant(
            id=f"{number:012x}",
            package="kit",
            file="src/lib.rs",
            digest=digest(source),
            span=span,
            start=lines.position(span.start),
            end=lines.position(span.end),
            mutator="kit.observable",
            item_path=f"f{number}",
            original=original,
            replacement=replacement,
        )
