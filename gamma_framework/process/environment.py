"""What Gamma changes in the environment that Cargo gives a test."""

from collections.abc import Mapping

from gamma_framework.model.trial import Launch, Need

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
SURVEY = "GAMMA_SURVEY"
"""Names the packages that the rustc wrapper only checks."""
CHECKS = "GAMMA_CHECKS"
"""The folder in which the rustc wrapper writes down its commands for the workspace."""
_USUAL_STACK = 2 << 20
LARGE_STACK = 64 << 20
"""In bytes, for a test that has `Need.LARGE_STACK`."""
# Each would make a snapshot test accept whatever a mutant gives it.
_NO_SNAPSHOT_UPDATES = {"INSTA_UPDATE": "no", "INSTA_FORCE_PASS": "0"}
_SNAPSHOT_UPDATES = ("INSTA_FORCE_UPDATE", "INSTA_FORCE_UPDATE_SNAPSHOTS", "UPDATE_EXPECT")
_OVERWRITES = ("TRYBUILD", "TRYCMD", "SNAPSHOTS")


def building_everything(env: Mapping[str, str]) -> dict[str, str]:
    """Removes the variables that skip packages, since a test that runs Cargo may need any."""
    return {name: v for name, v in env.items() if not name.startswith((SPARED, DOCTESTS_OF))}


def with_smaller_stack(launch: Launch) -> Launch:
    """Optimised frames are smaller, and must not hide an overflow of the unoptimised ones."""
    own = launch.env.get("RUST_MIN_STACK", "")
    return launch.with_env(RUST_MIN_STACK=str((int(own) if own.isdecimal() else _USUAL_STACK) // 4))


def for_tests(inherited: Mapping[str, str], needs: Need = Need.NOTHING) -> dict[str, str]:
    """An environment with the few changes that every test run needs."""
    if BUILDING in inherited:
        return dict(inherited)
    env = {**building_everything(inherited), **_NO_SNAPSHOT_UPDATES}
    for name in _SNAPSHOT_UPDATES:
        env.pop(name, None)
    for name in _OVERWRITES:
        if env.get(name) == "overwrite":
            del env[name]
    # Printing a backtrace makes a failing test about fifty times as slow.
    env["RUST_BACKTRACE"] = "0"
    if Need.SHRINKING not in needs:
        # The first failing input decides the test, and shrinking it can take minutes.
        env["PROPTEST_MAX_SHRINK_ITERS"] = "0"
    if Need.OUTPUT in needs:
        env["RUST_TEST_NOCAPTURE"] = "1"
    if Need.LARGE_STACK in needs:
        own = env.get("RUST_MIN_STACK", "")
        env["RUST_MIN_STACK"] = str(max(LARGE_STACK, 8 * int(own) if own.isdecimal() else 0))
    return env
