"""`gamma plant`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.cli.arguments import check_range
from gamma_framework.cli.printing import print_lines, warn
from gamma_framework.config.configuration import ENTRIES
from gamma_framework.config.options import size_of
from gamma_framework.model.errors import UsageError
from gamma_framework.model.text import counted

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
) -> None:
    """Try hand-written mutations against any test command, in any language."""
    from gamma_framework.plant.run import Options, run_spec
    from gamma_framework.plant.spec import read_spec, take_shard
    from gamma_framework.plant.verdicts import Verdict
    from gamma_framework.process.parallel import cores

    check_range(jobs=jobs)
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise UsageError(f"`--timeout` must be a number of seconds above 0, not {timeout}")
    if memory_limit is not None:
        ENTRIES["memory_limit"].checked(memory_limit, "`--memory-limit`")
    memory = size_of(memory_limit) if memory_limit else None
    found, notes = read_spec(spec)
    warn(notes)
    if shard is not None:
        whole, found = len(found.mutations), take_shard(found, shard)
        _say(f"Shard {shard}: {len(found.mutations)} of {counted(whole, 'mutation')}")
    tally: Counter[Verdict] = Counter()
    with run_spec(found, Options(jobs or min(cores(), 2), timeout, memory), _say) as results:
        for mutation, result in zip(found.mutations, results, strict=True):
            tally[result.verdict] += 1
            reason = f" ({result.reason})" if result.reason else ""
            print_lines([f"{result.verdict:<16}  {mutation.name}{reason}"])
            sys.stdout.flush()
    counts = ", ".join(f"{tally[kind]} {kind.lower().replace('_', ' ')}" for kind in Verdict)
    print_lines([f"{counted(len(found.mutations), 'mutation')}: {counts}"])


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
