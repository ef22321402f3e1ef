"""The kit rejects wrong plugin objects, mutators, provers and sinks, each for its own fault."""

import itertools
import subprocess
import sys
from types import SimpleNamespace

import pytest
from attrs import evolve, frozen

from gamma_framework import api
from gamma_framework.api import Edit, Family, Plugin, Preset, Proof, Span, mutator, replace
from gamma_framework.testing import check_mutators, check_prover, check_sink, sample_report
from gamma_framework.testing.provers import OBSERVABLE

COUNT = itertools.count()


def plugin(**members):
    return Plugin(lambda *_: SimpleNamespace(**members), api=1, summary="A test")


def sink(files, listener=None):
    live = {"listen": lambda _: listener} if listener else {}
    return plugin(render=lambda report, _: files(report), **live)


@frozen
class Options:
    file_name: str


QUIET = sink(lambda _: {})
PLUGINS = {
    "not a `gamma_framework.api.Plugin`": QUIET.create,
    "needs API 0": evolve(QUIET, api=0),
    "summary is not one line": evolve(QUIET, summary="a\nb"),
    "`preload` is a string": evolve(QUIET, preload="json"),
    "which is no module": evolve(QUIET, preload=("no_such_module",)),
    "not an attrs class": evolve(QUIET, options=dict),
    "reading the options": evolve(QUIET, options=Options),
    "`create` raised TypeError": evolve(QUIET, create=lambda options: None),
    "no `Sink`\nhelp: .* render": plugin(),
}


@pytest.mark.parametrize("fault", PLUGINS)
def test_a_wrong_plugin_object_is_rejected(fault):
    with pytest.raises(AssertionError, match=fault):
        check_sink(PLUGINS[fault])


@pytest.mark.parametrize("options", [Options("a"), {"file-name": "a"}])
def test_options_are_an_instance_or_a_table(options):
    given = set()
    wanting = evolve(QUIET, options=Options, create=lambda o: given.add(o) or QUIET.create())
    check_sink(wanting, options=options)
    assert given == {Options("a")}
    with pytest.raises(AssertionError, match="takes no options"):
        check_sink(QUIET, options=options)


def notes(report):
    return "".join(report.notes).encode()


def on(kind, act):
    return sink(lambda _: {}, lambda event: isinstance(event, kind) and act(event))


def needs_a_status():
    def listen(_):
        seen = []
        return lambda event: seen[0] if isinstance(event, api.Ended) else seen.append(event)

    return plugin(render=lambda *_: {}, listen=listen)


SINKS = {
    "an empty report raised IndexError": sink(lambda r: r.results[0] and {}),
    "no verdict yet raised": sink(lambda r: {"a": b"%d" % r.score.effective} if r.results else {}),
    "every outcome raised KeyError": sink(lambda r: [{"killed": 1}[x.verdict.outcome] for x in r.results]),
    "hostile text raised UnicodeDecodeError": sink(lambda r: notes(r).decode("ascii") or {}),
    "not a mapping": sink(lambda _: None),
    "'a/b' is not a plain file name": sink(lambda _: {"a/b": b""}),
    "'..' is not a plain file name": sink(lambda _: {"..": b""}),
    "is not bytes": sink(lambda _: {"a": ""}),
    "different files": sink(lambda _: {"a": b"%d" % next(COUNT)}),
    "parsing `a.json`": sink(lambda r: {"a.json": b'"%s"' % notes(r)}),
    "parsing `a.xml`": sink(lambda r: {"a.xml": b"<a>%s</a>" % notes(r)}),
    "as markup": sink(lambda r: {"a.html": notes(r)}),
    "`render` .* raw": sink(lambda r: print(*r.sources) or {}),
    "listening .* raw": on(api.Caution, lambda event: print(event.message, file=sys.stderr)),
    "raised ZeroDivisionError": on(api.Progress, lambda event: event.done / event.total),
    "fails at once": needs_a_status(),
    "unknown kind of event": on(api.Event, lambda event: getattr(api, type(event).__name__)),
}  # fmt: skip


@pytest.mark.parametrize("fault", SINKS)
def test_a_wrong_sink_is_rejected(fault):
    with pytest.raises(AssertionError, match=fault):
        check_sink(SINKS[fault])


