"""An interrupted campaign loses no verdict, and goes on as it was."""

import contextlib
import random
import re
import shutil
import signal
import subprocess
import sys

import pytest
from crates import eventually
from ledgers import ledger_path, stored_outcomes

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.suite import CaseId, Facts
from gamma_framework.ground.model.trial import Evidence, Need
from gamma_framework.ground.model.verdict import Effects, Outcome, Verdict
from gamma_framework.judging.conditions import Company, Conditions, Fidelity
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.ledger_file import LedgerFile

SOURCE = "".join(
    f"""
    pub fn f{n}(a: i32) -> i32 {{ if a > 9 {{ a - {n} }} else {{ a + {n} }} }}
    #[test] fn t{n}() {{
        std::thread::sleep(std::time::Duration::from_millis(20));
        std::fs::write("scribble", "").unwrap();
        assert!(f{n}(5) > {4 + n % 2 * n});
    }}
    """.replace("std::fs", "std::fs" if n == 1 else "// std::fs")
    for n in range(1, 7)
)
ARGS = ("--mutators", "arith,relational,cond", "--no-doctests")


def interrupted(subject, records=5):
    with subject.start("run", *ARGS) as process:
        eventually(lambda: len(stored_outcomes(subject)) >= records)
        process.kill()
    eventually(lambda: not subject.processes(), 10)


def test_ten_kills_at_random_moments_end_with_the_same_verdicts(crate):
    subject = crate(SOURCE)
    expected = subject.run(*ARGS).verdicts
    subject.gamma("clean")
    moments, kills, resumed = random.Random(0), 0, 0
    while kills < 10:
        resumes = any(subject.home.glob("cache/gamma/*/campaign.json"))
        with subject.start("run", *(["--resume-testing"] if resumes else ARGS)) as process:
            try:
                assert process.wait(moments.uniform(0.2, 1.0 if resumes else 3.0)) == 0
                assert subject.last_run().verdicts == expected
            except subprocess.TimeoutExpired:
                process.kill()
                kills, resumed = kills + 1, resumed + resumes
        eventually(lambda: not subject.processes(), 10)
    if not any(subject.home.glob("cache/gamma/*/campaign.json")):
        interrupted(subject)
    assert subject.run("--resume-testing").verdicts == expected


def test_a_resumed_campaign_builds_nothing_and_keeps_its_settings_and_source(crate):
    subject = crate(SOURCE)
    interrupted(subject)
    judged = len(stored_outcomes(subject))
    subject.write({"src/lib.rs": "not Rust any more", "gamma.toml": 'mutators = ["literal"]'})
    run = subject.run("--resume-testing", "--", "absent")
    assert int(re.search(r"Resuming (\d+) of", run.stderr)[1]) == judged
    assert "Building" not in run.stderr
    assert "Testing" not in run.stderr
    assert "ignores --cargo-test-arg" in run.stderr
    assert {"killed", "survived", "uncovered"} == set(run.outcomes())
    assert "pub fn f1" in run.report["files"]["src/lib.rs"]["source"]
    assert "no campaign to resume" in subject.gamma("run", "--resume-testing", status=1).stderr


def test_changed_artifacts_and_damaged_or_newer_state_are_refused(crate):
    subject = crate(SOURCE)
    interrupted(subject)
    state = ledger_path(subject).with_name("campaign.json")
    good = state.read_bytes()
    state.write_bytes(good[:-9])
    assert "is damaged" in subject.gamma("run", "--resume-testing", status=3).stderr
    state.write_bytes(newer := good.replace(b'"format": 5', b'"format": 7', 1))
    for args in (["--resume-testing"], ARGS):
        assert "campaign.json has format 7" in subject.gamma("run", *args, status=3).stderr
    assert state.read_bytes() == newer
    state.write_bytes(good)
    ledger = ledger_path(subject)
    kept = {path: path.read_bytes() for path in state.parent.glob("ledger.sqlite*")}
    for path in kept:
        path.write_bytes(b"")
    assert f"{ledger} is damaged" in subject.gamma("run", "--resume-testing", status=3).stderr
    for path, content in kept.items():
        path.write_bytes(content)
    (program,) = (
        p for p in state.parent.glob("build-*/guarded/target/debug/deps/subject-*") if not p.suffix
    )
    program.write_bytes(program.read_bytes() + b"\0")
    assert "its build has changed" in subject.gamma("run", "--resume-testing", status=3).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_says_how_to_go_on_and_no_passed_test_then_runs_again(crate, tmp_path):
    """Only the mutant makes a test log, and the second test to meet it waits to be interrupted."""
    (notes := tmp_path / "notes").mkdir()
    source = """
        pub fn f(a: i32) -> i32 { a + 1 }
        pub fn meet(name: &str) {
            use std::io::Write;
            if f(5) == 6 { return; }
            let path = "NOTES/log";
            let mut log = std::fs::File::options().append(true).open(path).unwrap();
            log.write_all(format!("{name}\\n").as_bytes()).unwrap();
            let is_second = !std::fs::read_to_string(path).unwrap().starts_with(name);
            while is_second && !std::path::Path::new("NOTES/go").exists() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
    """.replace("NOTES", notes.as_posix())
    files = {f"tests/{n}.rs": f'#[test] fn t() {{ subject::meet("{n}"); }}' for n in "ab"}
    subject = crate({**files, "src/lib.rs": source})
    (log := notes / "log").touch()
    options = ("--mutators", "arith.add_to_sub", "--no-doctests", "--allow-write", str(notes))
    with subject.start("run", *options) as process:
        try:
            eventually(lambda: len(set(log.read_text().split())) == 2)
        finally:
            process.send_signal(signal.SIGTERM)
        assert "interrupted\nhelp: `gamma run --resume-testing`" in process.communicate()[1]
    eventually(lambda: not subject.processes(), 10)
    passed, waiting, *_ = dict.fromkeys(before := log.read_text().split())
    (notes / "go").touch()
    assert subject.run("--resume-testing").outcomes() == ["survived"]
    after = log.read_text().split()[len(before) :]
    assert (waiting in after, passed in after) == (True, False)


