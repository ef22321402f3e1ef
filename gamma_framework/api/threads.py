"""A project's limit on how many of its tests run at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from attrs import frozen

from gamma_framework.api.harnesses import Build
from gamma_framework.ground.model.suite import Suite, with_thread_limit


@frozen
class ThreadLimit:
    """At most `count` tests run at once, in the suites of every harness together."""

    count: int
    setting: str
    """What asks for it, as the user would recognise it."""

    def apply(self, build: Build, suites: Sequence[Suite]) -> list[Suite]:
        """Gives `suites` under this limit, and tells the user if tests then run one at a time."""
        if self.count == 1 and suites:
            build.warn(f"tests run one at a time, because of {self.setting}")
        return [with_thread_limit(suite, self.count) for suite in suites]


def requested_thread_limit(
    test_args: Sequence[str], environments: Iterable[Mapping[str, str]]
) -> ThreadLimit | None:
    """From `--test-threads`, or else the lowest `RUST_TEST_THREADS` that any test is given."""
    words = [part for word in test_args for part in word.split("=", 1)]
    given = [value for flag, value in pairwise(words) if flag == "--test-threads"]
    name = "--test-threads" if given else "RUST_TEST_THREADS"
    values = given or [env.get(name, "") for env in environments]
    # The test executable itself refuses any other value.
    counts = [int(value) for value in values if re.fullmatch(r"\+?0*[1-9][0-9]*", value)]
    return ThreadLimit(min(counts), f"`{name}={min(counts)}`") if counts else None
