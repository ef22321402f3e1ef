"""An interrupted campaign loses no verdict, and goes on as it was."""

import random
import re
import signal
import subprocess
import sys

import pytest
from crates import eventually

from gamma_framework.store.journal import Journal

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


def journal_of(subject):
    return next(subject.home.glob("cache/gamma/*/verdicts.journal"), None)


def interrupted(subject, records=5):
    with subject.start("run", *ARGS) as process:
        eventually(
            lambda: journal_of(subject) and journal_of(subject).read_bytes().count(b"\n") >= records
        )
        process.kill()
    eventually(lambda: not subject.processes(), 10)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_during_the_sweep_says_how_to_go_on(crate):
    subject = crate(SOURCE)
    with subject.start("run", *ARGS) as process:
        eventually(lambda: journal_of(subject))
        process.send_signal(signal.SIGTERM)
        assert "interrupted\nhelp: `gamma run --resume-testing`" in process.communicate()[1]


def test_twenty_kills_at_random_moments_end_with_the_same_verdicts(crate):
    subject = crate(SOURCE)
    expected = subject.run(*ARGS).verdicts
    subject.gamma("clean")
    moments, kills, resumed = random.Random(0), 0, 0
    while kills < 20:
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
    whole = journal_of(subject).read_bytes()
    journal_of(subject).write_bytes(whole + whole[:25])
    subject.write({"src/lib.rs": "not Rust any more", "gamma.toml": 'mutators = ["literal"]'})
    run = subject.run("--resume-testing", "--", "absent")
    assert int(re.search(r"Resuming (\d+) of", run.stderr)[1]) == whole.count(b"\n")
    assert "Building" not in run.stderr
    assert "Testing" not in run.stderr
    assert "ignores --cargo-test-arg" in run.stderr
    assert {"killed", "survived", "uncovered"} == set(run.outcomes())
    assert "pub fn f1" in run.report["files"]["src/lib.rs"]["source"]
    assert "no campaign to resume" in subject.gamma("run", "--resume-testing", status=1).stderr


def test_changed_artifacts_and_damaged_or_newer_state_are_refused(crate):
    subject = crate(SOURCE)
    interrupted(subject)
    state = journal_of(subject).with_name("campaign.json")
    good = state.read_bytes()
    state.write_bytes(good[:-9])
    assert "is damaged" in subject.gamma("run", "--resume-testing", status=3).stderr
    state.write_bytes(newer := good.replace(b'"format": 4', b'"format": 7', 1))
    for args in (["--resume-testing"], ARGS):
        assert "campaign.json has format 7" in subject.gamma("run", *args, status=3).stderr
    assert state.read_bytes() == newer
    state.write_bytes(good)
    (program,) = (
        p for p in state.parent.glob("build-*/guarded/target/debug/deps/subject-*") if not p.suffix
    )
    program.write_bytes(program.read_bytes() + b"\0")
    assert "its build has changed" in subject.gamma("run", "--resume-testing", status=3).stderr


def test_damage_anywhere_in_a_journal_costs_only_the_lines_that_it_touches(tmp_path):
    path, chance = tmp_path / "journal", random.Random(0)
    journal = Journal(path, 1)
    for number in range(20):
        journal.append([number, "caf\u00e9\n"])
    whole = path.read_bytes()
    for _ in range(200):
        at = chance.randrange(len(whole))
        path.write_bytes(whole[:at])
        journal.append(["after"])
        *kept, last = journal.records()
        assert last == ["after"]
        assert len(kept) == whole[: at + 1].count(b"\n") - 1
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert 18 <= len(list(journal.records())) < 20
    journal.close()
    other = Journal(path, 2)
    assert not list(other.records())
    other.close()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_loses_no_recorded_verdict(tmp_path):
    program = """if True:
        import itertools, pathlib, resource, sys
        from gamma_framework.store.journal import Journal
        journal = Journal(pathlib.Path(sys.argv[1]), 1)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        for number in itertools.count():
            journal.append([number])
            print(number)
    """
    path = tmp_path / "journal"
    done = subprocess.run(
        [sys.executable, "-c", program, path], capture_output=True, text=True, check=False
    )
    assert "CampaignError: cannot write" in done.stderr
    journal = Journal(path, 1)
    assert [str(number) for (number,) in journal.records()] == done.stdout.split()
    journal.close()
