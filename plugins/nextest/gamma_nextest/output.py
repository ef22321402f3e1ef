"""Reads the events that nextest prints in libtest's JSON format."""

import re
import signal
from collections.abc import Collection

from attrs import evolve

from gamma_framework.api import Facts, Launch

_TESTS_FAILED = 100
# Not `json.loads`: nextest leaves a test's name unescaped, and a stopped run can end mid-line.
_EVENT = re.compile(
    r'^\{"type":"test","event":"(?P<event>started|ok|failed)","name":"[^$\n]*\$(?P<name>.*?)"'
    r'(?:\}\r?$|,"exec_time":[^,}]*(?P<late>,"reason":"time limit exceeded")?)',
    re.MULTILINE,
)
_TRIES = re.compile(r"#\d+$")
# The events show neither of these. What a test prints is indented by four spaces or more.
_GLOBAL_TIMEOUT = re.compile(r"^ {0,3}Cancell?ing due to global timeout", re.MULTILINE)
_SIGNAL = re.compile(r"^ *(?:TRY \d+ +)?(?:SIG)?([A-Z]+) \[ *\d", re.MULTILINE)
_OPTIONS = (
    "--message-format=libtest-json-plus",
    "--message-format-version=0.1",
    "--status-level=fail",
    "--final-status-level=none",
    "--success-output=never",
    "--failure-output=immediate",
)


def reporting(run: Launch) -> Launch:
    """Makes `cargo nextest run` print what `read_failure` reads."""
    env = {name: value for name, value in run.env.items() if name != "NEXTEST_NO_OUTPUT_INDENT"}
    return evolve(run, env=env).with_env(NEXTEST_EXPERIMENTAL_LIBTEST_JSON="1").extended(*_OPTIONS)


def read_failure(cases: Collection[str], exit_code: int | None, output: str) -> Facts:
    """For a run that did not succeed. `cases` are all those of the suite."""
    cancelled = _GLOBAL_TIMEOUT.search(output)
    if exit_code not in (None, _TESTS_FAILED) and not cancelled:
        return Facts(ok=False, fault=f"nextest exited with status {exit_code}")
    known, deadline = set(cases), cancelled.start() if cancelled else len(output)
    states: dict[str, str] = {}
    signals: set[int] = set()
    previous = 0
    for found in _EVENT.finditer(output):
        name = found["name"] if found["name"] in known else _TRIES.sub("", found["name"])
        late = found["event"] == "failed" and (found["late"] or found.start() > deadline)
        states[name] = "late" if late else found["event"]
        if states[name] == "failed":
            signals.add(_signal(output[previous : found.start()]))
        previous = found.end()

    def having(state: str) -> tuple[str, ...]:
        return tuple(name for name in states if states[name] == state)

    # An ignored test is reported as started too.
    unfinished = [name for name in having("started") if name in known]
    return Facts(
        ok=False,
        passed=having("ok"),
        failed=having("failed"),
        running=next(iter(having("late") or unfinished), None),
        timed_out=bool(cancelled or having("late")) and not having("failed"),
        signal=signals.pop() if len(signals) == 1 else 0,
    )


def _signal(before_event: str) -> int:
    """The status line of a failed test comes just before its event, and names any signal."""
    status = _SIGNAL.search(before_event)
    return signal.Signals.__members__.get(f"SIG{status[1]}", 0) if status else 0
