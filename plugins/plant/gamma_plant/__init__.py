"""`gamma plant`: hand-written mutations, tried against any test command."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import (
    CommandContext,
    Plugin,
    Subcommand,
    UsageError,
    check_range,
    counted,
    print_lines,
    warn,
)

_LONGEST_TIMEOUT = 1e9


def plant(
    spec: Annotated[Path, Parameter(help="A JSON file: the test command, a control, mutations.")],
    /,
    *,
    jobs: Annotated[
        int,
        Parameter(
            name=("--jobs", "-j"),
            help="How many copies to test at once. Default: 1. With 0, one a core, at most 2.",
        ),
    ] = 1,
    shard: Annotated[
        str | None, Parameter(help="`i/n` takes every nth mutation from the ith, counting from 0.")
    ] = None,
    timeout: Annotated[
        float | None,
        Parameter(help="Seconds for one run of the tests. Default: derived from the baseline."),
    ] = None,
    memory_limit: Annotated[
        str | None,
        Parameter(help="A ceiling for one run, such as 2GiB. Default: derived from the baseline."),
    ] = None,
    context: CommandContext,
) -> None:
    """Try hand-written mutations against any test command, in any language."""
    from gamma_plant.run import PlantOptions, run_spec
    from gamma_plant.spec import read_spec, take_shard
    from gamma_plant.verdicts import PlantOutcome

    check_range(jobs=jobs)
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise UsageError(f"`--timeout` must be a number of seconds above 0, not {timeout}")
    memory = None if memory_limit is None else _bytes_of(memory_limit, context)
    found, notes = read_spec(spec)
    warn(notes)
    if shard is not None:
        whole, found = len(found.mutations), take_shard(found, shard)
        _say(f"Shard {shard}: {len(found.mutations)} of {counted(whole, 'mutation')}")
    tally: Counter[PlantOutcome] = Counter()
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    options = PlantOptions(jobs or min(len(usable) or os.cpu_count() or 1, 2), timeout, memory)
    with run_spec(found, options, _say, context) as results:
        for mutation, result in zip(found.mutations, results, strict=True):
            tally[result.verdict] += 1
            reason = f" ({result.reason})" if result.reason else ""
            print_lines([f"{result.verdict:<16}  {mutation.name}{reason}"])
            sys.stdout.flush()
    counts = ", ".join(f"{tally[kind]} {kind.lower().replace('_', ' ')}" for kind in PlantOutcome)
    print_lines([f"{counted(len(found.mutations), 'mutation')}: {counts}"])


def _bytes_of(limit: str, context: CommandContext) -> int:
    import humanfriendly

    if wanted := context.check_setting("memory-limit", limit):
        raise UsageError(f"`--memory-limit` must be {wanted}, not {limit}")
    # As for `gamma run`, 2GB is decimal, and 2G and 2GiB are binary.
    is_binary = "i" in limit.lower() or "b" not in limit.lower()
    return int(humanfriendly.parse_size(limit, binary=is_binary))


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


PLUGIN = Plugin(
    lambda: Subcommand(plant),
    api=1,
    summary="Tries hand-written mutations against any test command",
)
