"""Real process trees, under a containment backend that is being checked."""

import contextlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from attrs import define, evolve, frozen

from gamma_framework.api import Containment, Launch, Support, Tree, Usage, WritePolicy, Writes
from gamma_framework.judging.process.capture import Capture
from gamma_framework.judging.process.interposer import build_interposer
from gamma_framework.testing import subjects
from gamma_framework.testing.policies import PolicyChecks
from gamma_framework.testing.rules import eventually, pickled, require, unfailing

_HELD = 48 << 20
_BUSY = 0.2
_ENDING = 10.0
_AWKWARD = 'a "b" \\ é $c'
# What an interpreter may need in order to start.
_KEPT = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")


@define
class _Held:
    tree: Tree
    output: Path
    total: Usage | None = None

    def exit_code(self) -> int | None:
        codes: list[int | None] = [None]

        def ended() -> bool:
            codes[0] = self.tree.wait(0.01)
            return codes[0] is not None

        require(eventually(ended), "`wait` never gives an exit code", "give the first process's")
        return codes[0]

    def close(self) -> Usage:
        if self.total is None:
            self.total = Usage()
            total = self.tree.close()
            require(isinstance(total, Usage), f"`Tree.close` gives {total!r}", "return `Usage`")
            self.total = total
        return self.total


