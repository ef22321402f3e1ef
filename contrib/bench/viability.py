"""Finds which of many edits compile, with few runs of `cargo check`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench import lints, patches
from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited
from bench.listings import Listed
from bench.patches import Patch

Check = Callable[[Sequence[Patch]], set[Patch] | None]
"""`None` if the patches build together, or else those that an error points at."""


def viable(mutants: Sequence[Listed], copy: Copy, limits: Limits) -> set[Listed]:
    """Those whose code is compiled, and still compiles after the edit."""
    sources = {name: (copy.root / name).read_bytes() for name in {m.file for m in mutants}}
    check = _Checker(lints.with_capped_lints(copy), limits, sources)
    if check([]) is not None:
        raise BenchError(f"{copy.root.name} fails `cargo check` before any edit")
    edits = {mutant: patches.edit(mutant, sources[mutant.file]) for mutant in mutants}
    broken = breaking(list(edits.values()), check)
    probes = {m: patches.probe(m, sources[m.file]) for m in mutants if edits[m] not in broken}
    compiled = breaking(list(probes.values()), check)
    return {mutant for mutant, probe in probes.items() if probe in compiled}


def breaking(candidates: Sequence[Patch], check: Check) -> set[Patch]:
    """Only a clean check clears a patch, since one error can hide another."""
    waiting = list(dict.fromkeys(candidates))
    broken: set[Patch] = set()
    while waiting:
        batch = _apart(waiting)
        blamed = check(batch)
        if blamed is None:
            settled = set(batch)
        elif blamed or len(batch) == 1:
            settled = blamed or set(batch)
            broken |= settled
        else:
            half = len(batch) // 2
            broken |= breaking(batch[:half], check) | breaking(batch[half:], check)
            settled = set(batch)
        waiting = [patch for patch in waiting if patch not in settled]
    return broken


def _apart(candidates: Sequence[Patch]) -> list[Patch]:
    batch: list[Patch] = []
    for patch in sorted(candidates, key=lambda patch: (patch.file, patch.region)):
        if not batch or batch[-1].file != patch.file or batch[-1].region[1] <= patch.region[0]:
            batch.append(patch)
    return batch


class _Checker:
    def __init__(self, copy: Copy, limits: Limits, sources: dict[str, bytes]) -> None:
        self._copy = copy
        self._limits = limits
        self._sources = sources

    def __call__(self, batch: Sequence[Patch]) -> set[Patch] | None:
        root, log = self._copy.root, self._copy.root.with_name("check.log")
        touched = {patch.file for patch in batch}
        regions: dict[Patch, range] = {}
        for name in touched:
            source, shift = self._sources[name], 0
            for patch in (patch for patch in batch if patch.file == name):
                source = source[: patch.start + shift] + patch.text + source[patch.end + shift :]
                first = patch.region[0] + shift
                shift += len(patch.text) - (patch.end - patch.start)
                regions[patch] = range(first, patch.region[1] + shift)
            (root / name).write_bytes(source)
        command = ["cargo", "check", "--workspace", "--message-format=json"]
        status = run_limited(command, self._copy, self._limits, log).status
        for name in touched:
            (root / name).write_bytes(self._sources[name])
        output = log.read_text(encoding="utf-8", errors="replace")
        errors = lints.build_errors(output)
        if status != 0 and not errors:
            raise BenchError(f"`cargo check` ended with no error from rustc:\n{output[-2000:]}")
        places = [place for error in errors for place in _places(error, root)]
        blamed = {
            patch
            for patch, region in regions.items()
            if any(path == root / patch.file and at in region for path, at in places)
        }
        return blamed if errors else None


def _places(error: Any, root: Path) -> Iterator[tuple[Path, int]]:
    """Where an error is, and the calls of the macros that it came out of."""
    for primary in (span for span in error["spans"] if span["is_primary"]):
        span = primary
        while span:
            yield (root / span["file_name"]).resolve(), span["byte_start"]
            span = span["expansion"] and span["expansion"]["span"]
