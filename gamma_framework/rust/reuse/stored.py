"""The file of verdicts and of what they rested on. It holds no path of any machine."""

import gzip
import json
import zlib
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from attrs import Factory, asdict, astuple, frozen

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.report import Cost, Statistics
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Effects, Outcome, Verdict
from gamma_framework.rust.reuse.changes import KnownFunction

NAME = "gamma-verdicts.bin"
FORMAT_VERSION = 1
_HEAD = b"gamma-verdicts %d " % FORMAT_VERSION
MAX_BYTES = 512 << 20
"""Of the file, and of its content."""

ANY_FUNCTION = -1
ANY_TEST = CaseId("", "", "")


class PastTrial(NamedTuple):
    tests: tuple[CaseId, ...]
    functions: int
    """Those that it ran."""
    activated: bool = True
    left_files: bool = False
    end: str = ""
    """`passed`, or the `Stop` of a test that the mutant made run away, or else empty."""
    final: bool = False
    left_state: bool = True


@frozen
class PastVerdict:
    verdict: Verdict
    """Its `reused_from` is set."""
    trials: tuple[PastTrial, ...]
    """What a kill or a hang rests on, or else the trials that passed."""
    reporting: int
    """The functions that reported whether they ran."""
    time_factor: float
    state: str
    """A digest of the workspace in which the whole verdict holds. Empty if it rests on chance."""
    intact: bool = True
    """Whether `trials` still has all that it had."""
    rebuilt: bool = False


@frozen
class StoredVerdicts:
    inputs: Mapping[str, str] = Factory(dict)
    """As `Inputs.others`."""
    scopes: Mapping[str, str] = Factory(dict)
    functions: Mapping[str, KnownFunction] = Factory(dict)
    verdicts: Mapping[str, PastVerdict] = Factory(dict)
    """By mutant id."""
    baseline: StageResults = StageResults()
    """The last run's tests, notes and limits, with no verdict."""
    text: str = ""
    """A digest of the exact Rust that gave `state`."""
    state: str = ""
    changed: tuple[str, ...] = ()
    """The ids of the mutants of changed code that no run has judged yet."""


class UnusableFileError(Exception):
    """Its text goes after the file's name."""


def write_verdicts(path: Path, stored: StoredVerdicts) -> None:
    tests: dict[CaseId, int] = {}
    groups: dict[tuple[int, ...], int] = {}
    sets: dict[int, int] = {}

    def group(cases: tuple[CaseId, ...]) -> int:
        return _number(groups, tuple(_number(tests, case) for case in cases))

    def row(past: PastVerdict) -> list[object]:
        v = past.verdict
        trials = [[group(t.tests), _number(sets, t.functions), *t[2:]] for t in past.trials]
        effects = astuple(v.effects) if v.outcome is Outcome.SURVIVED else ()
        verdict = [v.outcome, v.reason, group(v.killed_by), group(v.covered_by), v.infected]
        rest = past.time_factor, past.state, past.intact, past.rebuilt
        return [*verdict, effects, v.reused_from, trials, _number(sets, past.reporting), *rest]

    last = stored.baseline
    content = {
        "verdicts": {name: row(past) for name, past in stored.verdicts.items()},
        "files": [[_number(tests, case), file] for case, file in last.tests.items()],
        "costs": [[_number(tests, case), cost.baseline] for case, cost in last.costs.items()],
        "notes": last.notes,
        "statistics": asdict(last.statistics),
        "groups": list(groups),
        "tests": list(map(astuple, tests)),
        "sets": [f"{functions:x}" for functions in sets],
        "plain": [stored.inputs, stored.scopes, stored.functions, stored.text, stored.state],
        "changed": stored.changed,
    }
    body = gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 3, mtime=0)
    write_atomically(path, _HEAD + digest(body).encode() + b"\n" + body)


def _number(numbers: dict[Any, int], value: Hashable) -> int:
    return numbers.setdefault(value, len(numbers))


def read_verdicts(path: Path) -> StoredVerdicts:
    """Empty if there is no such file."""
    if not path.exists():
        return StoredVerdicts()
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise UnusableFileError(f"is not a file of at most {MAX_BYTES >> 20} MiB")
        head, _, body = path.read_bytes().partition(b"\n")
        if not head.startswith(_HEAD):
            raise UnusableFileError("is not in a format that this Gamma reads")
        if head != _HEAD + digest(body).encode():
            raise UnusableFileError("is damaged")
        return _decoded(json.loads(zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES)))
    except OSError as error:
        raise UnusableFileError(f"cannot be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error, RecursionError):
        raise UnusableFileError("is damaged") from None


def _decoded(content: Any) -> StoredVerdicts:
    tests = [CaseId(*case) for case in content["tests"]]
    groups = [tuple(tests[number] for number in group) for group in content["groups"]]
    sets = [int(functions, 16) for functions in content["sets"]]

    def past(row: list[Any]) -> PastVerdict:
        outcome, reason, killers, covering, infected, effects, when, trials, reporting, *rest = row
        own = (Outcome(outcome), reason, groups[killers], groups[covering], infected)
        return PastVerdict(
            Verdict(*own, Effects(*effects), int(when)),
            tuple(PastTrial(groups[cases], sets[ran], *more) for cases, ran, *more in trials),
            sets[reporting],
            *rest,
        )

    inputs, scopes, functions, text, state = content["plain"]
    return StoredVerdicts(
        dict(inputs),
        dict(scopes),
        {key: KnownFunction(*fields) for key, fields in functions.items()},
        {name: past(row) for name, row in content["verdicts"].items()},
        StageResults(
            statistics=Statistics(**content["statistics"]),
            notes=tuple(content["notes"]),
            tests={tests[number]: file for number, file in content["files"]},
            costs={tests[number]: Cost(seconds) for number, seconds in content["costs"]},
        ),
        text,
        state,
        tuple(content["changed"]),
    )
