"""Runs one trial: selects its mutant, starts it in containment, and enforces its limits."""

import itertools
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.api import Containment
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.trial import (
    FORCED,
    Evidence,
    Launch,
    Limits,
    Need,
    Purpose,
    Stop,
    Trial,
)
from gamma_framework.ground.model.writes import UNWATCHED, WritePolicy
from gamma_framework.judging.process import slot
from gamma_framework.judging.process.capture import Capture
from gamma_framework.judging.process.environment import for_tests
from gamma_framework.judging.process.interposer import remove_interposer
from gamma_framework.judging.process.left_files import names_of_left_files, with_files_in_workspace
from gamma_framework.judging.process.linux import blocked_for_good, may_use_clock_unreported
from gamma_framework.judging.process.meter import Meter
from gamma_framework.judging.process.supervision import is_full, supervise
from gamma_framework.judging.process.writes import WriteRules, remove_leftovers

_OWN_FOLDER = stat.S_IFDIR | stat.S_IRWXU
_TEMPORARY = "TMP" if os.name == "nt" else "TMPDIR"
_TRIES_WITH_COPIES = 8
_CONFINED_SECONDS = 120


@frozen
class _TrialFiles:
    """The files that one running trial needs. Later trials reuse them."""

    slot: slot.Slot
    capture: Capture
    temporary: Path
    """Its own `TMPDIR`, so that temporary files with fixed names do not clash between trials."""


