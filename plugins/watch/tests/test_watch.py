"""`gamma watch`, with real saves."""

import os
import queue
import signal
import sys
import threading

import psutil
import pytest
from crates import SECONDS, eventually

LIBRARY = """\
pub fn double(n: u32) -> u32 { n + n }
pub fn next(n: u32) -> u32 { n + 1 }

#[test]
fn runs() { double(3); next(1); }
"""
# Only the campaign after the quick answer runs a test that was not edited, so this holds it up.
HELD = """\
#[test]
fn held() { while std::env::var("HOLD").is_ok_and(|file| std::fs::metadata(file).is_ok()) {} }
"""
CHECK = "#[test]\nfn doubles() { assert_eq!(double(3), 6); }\n"


class Watch:
    def __init__(self, subject):
        self.subject, self.process = subject, subject.start("watch")
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line.split())
        self._lines.put(None)

    def until(self, verb):
        """The words of each line, as far as the next that starts with `verb`."""
        found = []
        while not found or found[-1][0] != verb:
            found.append(self._lines.get(timeout=100))
            assert found[-1], self.process.stderr.read()
        return found

    def save(self, text, verb="Watching"):
        self.subject.write({"src/lib.rs": text})
        return [(words[0], words[2].split(":")[1]) for words in self.until(verb)[:-1]]


@pytest.fixture
def watch(crate, request):
    source, settings = (
        getattr(request, "param", LIBRARY),
        'mutators = ["arith.add_to_mul"]\njobs = 1',
    )
    subject = crate({"src/lib.rs": source, "gamma.toml": settings})
    subject.env["HOLD"] = str(subject.home / "hold")
    # A program that starts Gamma may ignore the signal with which Gamma stops its workers.
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    started = Watch(subject)
    signal.signal(signal.SIGTERM, before)
    with started.process:
        yield started
        started.process.send_signal(signal.SIGINT)
        try:
            started.process.wait(60)
        finally:
            started.process.kill()


def test_each_save_prints_only_what_it_changed(watch):
    assert [words[0] for words in watch.until("Watching")] == ["Opened", "Opened", "Watching"]
    assert watch.save(LIBRARY + CHECK) == [("Closed", "1")]

    watch.subject.write({"src/lib.rs": LIBRARY + CHECK + "fn broken() -> u8 { true }\n"})
    watch.until("Stopped")
    added = "pub fn later(n: u32) -> u32 { n + 5 }\n"
    watch.subject.write({"src/lib.rs": LIBRARY + added})
    lines = watch.until("Watching")
    assert any("mismatched" in words for words in lines)
    opened = sorted(words[2].split(":")[1] for words in lines if words[0] == "Opened")
    assert (opened, lines[-1]) == (["1", "6"], ["Watching", "0.0%", "effective,", "3", "findings"])

    verdicts = watch.subject.last_run().verdicts
    assert watch.subject.run().verdicts == verdicts


def test_it_outlasts_a_second_watch_an_emptied_cache_and_an_odd_file_name(watch):
    watch.until("Watching")
    with (second := Watch(watch.subject)).process:
        second.until("Watching")
        second.process.terminate()
    watch.subject.gamma("clean")
    if sys.platform == "linux":
        watch.subject.write({os.fsdecode(b"\xff.txt"): ""})
    assert watch.save(LIBRARY + CHECK) == [("Closed", "1")]


THREE = f"""\
pub fn often(n: u32) -> u32 {{ n + 1 }}
pub fn once(n: u32) -> u32 {{ n + 2 }}
pub fn never(n: u32) -> u32 {{ n + 3 }}
#[test]
fn runs() {{ often(1); once(1); }}
#[test]
fn runs_too() {{ often(2); }}
{HELD}"""


@pytest.mark.parametrize("watch", [THREE], indirect=True, ids=["three"])
def test_a_new_test_first_meets_what_the_fewest_tests_reach(watch):
    watch.until("Watching")
    (watch.subject.home / "hold").touch()
    check = "#[test]\nfn all() { assert_eq!([often(5), once(5), never(5)], [6, 7, 8]); }\n"
    watch.subject.write({"src/lib.rs": THREE + check})
    assert [watch.until("Closed")[-1][2].split(":")[1] for _ in range(3)] == ["3", "2", "1"]


@pytest.mark.parametrize("watch", [LIBRARY + HELD], indirect=True, ids=["held"])
def test_a_new_save_ends_stale_work_and_an_interrupt_leaves_no_process(watch):
    watch.until("Watching")
    (watch.subject.home / "hold").touch()
    slow = "#[test]\nfn waits() { std::thread::sleep(std::time::Duration::from_secs(9999)); }\n"
    watch.subject.write({"src/lib.rs": LIBRARY + HELD + slow})
    eventually(lambda: any("waits" in own.info["cmdline"] for own in watch.subject.processes()))
    watch.subject.write({"src/lib.rs": LIBRARY + HELD + CHECK})
    assert watch.until("Closed")[-1][2].startswith("src/lib.rs:1:")
    eventually(watch.subject.processes)

    helpers = psutil.Process(watch.process.pid).children(recursive=True)
    watch.process.send_signal(signal.SIGINT)
    assert watch.process.wait(SECONDS) == 130
    assert (psutil.wait_procs(helpers, timeout=60)[1], watch.subject.processes()) == ([], [])
    assert "Traceback" not in watch.process.stderr.read()
