"""All that the sweep needs, frozen when the baseline ends. `--resume-testing` starts from it."""

from collections.abc import Mapping

from attrs import Factory, frozen

from gamma_framework.config.options import Build, Features, Memory, Plugins, Tests
from gamma_framework.discovery.packages import Members
from gamma_framework.model.infection import Sensor
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.report import Report
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Activation, Need
from gamma_framework.model.verdict import Verdict
from gamma_framework.model.writes import Writes
from gamma_framework.trials.cases import Baseline
from gamma_framework.trials.requests import Group

BACKUP = "backup"
"""The folder of the cache with a copy of each of `RunPlan.entries`."""


@frozen
class StoredBuildSettings:
    """The settings with which a resumed campaign builds what it built before."""

    members: Members
    folder: str
    """Where Cargo ran."""
    features: Features
    build: Build
    copy_ignored: bool


@frozen
class StoredSettings:
    """The settings that can change a verdict."""

    tests: Tests
    memory: Memory
    plugins: Plugins
    plugin_options: Mapping[str, Mapping[str, object]]
    building: StoredBuildSettings | None = None
    """Format 1 has none."""


@frozen
class RunPlan:
    terms: StoredSettings
    draft: Report
    """The report so far. It has no results."""
    mutants: tuple[Mutant, ...]
    settled: Mapping[str, Verdict]
    """By id, the verdicts that need no trial."""
    activations: Mapping[str, Activation]
    controls: Mapping[str, Activation]
    sensors: Mapping[str, Sensor]
    reached_at: Mapping[str, int]
    groups: tuple[Group, ...]
    baseline: Baseline
    solitary: tuple[CaseId, ...]
    fickle: tuple[CaseId, ...]
    shared_jury: bool
    hints: Mapping[str, str]
    """By package, what to say if it has undetected mutants."""
    executables: Mapping[str, str]
    """The fingerprint of each file that trials run or load."""
    watched: tuple[str, ...]
    entries: Mapping[str, tuple[int, int, int]]
    flaky: tuple[CaseId, ...] = ()
    needs: tuple[tuple[CaseId, Need], ...] = ()
    writes: Writes = Writes()
    """What the baseline changed outside the scratch space."""
    packages: tuple[str, ...] = ()
    """Those whose tests judge in this round."""
    later_rounds: tuple[tuple[str, ...], ...] = ()
    earlier: Mapping[str, Verdict] = Factory(dict)
    """By id, what the rounds before this one gave the mutants that remain."""
    users: Mapping[str, tuple[str, ...]] = Factory(dict)
    """By package, those whose tests link it."""
