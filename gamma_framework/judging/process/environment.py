"""What Gamma changes in the environment of Cargo, and of a test."""

import os
from collections.abc import Mapping
from functools import lru_cache

from gamma_framework.ground.model.trial import Launch, Need
from gamma_framework.judging.thresholds import LARGE_STACK, OPTIMISED_STACK_DIVISOR

OWN_BUILD = "GAMMA_OWN_BUILD"
"""The target folder of a Cargo that Gamma started. Without it, the wrapper changes no setting."""
PROFILE = "GAMMA_PROFILE"
"""The folder in there that this Cargo builds in."""
NO_DEBUG = "GAMMA_NO_DEBUG"
"""Tells the rustc wrapper to leave out debug information."""
INCREMENTAL = "GAMMA_INCREMENTAL"
"""Tells the rustc wrapper `Recipe.incremental`."""
USER_WRAPPER = "GAMMA_USER_WRAPPER"
"""The user's own rustc wrapper, which Gamma's runs."""
FOR_TESTS = "GAMMA_FOR_TESTS_"
"""With a variable's name after it: its value in a test, which is empty if it is to be unset."""
SPARED = "GAMMA_SPARED_"
"""With `NAME@VERSION` after it, tells the rustc wrapper not to build that package."""
DOCTESTS_OF = "GAMMA_DOCTESTS_OF"
"""Tells the rustdoc wrapper the only packages whose doctests to compile."""
BUILDING = "GAMMA_BUILDING"
"""Marks one of Gamma's own builds, even if it runs as a trial."""
ENDS_LONG_EVALUATION = "GAMMA_ENDS_LONG_EVALUATION"
"""Tells the rustc wrapper to fail where a constant takes too long, as a plain build would."""
OPTIMISING = "GAMMA_OPTIMISING"
"""Tells the rustc wrapper to optimise the packages of the workspace."""
WARNS = "GAMMA_WARNS"
"""Tells the rustc wrapper to report each lint that fires, as a warning."""
SURVEY = "GAMMA_SURVEY"
"""Names the packages that the rustc wrapper only checks."""
CHECKS = "GAMMA_CHECKS"
"""The folder in which the rustc wrapper writes down its commands for the workspace."""
_OF_OWN_BUILD = (
    OWN_BUILD,
    PROFILE,
    NO_DEBUG,
    INCREMENTAL,
    FOR_TESTS,
    SPARED,
    DOCTESTS_OF,
    OPTIMISING,
    WARNS,
)
# Gamma may itself be running under Gamma, or in a git hook.
_NOT_THE_USERS = (*_OF_OWN_BUILD, BUILDING, "GAMMA_SLOT", USER_WRAPPER)
_OF_GIT_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_USUAL_STACK = 2 << 20
# Each would make a snapshot test accept whatever a mutant gives it.
_NO_SNAPSHOT_UPDATES = {"INSTA_UPDATE": "no", "INSTA_FORCE_PASS": "0"}
_SNAPSHOT_UPDATES = ("INSTA_FORCE_UPDATE", "INSTA_FORCE_UPDATE_SNAPSHOTS", "UPDATE_EXPECT")
_OVERWRITES = ("TRYBUILD", "TRYCMD", "SNAPSHOTS")


def of_user() -> dict[str, str]:
    """The environment in which the user's own `cargo test` would run."""
    names = (name for name in os.environ if not name.startswith(_NOT_THE_USERS))
    return {name: os.environ[name] for name in names if name not in _OF_GIT_HOOK}


def with_smaller_stack(launch: Launch) -> Launch:
    own = launch.env.get("RUST_MIN_STACK", "")
    usual = int(own) if own.isdecimal() else _USUAL_STACK
    return launch.with_env(RUST_MIN_STACK=str(usual // OPTIMISED_STACK_DIVISOR))


def for_tests(inherited: Mapping[str, str], needs: Need = Need.NOTHING) -> dict[str, str]:
    """An environment with the few changes that every test run needs."""
    return dict(_for_tests(tuple(inherited.items()), needs))


@lru_cache(maxsize=256)
def _for_tests(variables: tuple[tuple[str, str], ...], needs: Need) -> Mapping[str, str]:
    inherited = dict(variables)
    if BUILDING in inherited:
        return dict(inherited)
    env = {name: v for name, v in inherited.items() if not name.startswith(_OF_OWN_BUILD)}
    own = {n.removeprefix(FOR_TESTS): v for n, v in inherited.items() if n.startswith(FOR_TESTS)}
    if Need.USER_ENVIRONMENT in needs:
        own["RUSTC_WRAPPER"] = env.get(USER_WRAPPER, "")
        env = {n: v for n, v in env.items() if n in os.environ or not n.startswith("GAMMA_")}
    else:
        # Printing a backtrace makes a failing test about fifty times as slow.
        own["RUST_BACKTRACE"] = "0"
        # Code that captures one itself asks this variable first.
        own["RUST_LIB_BACKTRACE"] = env.get("RUST_LIB_BACKTRACE", env.get("RUST_BACKTRACE", ""))
    env |= own | _NO_SNAPSHOT_UPDATES
    for name in (*_SNAPSHOT_UPDATES, *(name for name in own if not own[name])):
        env.pop(name, None)
    for name in _OVERWRITES:
        if env.get(name) == "overwrite":
            del env[name]
    if Need.SHRINKING not in needs:
        # The first failing input decides the test, and shrinking it can take minutes.
        env["PROPTEST_MAX_SHRINK_ITERS"] = "0"
    if Need.OUTPUT in needs:
        env["RUST_TEST_NOCAPTURE"] = "1"
    if Need.LARGE_STACK in needs:
        stack = env.get("RUST_MIN_STACK", "")
        env["RUST_MIN_STACK"] = str(max(LARGE_STACK, 8 * int(stack) if stack.isdecimal() else 0))
    return env
