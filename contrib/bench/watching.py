"""`gamma watch`: how soon a new test clears its finding, and what many saves leave."""

import contextlib
import itertools
import json
import queue
import random
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import psutil
from attrs import evolve

from bench import edits
from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import capped, run_limited
from bench.listings import GAMMA_COMMAND
from bench.reuse import Campaigns, mutants_of
from gamma_framework.api import SuggestedTest
from gamma_suggest.placement import content_of, with_tests

_SHARE_KEPT = 0.25
_SEARCH = "--time-budget=30s"
# Seconds. The whole campaign may still be running, as it would be for a user.
_BEFORE_TESTS, _BETWEEN_TESTS, _MEAN_PAUSE = 45.0, 15.0, 1.5


class _Watch:
    def __init__(self, process: "subprocess.Popen[str]", seconds: float) -> None:
        self._process, self._seconds = process, seconds
        self._lines = queue.SimpleQueue[str]()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in itertools.chain(self._process.stdout or (), ["Ended"]):
            self._lines.put(line.strip())

    def save(self, write: Callable[[], object], *awaited: str) -> tuple[str, float]:
        """Gives the next line with one of these starts, and the seconds until it came."""
        while not self._lines.empty():
            self._lines.get()
        write()
        started = time.monotonic()
        with contextlib.suppress(queue.Empty):
            for line in iter(lambda: self._lines.get(timeout=self._seconds), "Ended"):
                if line.startswith(awaited):
                    return line, time.monotonic() - started
        raise BenchError(f"`gamma watch` never printed {awaited[0]}")

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """So that Cargo is timed on a free machine."""
        stopped = []
        try:
            for own in psutil.Process(self._process.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    own.suspend()
                    stopped.append(own)
            yield
        finally:
            for own in stopped:
                with contextlib.suppress(psutil.NoSuchProcess):
                    own.resume()

    def memory_at_rest(self) -> int:
        """Of all its processes, once they use no CPU."""
        while True:
            top = psutil.Process(self._process.pid)
            with contextlib.suppress(psutil.NoSuchProcess):
                tree = [top, *top.children(recursive=True)]
                before = sum(sum(own.cpu_times()[:4]) for own in tree)
                time.sleep(2)
                if sum(sum(own.cpu_times()[:4]) for own in tree) - before < 0.1:
                    return sum(own.memory_info().rss for own in tree)


@contextlib.contextmanager
def _watching(campaigns: Campaigns) -> Iterator[_Watch]:
    copy, limits = campaigns.copy, campaigns.limits
    command = [*GAMMA_COMMAND, "watch", f"--artifact-dir={campaigns.reusing}", *campaigns.arguments]
    with (
        campaigns.log.with_suffix(".stderr").open("wb") as log,
        subprocess.Popen(
            capped(command, limits),
            cwd=copy.root,
            env=copy.environment,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            yield _Watch(process, limits.seconds)
        finally:
            process.terminate()


def _report(campaigns: Campaigns) -> Any:
    return json.loads((campaigns.reusing / "gamma-report.json").read_bytes())


def _suggested(campaigns: Campaigns) -> list[SuggestedTest]:
    command = [*GAMMA_COMMAND, "suggest", _SEARCH, f"--artifact-dir={campaigns.reusing}"]
    run_limited(command, campaigns.copy, campaigns.limits, campaigns.log)
    return [SuggestedTest(**own) for own in _report(campaigns)["gamma"]["suggestions"]]


def _add(copy: Copy, test: SuggestedTest) -> None:
    (copy.root / test.file).write_bytes(with_tests(content_of(copy.root, test.file) or b"", [test]))


def _cargo_test(copy: Copy, *words: str) -> float:
    started, command = time.monotonic(), ["cargo", "test", "--tests", *words]
    subprocess.run(command, cwd=copy.root, env=copy.environment, capture_output=True, check=True)
    return time.monotonic() - started


def _timed_tests(
    campaigns: Campaigns, watch: _Watch, plain: Copy, tests: list[SuggestedTest], report: Any
) -> Iterator[tuple[float, float]]:
    """For each test that closes a finding, the seconds of Cargo and of Gamma."""
    findings = (own for own in report["gamma"]["findings"] if not own["minor"])
    unclosed, killed = [{*own["mutants"]} for own in findings], set[str]()
    for test in tests:
        if not any(own <= {*test.mutants} and own.isdisjoint(killed) for own in unclosed):
            continue
        killed.update(test.mutants)
        with watch.paused():
            _add(plain, test)
            cargo = _cargo_test(plain, test.name)
        line, seconds = watch.save(partial(_add, campaigns.copy, test), "Closed", "Stopped")
        if line.startswith("Stopped"):
            raise BenchError(line)
        yield cargo, seconds
        time.sleep(_BETWEEN_TESTS)


def _many_saves(editor: edits.Editor, saves: int) -> None:
    """Most come while it still works on the last."""
    chance = editor.chance
    kinds = editor.new_test, editor.weaker_test, editor.statement, editor.new_function
    while saves > 0:
        if change := (kind := chance.choice(kinds))():
            undo, saves = edits.apply(change), saves - 1
            time.sleep(chance.expovariate(1 / _MEAN_PAUSE))
            # Only the kinds that are sure to keep the tests green may stay. Few do, so that the
            # crate keeps its size.
            if kind in kinds[:2] or chance.random() > _SHARE_KEPT:
                undo()
                saves -= 1
                time.sleep(chance.expovariate(1 / _MEAN_PAUSE))


def measure(campaigns: Campaigns, rounds: int, saves: int, seed: int) -> int:
    """Prints the figures, and returns how many verdicts differ from a fresh run's."""
    chance, root = random.Random(seed), campaigns.copy.root
    plain = evolve(campaigns.copy, root=shutil.copytree(root, root.with_name("plain")))
    _cargo_test(plain, "--no-run")
    campaigns.first()
    chance.shuffle(tests := _suggested(campaigns))
    editor = edits.Editor(root, _report(campaigns), chance)
    with _watching(campaigns) as watch:
        time.sleep(_BEFORE_TESTS)
        timed = _timed_tests(campaigns, watch, plain, tests, editor.report)
        times = list(itertools.islice(timed, rounds))
        for cargo, gamma in times:
            print(f"  cargo test {cargo:.2f} s, cleared in {gamma:.2f} s", flush=True)
        shares = [gamma / (2 * cargo + 1) for cargo, gamma in times] or [0]
        print(
            f"  of the allowance: median {median(shares):.0%}, most {max(shares):.0%}", flush=True
        )
        if not saves:
            return 0
        watch.save(lambda: edits.apply(editor.appended_test()), "Watching")
        before = watch.memory_at_rest()
        _many_saves(editor, saves)
        last = editor.statement() or editor.appended_test()
        line, _ = watch.save(lambda: edits.apply(last), "Watching", "Stopped")
        after, watched = watch.memory_at_rest(), mutants_of(_report(campaigns))
    print(f"  after the saves: {line}; {before >> 20} MiB, then {after >> 20} MiB", flush=True)
    fresh = mutants_of(campaigns.run("fresh")[0] or {"files": {}})
    ours, theirs = (
        {(n, m["gamma"]["outcome"]) for n, m in own.items()} for own in (watched, fresh)
    )
    print(f"  {len(ours - theirs)} of {len(ours):,} verdicts differ: {sorted(ours ^ theirs)[:20]}")
    return len(ours ^ theirs)
