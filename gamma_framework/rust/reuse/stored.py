"""The file of verdicts and of what they rested on."""

import gzip
import json
import zlib
from array import array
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
from gamma_framework.rust.reuse.source_index import IndexedFunction

NAME = "gamma-verdicts.bin"
FORMAT_VERSION = 2
MAX_BYTES = 512 << 20
"""Of the file, and of its content."""


class PastTrial(NamedTuple):
    tests: tuple[CaseId, ...]
    functions: bytes | None
    """The numbers of those that it ran, two bytes each. With `None`, it may have run any."""
    keys: frozenset[str]
    """Of all that it read, and of the declarations that its executable was made of."""
    listing: str = ""
    """For a whole suite, a digest of its tests' names."""
    activated: bool = True
    left_files: bool = False
    end: str = ""
    """`passed`, or the `Stop` of a test that the mutant made run away, or else empty."""
    final: bool = False
    left_state: bool = True
    only_in_children: bool = False


@frozen
class PastVerdict:
    verdict: Verdict
    """Its `reused_from` is set."""
    trials: tuple[PastTrial, ...] = ()
    """What a kill or a hang rests on, or else the trials that passed."""
    time_factor: float = 1.0
    state: str = ""
    """A digest of the source in which the whole verdict holds, if `intact`. It may be empty."""
    intact: bool = True
    """Whether `trials` still has all that it had."""


@frozen
class StoredVerdicts:
    inputs: Mapping[str, str] = Factory(dict)
    """As `read_inputs` gives them."""
    functions: Mapping[str, IndexedFunction] = Factory(dict)
    digests: Mapping[str, str] = Factory(dict)
    """By key, of all that is named here or in a trial."""
    of_build: frozenset[str] = frozenset()
    """The keys on which every trial rests."""
    of_baseline: frozenset[str] = frozenset()
    """Those on which it rests that the tests pass, and which mutants they reach."""
    verdicts: Mapping[str, PastVerdict] = Factory(dict)
    """By mutant id."""
    baseline: StageResults = StageResults()
    """The last run's tests, notes and limits, with no verdict."""
    changed: tuple[str, ...] = ()
    """The ids of the mutants of changed code that no run has judged yet."""


class UnusableFileError(Exception):
    """Its text goes after the file's name."""


def write_verdicts(path: Path, stored: StoredVerdicts) -> None:
    tests: dict[CaseId, int] = {}
    groups: dict[tuple[int, ...], int] = {}
    ran: dict[bytes | None, int] = {}
    sets: dict[frozenset[str], int] = {}

    def group(cases: tuple[CaseId, ...]) -> int:
        return _number(groups, tuple(_number(tests, case) for case in cases))

    def row(past: PastVerdict) -> list[object]:
        v = past.verdict
        trials = [
            [group(t.tests), _number(ran, t.functions), _number(sets, t.keys), *t[3:]]
            for t in past.trials
        ]
        effects = astuple(v.effects) if v.outcome is Outcome.SURVIVED else ()
        verdict = [v.outcome, v.reason, group(v.killed_by), group(v.covered_by), v.infected]
        return [*verdict, effects, v.reused_from, trials, past.time_factor, past.state, past.intact]

    last, numbers = stored.baseline, {key: number for number, key in enumerate(stored.digests)}
    content = {
        "verdicts": {name: row(past) for name, past in stored.verdicts.items()},
        "files": [[_number(tests, case), file] for case, file in last.tests.items()],
        "costs": [[_number(tests, case), cost.baseline] for case, cost in last.costs.items()],
        "notes": last.notes,
        "statistics": asdict(last.statistics),
        "groups": list(groups),
        "tests": list(map(astuple, tests)),
        "ran": [None if functions is None else functions.hex() for functions in ran],
        "everywhere": [_number(sets, keys) for keys in (stored.of_build, stored.of_baseline)],
        "sets": [sorted(numbers[key] for key in keys) for keys in sets],
        "inputs": stored.inputs,
        "functions": stored.functions,
        "digests": stored.digests,
        "changed": stored.changed,
    }
    body = gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 3, mtime=0)
    write_atomically(path, f"gamma-verdicts {FORMAT_VERSION} {digest(body)}\n".encode() + body)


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
        start, _, checksum = head.rpartition(b" ")
        if start not in (b"gamma-verdicts 1", b"gamma-verdicts %d" % FORMAT_VERSION):
            raise UnusableFileError("is not in a format that this Gamma reads")
        if checksum != digest(body).encode():
            raise UnusableFileError("is damaged")
        content = json.loads(zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES))
        return _decoded(_from_first_format(content) if start.endswith(b" 1") else content)
    except OSError as error:
        raise UnusableFileError(f"cannot be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error, RecursionError):
        raise UnusableFileError("is damaged") from None


def _from_first_format(content: Any) -> Any:
    """Its trials do not say what they read. Like any other version's, they are judged again."""

    def row(old: list[Any]) -> list[Any]:
        trials = [[tests, 0, 0, "", *summary] for tests, _, *summary in old[7]]
        return [*old[:7], trials, old[9], "", False]

    inputs, _, functions, *_ = content["plain"]
    return content | {
        "verdicts": {name: row(old) for name, old in content["verdicts"].items()},
        "functions": {key: [old[0], old[1], *old[3:5]] for key, old in functions.items()},
        "inputs": inputs,
        "digests": {},
        "ran": [None],
        "sets": [[]],
        "everywhere": [0, 0],
    }


def _decoded(content: Any) -> StoredVerdicts:
    tests, keys = [CaseId(*case) for case in content["tests"]], list(content["digests"])
    groups = [tuple(tests[number] for number in group) for group in content["groups"]]
    sets = [frozenset(keys[number] for number in own) for own in content["sets"]]
    ran = [
        None if own is None else array("H", bytes.fromhex(own)).tobytes() for own in content["ran"]
    ]

    def past(row: list[Any]) -> PastVerdict:
        outcome, reason, killers, covering, infected, effects, when, trials, *rest = row
        own = (Outcome(outcome), reason, groups[killers], groups[covering], infected)
        return PastVerdict(
            Verdict(*own, Effects(*effects), int(when)),
            tuple(
                PastTrial(groups[cases], ran[a], sets[b], *more) for cases, a, b, *more in trials
            ),
            *rest,
        )

    of_build, of_baseline = (sets[number] for number in content["everywhere"])
    return StoredVerdicts(
        dict(content["inputs"]),
        {key: IndexedFunction(*fields) for key, fields in content["functions"].items()},
        dict(content["digests"]),
        of_build,
        of_baseline,
        {name: past(row) for name, row in content["verdicts"].items()},
        StageResults(
            statistics=Statistics(**content["statistics"]),
            notes=tuple(content["notes"]),
            tests={tests[number]: file for number, file in content["files"]},
            costs={tests[number]: Cost(seconds) for number, seconds in content["costs"]},
        ),
        tuple(content["changed"]),
    )
