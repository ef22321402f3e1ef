"""How often each site ran, and a digest of its values, from `gamma_rt/runtime/src/trace.rs`."""

import struct
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from attrs import frozen

RECORD = struct.Struct("=IIQ")
MOST_STEPS = 4_000_000
"""The runtime stops tracing there, so a longer trial's trace is incomplete."""

_PARTLY_UNKNOWN, _VARIES_BETWEEN_RUNS, _READING = 2, 4, 8
_WRAPPERS = {0x10: "Some", 0x20: "Ok", 0x30: "Err"}
_UNIT, _INTEGER, _BOOL, _CHAR, _EMPTY, _NONE, _FLOAT = range(1, 8)


class SiteTrace(NamedTuple):
    runs: int = 0
    digest: int = 0
    sketch: int = 0
    """What its values have in common. `gamma_rt/runtime/src/observe.rs` has the bits."""

    @property
    def is_reliable(self) -> bool:
        return not self.sketch & _VARIES_BETWEEN_RUNS

    @property
    def is_whole(self) -> bool:
        """Whether the digest covers all of each value."""
        return not self.sketch & _PARTLY_UNKNOWN


@frozen
class Watch:
    """The sites of a function that show what a mutant at one of them changes."""

    inside: tuple[int, int]
    """Where in `TracedFunction.sites` those are that the mutant's arm leaves out."""
    value: int | None = None
    """The outermost arithmetic that holds the edit, or else the condition."""
    condition: int | None = None
    expression: str = ""
    """The code of `value`."""


@frozen
class TracedFunction:
    sites: tuple[int, ...]
    """Those with a guard, in source order, each before those inside it."""
    result: int | None
    first: int
    last: int
    """Of all its numbers."""


def packed(trace: bytes, again: bytes) -> bytes:
    """One test's trace from two runs of it, with only the sites that ran: numbers, then records."""
    runs = memoryview(trace).cast("I")[:: RECORD.size // 4]
    sites = array("I", compress(range(len(runs)), runs))
    records = [trace[site * RECORD.size : (site + 1) * RECORD.size] for site in sites]
    for index, site in enumerate(sites if trace != again else ()):
        if not again.startswith(records[index], site * RECORD.size):
            records[index] = RECORD.pack(1, 0, _VARIES_BETWEEN_RUNS)
    return sites.tobytes() + b"".join(records)


@lru_cache(maxsize=4096)
def unpacked(trace: bytes, wanted: range) -> dict[int, SiteTrace]:
    """The sites in `wanted` that ran, from what `packed` gave. Do not change the result."""
    count = len(trace) // (4 + RECORD.size)
    sites = memoryview(trace)[: 4 * count].cast("I")
    first, end = (bisect_left(sites, site) for site in (wanted.start, wanted.stop))
    records = trace[4 * count + first * RECORD.size : 4 * count + end * RECORD.size]
    return dict(
        zip(sites[first:end], map(SiteTrace._make, RECORD.iter_unpack(records)), strict=True)
    )


def of_trial(trace: bytes, traced: range) -> dict[int, SiteTrace]:
    pairs = zip(traced, RECORD.iter_unpack(trace), strict=True)
    return {site: SiteTrace._make(record) for site, record in pairs if record[0]}


def ended_while_reading(trace: bytes) -> bool:
    """Whether the process ended in the midst of reading a value for the trace."""
    return any(sketch & _READING for sketch in memoryview(trace).cast("Q")[1::2])


def summed(traces: Iterable[dict[int, SiteTrace]]) -> dict[int, SiteTrace]:
    """What the tests give if they run in one process. Of the sketches, only flags are kept."""
    total: dict[int, SiteTrace] = {}
    for trace in traces:
        for site, (runs, digest, sketch) in trace.items():
            a, b, c = total.get(site, (0, 0, 0))
            total[site] = SiteTrace((a + runs) % 2**32, (b + digest) % 2**32, (c | sketch) & 0xF)
    return total


def only_value(traces: Sequence[SiteTrace]) -> str:
    """As Rust, such as `0` or `Some(..)`, if the site had no other value."""
    sketches = [trace.sketch for trace in traces if trace.sketch]
    wrappers, contents = {s & 0xF0 for s in sketches}, {s >> 8 for s in sketches}
    if len(wrappers) != 1 or not all(trace.is_reliable for trace in traces):
        return ""
    content = _spelled(contents.pop()) if len(contents) == 1 else ""
    wrapper = _WRAPPERS.get(wrappers.pop())
    return f"{wrapper}({content or '..'})" if wrapper else content


def _spelled(content: int) -> str:
    kind, number = content & 0xFF, (content >> 8 ^ 1 << 47) - (1 << 47)
    if kind == _CHAR:
        return f"'{chr(number)}'" if 32 <= number < 127 else f"'\\u{{{number:x}}}'"
    words = {_UNIT: "()", _EMPTY: "empty", _NONE: "None", _BOOL: "true" if number else "false"}
    return (words | {_INTEGER: str(number), _FLOAT: f"{number}.0"}).get(kind, "")
