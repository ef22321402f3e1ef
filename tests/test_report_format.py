"""A report reads back as it was written, and a damaged one is refused with a reason."""

import codecs
import json
import random
import re

import pytest
from attrs import evolve

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.mutant import ID_SCHEME, Confidence, Mutant, Suppression
from gamma_framework.ground.model.report import Cost, Report, Statistics
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.model.verdict import Outcome, Result, Verdict
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.results import reading as report_reader
from gamma_framework.results.encoding import encode_report
from gamma_framework.results.reading import decode_report, read_report
from gamma_merge.reports import merge

PIECES = ["a", " + ", "\n", "\r\n", "é", "🦀", "</script>", "\x1b[2J", '"', "\\", "\u2028", "\0"]


def random_report(seed):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices(PIECES, k=rng.randrange(12)))

    def some(items):
        return tuple(rng.sample(items, rng.randint(0, len(items))))

    def flip():
        return rng.random() < 0.5

    cases = [CaseId("p", "lib", f"{n}{text()}") for n in range(rng.randrange(4))]
    sources, results = {}, []
    for file in sorted(some(["src/a.rs", "src/é.rs", "src/lib.rs"])):
        before, original, after = "\ufeff" * flip() + text(), text(), text()
        sources[file] = source = (before + original + after).encode()
        span = Span(len(before.encode()), len((before + original).encode()))
        for _ in range(rng.randrange(4)):
            mutant = Mutant(
                *(f"{len(results):012x}", "p", file, "digest", span),
                *map(Lines(source).position, (span.start, span.end)),
                *("arith.swap", text(), original, text(), rng.choice(list(Confidence))),
                conditions=some(["unix", "feature = 'x'"]),
                suppression=rng.choice([None, Suppression("comment", text(), None, 3)]),
                expectation=rng.choice([None, "killed", "survived"]),
                timeout_multiplier=rng.choice([1.0, 2.5]),
                in_proc_macro=flip(),
            )
            outcome, infected = rng.choice(list(Outcome)), rng.choice([None, True, False])
            verdict = Verdict(outcome, text(), some(cases), some(cases), infected)
            results.append(Result(mutant, verdict))
    return Report(
        tuple(results),
        sources,
        {case: rng.choice(["src/lib.rs", "tests/t.rs"]) for case in cases},
        Statistics({"build": 1.5}, 2, 3, text(), flip(), "off", 4, 5, {"killed": rng.random()}, 6),
        (text(),),
        rng.choice([None, 0.0, 80.5]),
        {case: Cost(rng.random(), rng.random(), 7) for case in some(cases)},
        project=text(),
        prefix=rng.choice(["", "rust/"]),
        created=rng.randrange(2 * 10**12),
        shard=rng.choice([None, (0, 1), (2, 4)]),
        filtered=flip(),
        diffed=flip(),
        unselected=rng.choice([None, (), ("src/z.rs",)]),
        id_scheme=rng.choice([ID_SCHEME, "later-2"]),
    )


RICH = next(r for r in map(random_report, range(99)) if len(r.results) > 3 and r.costs and r.shard)


def test_a_report_reads_back_as_it_was_written():
    for report in map(random_report, range(300)):
        for one in (report, merge({"one": report}).report):
            assert decode_report(encode_report(one)) == one


def test_keys_that_a_later_release_may_add_are_ignored():
    document = json.loads(encode_report(RICH))
    file = document["files"][RICH.results[0].mutant.file]
    for owner in (document, file, file["mutants"][0]):
        owner.setdefault("gamma", {})["later"] = ["value"]
    assert decode_report(json.dumps(document).encode()) == RICH


def test_a_byte_order_mark_and_utf_16_are_accepted():
    content = encode_report(RICH)
    assert decode_report(codecs.BOM_UTF8 + content) == RICH
    assert decode_report(content.decode().encode("utf-16")) == RICH


def test_a_folder_name_that_is_not_unicode_still_gives_a_readable_report():
    assert decode_report(encode_report(evolve(RICH, project="a\udcff"))).project == "a?"


