"""How a trial runs. Each condition goes from cheap to faithful, which is as under `cargo test`."""

from enum import IntEnum
from typing import NamedTuple

from gamma_framework.ground.model.trial import Need


class Fidelity(IntEnum):
    """The build in which a trial runs."""

    OPTIMISED = 0
    GUARDED = 1
    PLAIN = 2
    """The edit is written into the source, and has a build of its own."""


class Company(IntEnum):
    """What may run beside a trial."""

    ANY = 0
    OWN_COPY = 1
    """Anything, since the trial has a copy of the workspace to itself."""
    APART = 2
    """Only tests that share no file or port with others."""
    ALONE = 3


class Patience(IntEnum):
    """How long a trial may take."""

    QUICK = 0
    """Finds a likely hang in milliseconds. It proves one only if the process repeats its state."""
    SHARE = 1
    """Its part of the time that slow tests get once another has hung."""
    FINAL = 2
    SHRINKING = 3
    """For a property test that may have failed already."""


class Conditions(NamedTuple):
    """How a trial runs. Its scope, such as one test or a suite, is in `Request.tests`."""

    build: Fidelity = Fidelity.GUARDED
    company: Company = Company.ANY
    patience: Patience = Patience.FINAL
    needs: Need = Need.NOTHING
    """Beside what its tests are known to need."""
    is_traced: bool = False
    resets_files: bool = False
    """Whether the test first runs with no mutant, to mend what it writes outside the workspace."""
    is_reset: bool = False
    """Whether it is that first run, whose temporary files the next must not find."""
    retries: bool = False
    """Whether the harness may retry a failed test, as the project asks."""
    counts: bool = True
    """False for an experiment, which says nothing of whether a test can be trusted."""