TESTS = [CaseId("subject", "lib", f"caf\u00e9{n}") for n in range(3)]


def created(path):
    (file := LedgerFile(Ledger(print))).open(path, True)
    return contextlib.closing(file)


def loaded(path):
    with contextlib.closing(LedgerFile(Ledger(print))) as file:
        file.open(path, False)
    return file.ledger


def kill(number):
    return Verdict(Outcome.KILLED, f"reason {number}", (TESTS[number % 3],), tuple(TESTS))


def trial(mutant, test, passes, build=Fidelity.GUARDED):
    evidence = Evidence(0 if passes else 101, None, activated=True)
    return Entry(mutant, (test,), Conditions(build), evidence, Facts(ok=passes))


def test_a_ledger_keeps_its_verdicts_and_marks_over_several_runs(tmp_path):
    survived = Verdict(Outcome.SURVIVED, "\udcff", (), (TESTS[0],), True, Effects(True), 7)
    with created(path := tmp_path / "ledger") as file:
        file.ledger.decide("a", survived)
        file.ledger.tests.move(TESTS[1], Company.ALONE, "writes")
        file.ledger.tests.needs(Fidelity.GUARDED).grant(TESTS[2], Need.NETWORK)
    with contextlib.closing(LedgerFile(Ledger(print))) as second:
        second.open(path, False)
        second.ledger.decide("b", kill(2))
    ledger = loaded(path)
    assert ledger.verdicts == {"a": survived, "b": kill(2)}
    assert (ledger.verdicts["a"].effects, ledger.verdicts["a"].reused_from) == (Effects(True), 7)
    assert (ledger.tests.companies, ledger.notes) == (
        file.ledger.tests.companies,
        file.ledger.notes,
    )
    assert ledger.tests.flaky == file.ledger.tests.flaky
    assert ledger.tests.needs(Fidelity.GUARDED).connects(TESTS[2])


def test_only_the_passes_of_a_guard_are_recalled(tmp_path):
    with created(path := tmp_path / "ledger") as file:
        file.ledger.add(trial("a", TESTS[0], passes=True))
        file.ledger.add(trial("a", TESTS[1], passes=False))
        file.ledger.add(trial("a", TESTS[2], passes=True, build=Fidelity.PLAIN))
    assert [(e.tests, e.is_full_pass) for e in loaded(path).entries("a")] == [((TESTS[0],), True)]


def test_a_withdrawn_kill_is_not_resumed_as_killed(tmp_path):
    with created(path := tmp_path / "ledger") as file:
        for number in range(2):
            file.ledger.decide(str(number), kill(number))
        file.flush()
        for passes in (True, False):
            file.ledger.add(trial("", TESTS[0], passes))
    ledger = loaded(path)
    assert (ledger.verdicts, ledger.tests.flaky) == ({"1": kill(1)}, {TESTS[0]})


@pytest.mark.parametrize("name", ["ledger", "ledger-wal"])
def test_damage_gives_an_error_or_the_ledger_as_it_was_after_some_batch(tmp_path, name):
    """A file that was closed has every batch. After a crash, the latest are in SQLite's log."""
    (good := tmp_path / "good").mkdir()
    with created(good / "ledger") as file:
        for number in range(20):
            file.ledger.decide(str(number), kill(number))
            file.flush()
        files = {own: (good / own).read_bytes() for own in ("ledger", "ledger-wal")}
    if name == "ledger":
        files = {name: (good / name).read_bytes()}
    whole, chance, path = files[name], random.Random(0), tmp_path / "bad" / "ledger"
    used = [at for at, byte in enumerate(whole) if byte]
    for at in [0, *chance.sample(used, 60), len(whole) - 1]:
        flipped = whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        for damaged in (whole[:at], flipped):
            path.parent.mkdir()
            for own, content in {**files, name: damaged}.items():
                path.with_name(own).write_bytes(content)
            with contextlib.suppress(CampaignError):
                verdicts = loaded(path).verdicts
                assert verdicts == {str(n): kill(n) for n in range(len(verdicts))}
                assert len(verdicts) == 20 or name == "ledger-wal"
            shutil.rmtree(path.parent)
    if name == "ledger-wal":
        path.parent.mkdir()
        for own, content in {**files, name: whole[:-1]}.items():
            path.with_name(own).write_bytes(content)
        assert len(loaded(path).verdicts) == 19


WRITER = """
import itertools, pathlib, sys
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.ledger_file import LedgerFile
(file := LedgerFile(Ledger(print))).open(pathlib.Path(sys.argv[1]), True)
if sys.argv[2:]:
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
for number in itertools.count():
    file.ledger.decide(str(number), Verdict(Outcome.UNCOVERED))
    file.flush()
    print(number, flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_loses_no_recorded_verdict(tmp_path):
    command = [sys.executable, "-c", WRITER, path := tmp_path / "ledger", "full"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert "CampaignError: cannot write" in done.stderr
    assert list(loaded(path).verdicts) == done.stdout.split() != []


def test_a_kill_in_the_middle_of_writing_loses_no_recorded_verdict(tmp_path):
    command = [sys.executable, "-c", WRITER, path := tmp_path / "ledger"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        written = [process.stdout.readline().strip() for _ in range(500)]
        process.kill()
        written += process.stdout.read().split()
    assert list(loaded(path).verdicts)[: len(written)] == written