def test_a_report_that_names_no_id_scheme_has_the_present_one():
    document = json.loads(encode_report(RICH))
    del document["gamma"]["idScheme"]
    assert decode_report(json.dumps(document).encode()).id_scheme == ID_SCHEME


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "cut short"),
        (encode_report(RICH)[:-20], "cut short"),
        (b"\xff\x00\x80 junk", "not JSON"),
        (b"[" * 200_000, "not JSON"),
        (b"[]", "not a report that Gamma wrote"),
        (b'{"schemaVersion": "2", "files": {}}', "not a report that Gamma wrote"),
        (b'{"gamma": {"format": 2}}', "has format 2"),
        (b'{"gamma": {"format": true}}', "expected a whole number"),
        (b'{"gamma": {"format": 1}, "files": {}, "files": {}}', "`files` twice"),
    ],
    ids=range(9),
)
def test_what_is_no_report_is_refused(content, cause):
    with pytest.raises(UsageError, match=cause):
        decode_report(content)


def test_an_oversized_or_absent_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="cannot read"):
        read_report(tmp_path / "r.json")
    (tmp_path / "r.json").write_bytes(encode_report(RICH))
    monkeypatch.setattr(report_reader, "MAX_BYTES", 100)
    with pytest.raises(UsageError, match="larger than"):
        read_report(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file, m: file["mutants"].append(m), "two mutants have the id"),
        (lambda file, m: m.update(id="$(x)"), "not a mutant's id"),
        (lambda file, m: m.update(replacement="\ud800"), "lone surrogate"),
        (lambda file, m: m.update(status="Timeout"), "contradicts the outcome"),
        (lambda file, m: m.update(killedBy=["nobody"]), "not in `testFiles`"),
        (lambda file, m: m["location"]["end"].update(line=999), "the span puts this at line"),
        (lambda file, m: m["gamma"]["span"].update(end=999), "outside its file"),
        (lambda file, m: m["gamma"]["span"].update(end=1.0), r"span\.end: expected a whole"),
        (lambda file, m: m["gamma"].update(outcome="won"), "`won` is no outcome"),
        (
            lambda file, m: (
                file.update(source="🦀", gamma=None),
                m["gamma"].update(span={"start": 0, "end": 2}),
            ),
            "splits a character",
        ),
    ],
)
def test_a_damaged_mutant_is_named(spoil, cause):
    document = json.loads(encode_report(RICH))
    file = document["files"][RICH.results[0].mutant.file]
    spoil(file, file["mutants"][0])
    with pytest.raises(UsageError, match=f"is damaged: files.*{cause}"):
        decode_report(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda ours: ours.pop("filtered"), "gamma: `filtered` is missing"),
        (lambda ours: ours.update(notes="ab"), "gamma.notes: expected a list, found a string"),
        (lambda ours: ours.update(notes=["a", 1]), "gamma.notes[1]: expected a string"),
        (lambda ours: ours.update(minScore="1"), "gamma.minScore: expected a number"),
        (lambda ours: ours.update(minScore=101), "`minScore` is above 100"),
        (lambda ours: ours.update(statistics=[]), "gamma.statistics: expected an object"),
        (lambda ours: ours["statistics"].update(spent={"won": 1}), "`won` is no outcome"),
        (lambda ours: ours["statistics"].update(phases={"a": -1}), "phases.a: the number is out"),
        (lambda ours: ours["shard"].pop("count"), "gamma.shard.count: it is missing"),
        (lambda ours: ours["shard"].update(index=9), "there is no shard 9"),
    ],
)
def test_a_fault_outside_the_mutants_names_its_place(spoil, message):
    document = json.loads(encode_report(RICH))
    spoil(document["gamma"])
    with pytest.raises(UsageError, match=re.escape(message)):
        decode_report(json.dumps(document).encode())


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_any_wrong_value_is_refused_or_harmless():
    wrong = [None, True, -1, 10**30, float("nan"), "", "\udc00", [], [[]], {}, {"\udc00": 1}]
    for report in (RICH, merge({"one": RICH}).report):
        document = json.loads(encode_report(report))
        for node, key in list(places(document)):
            right = node[key]
            for node[key] in wrong:
                try:
                    found = decode_report(json.dumps(document).encode())
                except UsageError:
                    continue
                assert decode_report(encode_report(found)) == found
                merge({"one": found})
            node[key] = right