@frozen
class Yard:
    backend: Containment
    support: Support
    folder: Path

    @classmethod
    def at(cls, folder: Path, backend: Containment, support: Support) -> "Yard":
        (folder / "cwd").mkdir()
        (folder / "cwd" / "here").touch()
        return cls(backend, support, folder)

    def check(self) -> None:
        checks = {
            "a plain launch": self._plain,
            "a missing program": self._missing,
            "spawning from several threads": self._threads,
            "a tree with a descendant": self._descendants,
        }
        if os.name == "posix":
            checks |= {"an inherited descriptor": self._inherited, "a signal": self._signal}
        if self.support.sealed:
            checks["an orphan"] = self._sealed
        if self.support.memory == "kernel":
            checks["a memory ceiling"] = self._ceiling
        if self.support.files:
            checks["a write policy"] = self._policies
        checks["a campaign that is killed"] = self._abandoned
        for what, check in checks.items():
            with unfailing(what):
                check()

    def _launch(self, code: str, *arguments: object) -> Launch:
        env = {name: os.environ[name] for name in _KEPT if name in os.environ}
        argv = (sys.executable, "-ISc", code, *map(str, arguments))
        return Launch(argv, str(self.folder / "cwd"), {**env, "KIT": _AWKWARD})

    def _family(self, manner: str, held: int = 0, busy: float = 0) -> Launch:
        return self._launch(subjects.PARENT, manner, subjects.WORKER, held, busy)

    @contextlib.contextmanager
    def _spawn(
        self, launch: Launch, inherit: Sequence[int] = (), memory: int | None = None
    ) -> Iterator[_Held]:
        output = Path(tempfile.mkdtemp(dir=self.folder), "output")
        with contextlib.closing(Capture(output)) as capture:
            tree = self.backend.spawn(launch, capture.descriptor, inherit, memory)
            with contextlib.closing(_Held(tree, output)) as held:
                yield held

    def _plain(self) -> None:
        with self._spawn(self._launch(subjects.REPORT, _AWKWARD)) as held:
            code = held.exit_code()
        seen = held.output.read_text(errors="replace").splitlines()
        wanted = [ascii([_AWKWARD, _AWKWARD, False, ["here"], ""]), "stderr"]
        require(
            seen == wanted,
            f"a process that prints its argument, a variable, whether it has PATH, its folder's "
            f"files, its stdin and a line of stderr gives {seen}, not {wanted}",
            "pass `argv`, `cwd` and only `env` as they are, and both outputs to `output`",
        )
        require(code == 7, f"`wait` gives {code} for exit code 7", "give the first process's")

    def _missing(self) -> None:
        launch = evolve(self._launch(""), argv=(str(self.folder / "missing"),))
        with contextlib.suppress(OSError), self._spawn(launch):
            require(
                False,
                "`spawn` of a missing program raises no `OSError`",
                "raise it, since an exit code would look like a failing test",
            )

    def _threads(self) -> None:
        def run(code: int) -> int | None:
            with self._spawn(self._launch(subjects.EXIT_WITH, code)) as held:
                return held.exit_code()

        with ThreadPoolExecutor(4) as threads:
            codes = list(threads.map(run, range(4)))
        require(codes == [0, 1, 2, 3], f"threads get the exit codes {codes}", "keep trees apart")

    def _inherited(self) -> None:
        with tempfile.TemporaryFile() as file:
            launch = self._launch(subjects.WRITE_TO, file.fileno())
            with self._spawn(launch, [file.fileno()]) as held:
                held.exit_code()
            file.seek(0)
            require(file.read(), "a descriptor in `inherit` is lost", "keep it, under its number")

    def _signal(self) -> None:
        with self._spawn(self._launch(subjects.SIGNAL)) as held:
            code = held.exit_code()
        require(code == -9, f"`wait` gives {code} for signal 9", "give the signal, negated")

    def _descendants(self) -> None:
        with (
            self._spawn(self._family("wait", _HELD, _BUSY)) as held,
            _worker(held.output) as worker,
            self._spawn(self._family("wait")) as other,
            _worker(other.output) as bystander,
        ):
            tree, whole = held.tree, "add up the whole tree, in seconds and bytes"
            require(tree.wait(0.01) is None, "`wait` gives a code too soon", "give `None`")
            require(
                eventually(lambda: _BUSY / 2 <= tree.usage().cpu < 100 * _BUSY),
                f"`usage` misses a descendant's {_BUSY} s of CPU time",
                whole,
            )
            require(
                self.support.memory == "none" or eventually(lambda: tree.usage().memory >= _HELD),
                f"`usage` misses a descendant's {_HELD >> 20} MiB of memory",
                whole,
            )
            members = tree.members()
            require(
                not members or (worker.pid in members and bystander.pid not in members),
                "`members` lists other processes than the tree's",
                "list them all or none, since a partial list can pass for a deadlock",
            )
            total = held.close()
            require(_ends(worker), "`close` leaves a descendant alive", "end the whole tree")
            require(total.cpu >= _BUSY / 2, "`close` misses a descendant's CPU time", whole)
            require(not total.exhausted, "a tree with no ceiling is `exhausted`", "leave it false")
            # A process that was sent a signal takes a moment to end.
            time.sleep(0.3)
            require(_is_alive(bystander), "`close` ends another tree", "keep trees apart")

    def _sealed(self) -> None:
        with self._spawn(self._family("flee")) as held, _worker(held.output) as orphan:
            held.exit_code()
            held.close()
            require(
                _ends(orphan),
                "it claims to be `sealed`, and an orphan in a new session outlives `close`",
                "end that too, or say `sealed=False`",
            )

    def _ceiling(self) -> None:
        with self._spawn(self._launch(subjects.ALLOCATE, 4 * _HELD), memory=_HELD) as held:
            held.exit_code()
            require(
                held.close().exhausted,
                "its `memory` is `kernel`, and a tree that passes its ceiling is not `exhausted`",
                'hold the ceiling and report it from `close`, or say `memory="sampled"`',
            )

    def _policies(self) -> None:
        library = ""
        if self.support.interposes:
            library = str(build_interposer(self.folder / "built", self.folder, Path.cwd()).library)

        def run(policy: WritePolicy | None, steps: Sequence[str]) -> tuple[list[str], Writes]:
            policy = policy and evolve(policy, interposer=library)
            launch = evolve(self._launch(subjects.ATTEMPT, *steps), policy=policy)
            with self._spawn(launch) as held:
                held.exit_code()
            return held.output.read_text(errors="replace").splitlines(), held.close().writes

        PolicyChecks(run, self.folder.resolve()).check()

    def _abandoned(self) -> None:
        output = self.folder / "abandoned"
        cargo = (pickled(self.backend, "a backend that has been used"), self._family("wait"))
        command = [sys.executable, "-c", subjects.HOST]
        with (
            output.open("ab") as file,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file) as host,
        ):
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    host.communicate(pickle.dumps(sys.path) + pickle.dumps(cargo), timeout=0.1)
                with _worker(output) as worker:
                    host.kill()
                    require(
                        _ends(worker),
                        "a tree outlives the process that spawned it, when that is killed",
                        "have the operating system or a watchdog end it",
                    )
            finally:
                host.kill()


@contextlib.contextmanager
def _worker(output: Path) -> Iterator[psutil.Process]:
    """The process that says that it is ready. It ends here, whatever the backend does."""

    def said() -> list[bytes]:
        return re.findall(rb"ready (\d+)\s", output.read_bytes())

    require(
        eventually(said),
        f"a descendant does not start; the output was:\n{output.read_text(errors='replace')}",
        "let a tree start processes, and make the backend's class importable",
    )
    process = psutil.Process(int(said()[0]))
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _ends(process: psutil.Process) -> bool:
    return eventually(lambda: not _is_alive(process), _ENDING)