def test_the_sample_report_has_every_outcome_at_its_place():
    report = sample_report()
    assert set(report.score.counts.values()) == {1}
    for mutant in (result.mutant for result in report.results):
        assert b"a - b\n" in mutant.apply(report.sources[mutant.file])


def flip(node, ctx):
    return [replace(node, "false")] if node.text == "true" else []


def made(mutate=flip, name="a.b", **changes):
    usual = {"on": "boolean_literal", "examples": {"true": ["false"]}, "description": "Flip."}
    return mutator(name, **usual | changes)(mutate)


def family(*mutators, presets=()):
    return Plugin(lambda: Family(mutators, presets), api=1, summary="A test")


def editing(edit, **changes):
    return family(made(lambda node, ctx: [edit(node, ctx)], **changes))


def preset(name="p", description="Some.", members=("a",)):
    return family(made(), presets=(Preset(name, description, members),))


FAMILIES = {
    "has no mutator": family(),
    "is no `Mutator`": family(flip),
    "not of the form": family(made(name="Flip")),
    "defined twice": family(made(), made()),
    "`a.b` has no one-line description": family(made(description=None)),
    "an alias of": family(made(aliases=["A,B"])),
    "no node kind": family(made(on=[])),
    "`boolean`, which is no kind": family(made(on="boolean")),
    "`_expression`, which is no kind": family(made(on="_expression")),
    "not valid Rust": family(made(examples={"true +": []})),
    "no example that shows an edit": family(made(examples={})),
    "gives .'false'., not": family(made(examples={"true": ["0"]})),
    "on `false` raised KeyError": editing(lambda n, _: replace(n, {"true": "false"}[n.text])),
    "no `Edit`": editing(lambda n, _: "false"),
    "outside the edit's node": editing(lambda n, _: Edit(n, Span(n.start - 1, n.end), "false")),
    "outside the function's body": editing(lambda _, ctx: replace(ctx.function["name"], "g")),
    "count bytes": editing(lambda n, _: Edit(n, Span(n.start + 1, n.start + 2), "e"), on="string_literal", examples={'"é"': []}),
    "on `false` makes an edit that changes nothing": editing(lambda n, _: replace(n, "false")),
    "does not parse": editing(lambda n, _: Edit(n, n.span, "(")),
    "different edits": editing(lambda n, _: replace(n, str(next(COUNT)))),
    "the name of a preset": preset(name="@p"),
    "`@p` has no one-line description": preset(description=""),
    "is empty": preset(members=()),
    "names `nothing`": preset(members=("a", "arith", "nothing")),
}  # fmt: skip


@pytest.mark.parametrize("fault", FAMILIES)
def test_a_wrong_mutator_is_rejected(fault):
    with pytest.raises(AssertionError, match=fault):
        check_mutators(FAMILIES[fault])


def prover(prove):
    return plugin(prove=lambda edit, _: prove(edit))


def builder(prove):
    return plugin(prove=lambda *_: None, prove_survivors=prove)


PROVERS = {
    r"proves `a \+ 0.0`": prover(lambda e: Proof("zero") if e.replacement.endswith("- 0.0") else None),
    "raised IndexError": prover(lambda e: e.replacement[0] and None),
    "gives False": prover(lambda e: False),
    r"gives Proof\(reason=''\)": prover(lambda e: Proof("")),
    "differently each time": prover(lambda e: Proof(str(next(COUNT))) if e.replacement == "0" else None),
    "`prove_survivors` raised": builder(lambda *_: 1 / 0),
    "gives no mapping": builder(lambda *_: None),
    "a test can see: replace a . b": builder(lambda mutants, _: {mutants[0].id: Proof("same")}),
    "leaves the workbench edited": builder(lambda _, b: (b.root / "src/lib.rs").write_text("") or {}),
}  # fmt: skip


@pytest.mark.parametrize("fault", PROVERS)
def test_a_wrong_prover_is_rejected(fault):
    with pytest.raises(AssertionError, match=fault):
        check_prover(PROVERS[fault])


def test_the_edits_that_no_prover_may_prove_all_compile(tmp_path):
    edited = (new.join(function.rsplit(old, 1)) for function, old, new in OBSERVABLE)
    (tmp_path / "lib.rs").write_text("".join(f"fn f{n}{code}\n" for n, code in enumerate(edited)))
    command = ["rustc", "--crate-type=lib", "--emit=metadata", "-Awarnings", "lib.rs"]
    subprocess.run(command, cwd=tmp_path, check=True)
