"""Finds which tests must not run together, since parallel nextest processes do not coordinate.

nextest shows which group each test is in, but no other per-test setting. To learn those, it is
given a copy of the configuration in which each rule assigns a group instead. Filters, platforms,
precedence and inheritance then work as they do in the installed version.
"""

import re
from collections.abc import Callable, Iterator

import tomlkit
from attrs import evolve, frozen

from gamma_framework.api import Build, Launch, Resource, Suite
from gamma_nextest.configuration import Table, setting, threads

_GROUP = re.compile(r"group: (.+) \(max threads = (\S+)\)")
_TEST_INDENT = " " * 10
_SETUP = Resource("nextest-setup-scripts")
_YES, _NO = "yes", "no"


@frozen
class Constraints:
    _build: Build
    _configuration: Table
    _show_groups: Launch
    """`show-config test-groups`, for one executable."""

    def apply(self, suite: Suite) -> Suite:
        cases = set(suite.cases)
        groups = self._groups() if self._configuration.get("test-groups") else {}
        resources: dict[str, tuple[Resource, ...]] = {
            name: (group,) for name, group in groups.items() if name in cases
        }
        scripted = cases.intersection(self._groups_by_rule(_setup_rules))
        if scripted:
            self._build.warn(
                "nextest runs its setup scripts for every launch, so the tests that need one "
                "run one launch at a time"
            )
        resources |= {name: (*resources.get(name, ()), _SETUP) for name in sorted(scripted)}
        overridden = self._groups_by_rule(_heavy_rules)
        usual = _is_heavy(setting(self._configuration, suite.launch.env, "threads-required", 1))
        heavy = {name for name in cases if overridden.get(name, usual) == _YES}
        # Under nextest no test runs while a setup script does.
        return evolve(suite, resources=resources, solitary=tuple(sorted(heavy | scripted)))

    def _groups(self, *options: str) -> dict[str, Resource]:
        done = self._build.run(self._show_groups.extended(*options))
        found, group = {}, None
        for line in done.checked("nextest cannot show its test groups").splitlines():
            if line.startswith("group: "):
                # `@global` has no limit of its own.
                heading = _GROUP.fullmatch(line)
                group = Resource(heading[1], threads(heading[2])) if heading else None
            elif group and line.startswith(_TEST_INDENT):
                found[line.removeprefix(_TEST_INDENT)] = group
        return found

    def _groups_by_rule(self, rules_of: Callable[[Table], Iterator[Table]]) -> dict[str, str]:
        """By test, the group of the first rule that matches it."""
        profiles = self._configuration.get("profile", {})
        rules = {name: list(rules_of(profile)) for name, profile in profiles.items()}
        if not any(rules.values()):
            return {}
        copy = {
            **self._configuration,
            "test-groups": {name: {"max-threads": 1} for name in (_YES, _NO)},
            "profile": {
                name: {**profile, "overrides": [*rules[name], *_without_groups(profile)]}
                for name, profile in profiles.items()
            },
        }
        path = self._build.folder / "nextest-question.toml"
        path.write_text(tomlkit.dumps(copy), encoding="utf-8")
        return {name: group.name for name, group in self._groups(f"--config-file={path}").items()}


def _setup_rules(profile: Table) -> Iterator[Table]:
    return (_assigning(rule, _YES) for rule in profile.get("scripts", ()) if rule.get("setup"))


def _heavy_rules(profile: Table) -> Iterator[Table]:
    for rule in profile.get("overrides", ()):
        if "threads-required" in rule:
            yield _assigning(rule, _is_heavy(rule["threads-required"]))


def _is_heavy(threads_required: object) -> str:
    return _NO if threads_required == 1 else _YES


def _assigning(rule: Table, group: str) -> Table:
    return {key: rule[key] for key in ("filter", "platform") if key in rule} | {"test-group": group}


def _without_groups(profile: Table) -> Iterator[Table]:
    for rule in profile.get("overrides", ()):
        yield {key: value for key, value in rule.items() if key != "test-group"}
