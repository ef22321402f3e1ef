"""Runs jobs in the compiled search program. `gamma_rt/search` has the other side of each format."""

import itertools
import json
import os
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from attrs import Factory, define

from gamma_framework.api import Guard, GuardedBuild, Launch, Limits
from gamma_suggest.examples import Examples
from gamma_suggest.operations import Operation
from gamma_suggest.rust_types import BYTES, INTEGERS, TEXT, RustType
from gamma_suggest.sequences import Calls, Literal, last_uses, lenders_of, with_literals

_MEMORY = 2 << 30
_SPARE_SECONDS = 4.0
_SECONDS_TO_FINISH = 60.0
_folders = itertools.count()


class EngineJob(NamedTuple):
    kind: str
    """`search`, `each`, `test`, `path` or `shrink`."""
    calls: Calls
    mutants: Sequence[int] = ()
    runs: int = 0


class Observed(NamedTuple):
    shown: dict[int, str]
    """By the place of each check that was reached, what it showed."""
    panic: tuple[int, str] | None

    @classmethod
    def read(cls, entry: Any) -> "Observed":
        shown, panics = ([(at, text_of(own)) for at, own in part] for part in entry)
        return cls(dict(shown), next(iter(panics), None))


@define
class Answers:
    events: list[list[Any]] = Factory(list)
    """Each is a kind, the number of its job, and the details."""
    done: int = 0
    """How many jobs were finished."""
    has_ended: bool = False
    culprit: int | None = None
    """If it has not ended in order: the mutant that was running."""
    seen: bytes = b""


def text_of(word: str) -> str:
    return bytes.fromhex(word).decode(errors="replace")


def _listed(items: Iterable[object]) -> str:
    own = list(map(str, items))
    return " ".join((str(len(own)), *own))


def _encoded(kind: RustType, value: Any) -> str:
    if kind in (TEXT, BYTES):
        return f"t x{value.encode().hex()}" if kind == TEXT else f"b x{value.hex()}"
    if kind.name == "Vec":
        pattern = _encoded(kind.inner, "" if kind.inner == TEXT else 0)
        return f"l {_listed(_encoded(kind.inner, own) for own in value)} {pattern}"
    if kind.name in ("f32", "f64", "char"):
        return f"{kind.name[0]} {value}"
    least, most = INTEGERS.get(kind.name, (0, 1))
    return f"i {value} {least} {most}"


def _decoded(kind: RustType, value: Any) -> Literal:
    if kind in (TEXT, BYTES):
        return text_of(value) if kind == TEXT else bytes.fromhex(value)
    return tuple(_decoded(kind.inner, own) for own in value) if kind.name == "Vec" else value


def as_answered(calls: Calls, literals: Sequence[Any]) -> Calls:
    kinds = (step.operation.result.type for step in calls if step.literal is not None)
    return with_literals(calls, map(_decoded, kinds, literals))