class TrialRunner:
    def __init__(
        self, containment: Containment, folder: Path, temporary: Path, writable: Iterable[Path] = ()
    ) -> None:
        """A mutant may change files in `writable`, and in its own part of `temporary`."""
        self.rules = WriteRules(writable)
        self.temporary = temporary.resolve()
        self._containment = containment
        self._folder = folder
        self._idle: list[_TrialFiles] = []
        self._prepared: _TrialFiles | None = None
        """The files of the last trial that `prepares`, until a trial `carries_on` from it."""
        self._files_lock = threading.Lock()
        self._numbers = itertools.count()
        self._cancelled = threading.Event()

    def run(self, trial: Trial) -> Evidence:
        if not self.rules.allows_unprotected and (reason := self._why_unwatched(trial)):
            fault = f"{reason}, and `--allow-unprotected` was not given"
            return Evidence(None, Stop.FAULT, fault=fault)
        if trial.prepares:
            # A copy ends with its trial, and the next trial needs what this one leaves.
            trial = evolve(trial, needs=trial.needs & ~Need.OWN_COPY)
        return _completed(self._with_files(trial, self._run_by_rules))

    def run_confined(self, launch: Launch, writable: Path) -> Evidence:
        """Runs a program once, as a mutant would run if it could change only `writable`."""
        trial = Trial(launch, Limits(wall=_CONFINED_SECONDS))
        return self._with_files(trial, partial(self._run, policy=self.rules.only(writable)))

    def run_strictly(self, trial: Trial) -> Evidence:
        """Runs it once as a mutant, and gives it no private copy of a file that it was refused."""

        def run(trial: Trial, files: _TrialFiles) -> Evidence:
            policy = self.rules.policy(Purpose.MUTANT, trial.needs, str(files.temporary))
            return self._run(trial, files, policy)

        return self._with_files(trial, run)

    def _why_unwatched(self, trial: Trial) -> str:
        """Why a mutant could change any file in this trial, or nothing."""
        if not trial.activation and trial.purpose in (Purpose.BASELINE, Purpose.CONTROL):
            return ""
        unwatched = self.rules.known.unwatched
        if unwatched and os.path.realpath(trial.launch.argv[0]) in unwatched:
            return "its program cannot load the interposer"
        # The positive control only ends the test, and runs no mutated code.
        is_forced = trial.activation and trial.activation.arm == FORCED
        if Need.ALL_FILES in trial.needs and not is_forced:
            return "it fails when its writes are watched"
        return ""

    def _with_files(self, trial: Trial, run: Callable[[Trial, _TrialFiles], Evidence]) -> Evidence:
        try:
            files = self._take_files(trial)
            try:
                return run(trial, files)
            finally:
                self._return_files(trial, files)
        except OSError as error:
            return Evidence(
                None, Stop.FAULT, str(error).encode(), fault=error.strerror or "no launch"
            )

    def cancel(self) -> None:
        """Ends the trials that run, and any that start later."""
        self._cancelled.set()

    def close(self) -> None:
        for files in filter(None, (*self._idle, self._prepared)):
            files.slot.close()
            files.capture.close()
        self._containment.close()

    def _take_files(self, trial: Trial) -> _TrialFiles:
        with self._files_lock:
            if trial.carries_on and self._prepared:
                files, self._prepared = self._prepared, None
                return files
            if self._idle:
                return self._idle.pop()
            stem = self._folder / str(next(self._numbers))
        opened = slot.Slot(stem.with_suffix(".slot")), Capture(stem.with_suffix(".out"))
        return _TrialFiles(*opened, self.temporary / stem.name)

    def _return_files(self, trial: Trial, files: _TrialFiles) -> None:
        with self._files_lock:
            if not trial.prepares:
                self._idle.append(files)
                return
            if self._prepared:
                # No trial carried on from these.
                self._idle.append(self._prepared)
            self._prepared = files

    def _run_by_rules(self, trial: Trial, files: _TrialFiles) -> Evidence:
        purpose = Purpose.MUTANT if trial.activation else trial.purpose
        # Constants are computed afresh in every run, so no verdict rests on what that reads.
        records = not trial.evaluates_constants
        policy = partial(self.rules.policy, purpose, trial.needs, str(files.temporary), records)
        evidence = self._run(trial, files, policy())
        writes = evidence.usage.writes
        if purpose is Purpose.BASELINE:
            if self.rules.is_refused_by_copy(trial.needs, writes):
                writes = evolve(writes, refused=())
            # A program that was stopped early may not have got as far as loading the interposer.
            is_cut_short = evidence.exit_code is None or evidence.exit_code < 0
            self.rules.learn(evolve(writes, unwatched=()) if is_cut_short else writes)
        elif purpose is not Purpose.CONTROL:
            private: tuple[str, ...] = ()
            # A copy lets the test get further, as from a folder's files to the folder itself.
            for _ in range(0 if self.rules.interposes else _TRIES_WITH_COPIES):
                new = tuple(path for path in writes.refused if path not in private)
                if not new or evidence.stop is Stop.FAULT:
                    break
                if self.rules.is_refused_by_copy(trial.needs, writes):
                    break
                remove_leftovers(writes)
                private += new
                evidence = self._run(trial, files, policy(private=private))
                writes = evidence.usage.writes
            if purpose is Purpose.MUTANT:
                evidence = _without_leftovers(evidence)
        elif writes.refused and not self.rules.is_refused_by_copy(trial.needs, writes):
            # The test writes there with no mutant, though it did not in the baseline.
            remove_leftovers(writes)
            return self._run_by_rules(evolve(trial, purpose=Purpose.BASELINE), files)
        return evidence

    def _run(self, trial: Trial, files: _TrialFiles, policy: WritePolicy | None) -> Evidence:
        files.slot.load(trial)
        if not _is_empty(files.temporary):
            if not trial.carries_on:
                remove(files.temporary)
            files.temporary.mkdir(exist_ok=True)
        env = for_tests(trial.launch.env, trial.needs)
        remove_interposer(env)
        if (library := self.rules.preloaded) and library not in env.get("LD_PRELOAD", ""):
            env["LD_PRELOAD"] = f"{library} {env.get('LD_PRELOAD', '')}".strip()
            # Before 2.37, glibc seeks libraries in dozens of folders, and each look is reported.
            env.setdefault("LD_HWCAP_MASK", "0")
        env[slot.VARIABLE] = str(files.slot.path)
        env[slot.DESCRIPTOR_VARIABLE] = str(files.slot.descriptor)
        if Need.USER_ENVIRONMENT not in trial.needs:
            env[_TEMPORARY] = str(files.temporary)
        started = time.monotonic()
        tree = self._containment.spawn(
            Launch(trial.launch.argv, trial.launch.cwd, env, policy),
            files.capture.descriptor,
            [files.slot.descriptor],
            trial.limits.memory,
        )
        is_optimised = trial.limits.most_speedup > 1
        meter = Meter(trial.limits, lambda: blocked_for_good(tree.members(), is_optimised))
        try:
            exit_code, stop = supervise(
                tree, meter, files.capture, started, self._cancelled, files.slot.steps
            )
            is_cut_short = stop is not None and is_optimised
            is_timed = is_cut_short and may_use_clock_unreported(tree.members(), files.slot.path)
        finally:
            total = tree.close()
        counters = files.slot.counters()
        output, fault = files.capture.take(), ""
        if total.exhausted:
            exit_code, stop = None, Stop.MEMORY
        elif counters.stop:
            exit_code, stop = None, counters.stop
        elif exit_code == slot.UNREADABLE and not counters.steps:
            exit_code, stop, fault = None, Stop.FAULT, "the guard runtime found no selection"
        elif exit_code and (is_full(self._folder) or is_full(self.temporary)):
            exit_code, stop, fault = None, Stop.FAULT, "the disk is full"
        used_folder = None if _is_empty(files.temporary) else files.temporary
        left_state = files.slot.left_state(trial) | names_of_left_files(total.writes, used_folder)
        return Evidence(
            exit_code,
            stop,
            output,
            activated=counters.activated,
            steps=counters.steps,
            reach=files.slot.marks(trial.census),
            wall=time.monotonic() - started,
            usage=evolve(total, memory=max(meter.peak, total.memory), exhausted=False),
            fault=fault,
            left_files=bool(total.writes.changed) or used_folder is not None,
            trace=files.slot.records(),
            entered=files.slot.entered(),
            left_state=tuple(sorted(left_state)),
            may_read_clock=is_timed or files.slot.may_read_clock(stop is not None),
            ran_in_child=files.slot.ran_in_child(trial),
            activated_only_in_children=counters.activated_only_in_children,
        )


def _completed(evidence: Evidence) -> Evidence:
    """Counts what was left in the trial's own copy, and what it may have shared unseen."""
    writes = evidence.usage.writes
    if writes.left_in_copy:
        evidence = with_files_in_workspace(evidence)
    if writes.measures_shared:
        return evidence
    writes = evolve(writes, shared=(*writes.shared, UNWATCHED))
    return evolve(evidence, usage=evolve(evidence.usage, writes=writes))


def _without_leftovers(evidence: Evidence) -> Evidence:
    """Removes the files that the trial left behind, and keeps only those in `Writes.created`."""
    if not (writes := evidence.usage.writes).created:
        return evidence
    left = remove_leftovers(writes)
    usage = evolve(evidence.usage, writes=evolve(writes, created=left))
    return evolve(evidence, usage=usage, left_files=evidence.left_files or bool(left))


def _is_empty(folder: Path) -> bool:
    """Whether it is an empty, usable folder. A test may have replaced it or changed its mode."""
    try:
        usable = folder.lstat().st_mode & _OWN_FOLDER == _OWN_FOLDER
        return usable and not os.listdir(folder)  # noqa: PTH208
    except OSError:
        return False
