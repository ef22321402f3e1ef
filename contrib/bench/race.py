"""Runs the contenders one after another, and keeps each result as soon as it exists."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import asdict, evolve

from bench.contenders import Contender
from bench.corpus import Crate, fetch, fresh_copy
from bench.errors import BenchError
from bench.figures import Measurement
from bench.limits import Limits, run_limited

ORIGIN = "origin.txt"


def race(
    crates: Sequence[Crate], contenders: Sequence[Contender], limits: Limits, out: Path
) -> Iterator[Measurement]:
    for crate in crates:
        kept = out / crate.name
        kept.mkdir(parents=True, exist_ok=True)
        (kept / ORIGIN).write_text(crate.origin, encoding="utf-8")
        with tempfile.TemporaryDirectory(prefix="gamma-bench-") as folder:
            pristine = fetch(crate, Path(folder))
            for contender in contenders:
                measured = _measure(contender, pristine, limits, kept)
                with (out / "results.jsonl").open("a", encoding="utf-8") as results:
                    print(json.dumps(asdict(measured)), file=results, flush=True)
                    # A runaway mutant can take the host down with it.
                    os.fsync(results.fileno())
                yield measured


def _measure(contender: Contender, pristine: Path, limits: Limits, kept: Path) -> Measurement:
    log, saved = kept / f"{contender.name}.log", kept / f"{contender.name}.json"
    saved.unlink(missing_ok=True)
    limits = evolve(limits, seconds=contender.seconds or limits.seconds)
    try:
        command = contender.command(pristine)
    except BenchError as error:
        return Measurement(kept.name, contender.name, 0, 0, failure=str(error))
    with fresh_copy(pristine) as copy:
        ended = run_limited(command, copy, limits, log)
        measured = Measurement(kept.name, contender.name, ended.seconds, ended.peak_memory)
        measured = evolve(measured, first_finding=ended.first_finding)
        if ended.status is None:
            return evolve(measured, seconds=limits.seconds, stopped=True)
        if ended.status not in contender.statuses:
            return evolve(measured, failure=f"exit status {ended.status}, see {log}")
        if contender.output is None:
            return measured
        path, read = contender.output
        try:
            shutil.copyfile(copy.root / path, saved)
            return evolve(measured, findings=read(json.loads(saved.read_bytes())))
        except (OSError, ValueError, KeyError) as error:
            return evolve(measured, failure=f"cannot read {path}: {error!r}")
