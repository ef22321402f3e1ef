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
def watch(crate):
    started = Watch(crate({"src/lib.rs": LIBRARY, "gamma.toml": 'mutators = ["arith.add_to_mul"]'}))
    with started.process:
        yield started
        started.process.terminate()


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


def test_a_new_save_ends_stale_work_and_an_interrupt_leaves_no_process(watch):
    watch.until("Watching")
    slow = "#[test]\nfn waits() { std::thread::sleep(std::time::Duration::from_secs(9999)); }\n"
    watch.subject.write({"src/lib.rs": LIBRARY + slow})
    eventually(lambda: any("waits" in own.cmdline() for own in watch.subject.processes()))
    assert watch.save(LIBRARY + CHECK) == [("Closed", "1")]

    helpers = psutil.Process(watch.process.pid).children(recursive=True)
    watch.process.send_signal(signal.SIGINT)
    assert watch.process.wait(SECONDS) == 130
    assert (psutil.wait_procs(helpers, timeout=60)[1], watch.subject.processes()) == ([], [])
    assert "Traceback" not in watch.process.stderr.read()