class Engine:
    def __init__(
        self,
        build: GuardedBuild,
        executable: Path,
        operations: Sequence[Operation],
        guards: Sequence[Guard],
        examples: Examples,
    ) -> None:
        self._build, self._executable, self.mutant_count = build, executable, len(guards)
        self._numbers = {operation: number for number, operation in enumerate(operations)}
        names = [name for name, own in examples.by_function.items() if own]
        self._pools: Mapping[str, int] = {name: number for number, name in enumerate(names, 2)}
        pools = [examples.pieces, examples.inputs, *(examples.by_function[name] for name in names)]
        texts = (_listed(f"x{text.hex()}" for text in pool) for pool in pools)
        parts = _listed(map(_mutant, guards)), _listed(texts), _listed(examples.numbers)
        self._setup = " ".join((str(build.site_count), *parts))
        # A program that reads its folder then sees another than in a test, and fails the proof.
        (empty := build.folder / "empty").mkdir(exist_ok=True)
        self._launch = Launch((str(executable),), str(empty), dict(os.environ))

    def _steps(self, calls: Calls) -> Iterator[str]:
        places = {step.label: place for place, step in enumerate(calls)}
        lenders, freed, takers = lenders_of(calls), [list[int]() for _ in calls], dict[int, str]()
        for label, place in sorted(last_uses(calls, lenders).items(), key=lambda e: -places[e[0]]):
            freed[place] += [places[label]] if lenders[label] else []
        for step in reversed(calls):
            taker = step.operation.name or takers.get(step.label, "")
            takers |= dict.fromkeys(step.arguments, taker)
        for (label, operation, arguments, literal), own in zip(calls, freed, strict=True):
            given = _listed(places[argument] for argument in arguments)
            head = f"{self._numbers[operation]} {operation.may_panic:d} {given} {_listed(own)}"
            if literal is None:
                yield f"{head} 0 0"
            else:
                is_text = operation.result.type != BYTES
                pool = self._pools.get(takers.get(label, ""), 1) if is_text else 1
                yield f"{head} {pool} 1 {_encoded(operation.result.type, literal)}"

    def encoded(self, job: EngineJob) -> str:
        return f"{job.kind} {job.runs} {_listed(job.mutants)} {_listed(self._steps(job.calls))}"

    def launch(
        self,
        jobs: Sequence[str],
        seconds: float,
        effort: Sequence[int],
        seed: int = 0,
        seen: bytes = b"",
    ) -> Answers:
        """`effort` is how much each mutant has been tried, or -1 if a search is to leave it out."""
        (folder := self._build.folder / "output" / str(next(_folders))).mkdir()
        (folder / "setup").write_text(self._setup)
        (folder / "jobs").write_text(f"{seed} {seconds} {_listed(effort)} {_listed(jobs)}")
        (folder / "seen").write_bytes(seen)
        limits = Limits(wall=seconds + _SPARE_SECONDS, memory=_MEMORY)
        self._build.run(self._launch.extended(str(folder)), limits)
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        for path in (folder / name for name in files):
            path.unlink()
        events = list(map(json.loads, files.get("results", b"").split(b"\n")[:-1]))
        has_ended, done = (
            bool(events) and events[-1][0] == "end",
            sum(e[0] == "done" for e in events),
        )
        (current,) = struct.unpack("<i", files.get("current") or b"\xff" * 4)
        culprit = None if has_ended or current < 0 else current
        return Answers(events, done, has_ended, culprit, files["seen"])

    def finish(self, jobs: Sequence[EngineJob]) -> list[list[list[Any]]]:
        """Gives each job's events. A test goes on after a mutant that ends the process."""
        found, count = [list[list[Any]]() for _ in jobs], self._build.jobs

        def work(numbers: range) -> None:
            own = [(number, jobs[number]) for number in numbers]
            texts = [self.encoded(job) for _, job in own]
            while texts:
                answers = self.launch(texts, _SECONDS_TO_FINISH, [-1] * self.mutant_count)
                for event in (event for event in answers.events if event[0] != "end"):
                    found[own[event[1]][0]].append(event)
                texts, own = texts[answers.done :], own[answers.done :]
                if own and not (answers.has_ended and answers.done):
                    (number, job), culprit = own.pop(0), answers.culprit
                    texts.pop(0)
                    if job.kind == "test" and culprit in job.mutants[:-1]:
                        rest = job._replace(mutants=job.mutants[job.mutants.index(culprit) + 1 :])
                        own, texts = [(number, rest), *own], [self.encoded(rest), *texts]

        with ThreadPoolExecutor(count) as pool:
            list(pool.map(work, (range(first, len(jobs), count) for first in range(count))))
        return found


def _mutant(guard: Guard) -> str:
    at, result = guard.activation, [] if guard.result is None else [guard.result]
    place = f"{at.function} {at.site} {at.arm} {guard.reached_at}"
    traced = f"{guard.traced.start} {guard.traced.stop} {_listed(guard.watched)} {_listed(result)}"
    return f"{place} {guard.marks} {guard.changes_constants:d} {traced}"
