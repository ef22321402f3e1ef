"""Every number that can change a verdict, apart from the user's options.

Other numbers only order the work or choose between two ways to the same verdict.
"""

# Flaky tests. With these, a test that fails one run in ten keeps a kill in fewer than one
# campaign of a thousand.

ENOUGH_CONTROLS = 76
"""Passes with no mutant after which a test is trusted. 0.9 to this power is 0.0003."""
MOST_REPEATS = 3
"""How often a test that is not yet trusted must fail again on the same mutant."""
PASSES_PER_REPEAT = 24
"""Earlier passes that take the place of one repeat. 0.9 to this power is under 0.1."""
MOST_FAILURES = 5
"""Failures of one test on one mutant, none of which holds, before the mutant is `flaky`."""
TRIES = 3
"""Runs of a test that a signal from outside ends, or that fails in the baseline."""

# Tests that do not run the same code each time.

COVERAGE_RUNS = 16
"""Code that such a test misses in this many runs counts as not reached."""
LONGEST_TO_SAMPLE = 0.1
"""Seconds of CPU. A slower test whose values alone vary is not measured again, nor spared."""
TRIES_TO_REACH = 6
"""Further runs of a test that was seen to reach a mutant, and has now missed it."""
REPORTED_KILLER_RUNS = 10
"""In an audit, runs of the test that a report names as the killer."""

# Hangs and leaks.

FINAL_CPU = 2.0
"""Seconds, beside a multiple of the baseline's. One is the test's, and one pays for the guards."""
LEAST_WAIT = 2.0
"""Seconds for which a test may wait, however low the user sets the minimum."""
CPU_AFTER_A_HANG = 1.0
"""Once one test has hung, the other slow ones share this many seconds in which to fail."""
SHRINKING_CPU_FACTOR, SHRINKING_WALL_FACTOR = 30, 10
"""A property test that has failed runs again and again, to find a smaller input."""
LEAK_PROJECTION = 16
"""A test that is out of CPU time leaks if it would pass its ceiling in this many times as long."""
UNMEASURED_MEMORY = 2 << 30
"""The ceiling in bytes, where there was no baseline."""
MOST_SPEEDUP = 16.0
"""A second of an optimised trial never counts as more than this many unoptimised ones."""

# The stack, on which guards take room.

LARGE_STACK = 64 << 20
"""In bytes, for a second try after an overflow."""
STEPS_TO_OVERFLOW = 100
"""A crash that comes fewer steps than this after the original would have ended is no overflow."""
MORE_STEPS_WITH_ROOM = 4
"""An overflow of the large stack counts if it takes this many times the steps of the first."""
OPTIMISED_STACK_DIVISOR = 4
"""Optimised frames are smaller, and must not hide an overflow of the unoptimised ones."""

# Mutants that the compiler runs.

BUILD_FACTOR, SHORTEST_BUILD = 3, 20.0
"""A plain edit's build may take this many times the unedited one, and at least these seconds."""
BUILD_MEMORY = 4 << 30
"""In bytes."""
CONSTANT_STEPS = 2_000_000
"""rustc gives up on a constant after this many calls and turns of loops."""
