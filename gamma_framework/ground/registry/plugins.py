"""Entry points, loaded through stevedore and checked before anything relies on them."""

import contextlib
import importlib
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any, Generic, NoReturn, TypeVar

from attrs import frozen
from stevedore import ExtensionManager

from gamma_framework import api
from gamma_framework.ground.model.errors import GammaError, UsageError, suggestion
from gamma_framework.ground.settings.options import DEFAULT_HARNESS

T = TypeVar("T")


@frozen
class Kind(Generic[T]):
    group: str
    noun: str
    contract: type
    example: str
    """A folder of `plugins/` to install when there is none of this kind."""


MUTATORS: Kind[api.Family] = Kind("gamma.mutators", "mutator", api.Family, "operators")
PROVERS: Kind[api.Prover] = Kind("gamma.provers", "prover", api.Prover, "equivalence")
HARNESSES: Kind[api.Harness] = Kind("gamma.harnesses", "harness", api.Harness, DEFAULT_HARNESS)
CONTAINMENT: Kind[api.Containment] = Kind(
    "gamma.containment",
    "containment",
    api.Containment,
    "jobobject" if os.name == "nt" else "pgroup",
)
SINKS: Kind[api.Sink] = Kind("gamma.sinks", "sink", api.Sink, "console")
EXECUTORS: Kind[api.Executor] = Kind("gamma.executors", "executor", api.Executor, "local")
ANALYSES: Kind[api.Analysis] = Kind("gamma.analyses", "analysis", api.Analysis, "findings")
KINDS: tuple[Kind[Any], ...] = (
    *(MUTATORS, PROVERS, HARNESSES, CONTAINMENT),
    *(SINKS, EXECUTORS, ANALYSES),
)
"""The kinds that a campaign uses."""
COMMANDS: Kind[api.Subcommand] = Kind("gamma.commands", "command", api.Subcommand, "merge")
"""Loaded one at a time, by `load_command`."""
_FOREIGN_CONFIGS = "gamma.foreign_configs"
_LIBRARIES = {"cgroup": ("sandbox",), "pgroup": ("sandbox",)}
"""The other folders of `plugins/` that a plugin needs."""
# One pass over the installed distributions serves every group.
_entry_points = cache(entry_points)


@frozen
class Installed:
    name: str
    distribution: str
    package: str
    """The top-level Python package that holds it."""
    plugin: api.Plugin[Any]

    def __str__(self) -> str:
        return f"plugin `{self.name}` from {self.distribution}"


@cache
def _in_group(group: str) -> list[EntryPoint]:
    return list(_entry_points().select(group=group))


class _Manager(ExtensionManager[Any]):
    def __init__(self, group: str, only: str | None) -> None:
        self._only = only
        super().__init__(group, on_load_failure_callback=_refuse)

    def list_entry_points(self) -> list[EntryPoint]:
        # Stevedore's own cache goes stale when a plugin is installed or removed.
        return [entry for entry in _in_group(self.namespace) if self._only in (None, entry.name)]


@cache
def _distribution(found: Distribution | None) -> str:
    return "{Name} {Version}".format_map(found.metadata) if found else "an unknown distribution"


def broken(which: object, fault: str) -> UsageError:
    return UsageError(f"{which} {fault}", help="upgrade or uninstall that distribution")


def _refuse(_: object, entry: EntryPoint, error: BaseException) -> NoReturn:
    which = f"plugin `{entry.name}` from {_distribution(entry.dist)}"
    raise broken(which, f"does not load: {type(error).__name__}: {error}")


@cache
def installed(kind: Kind[Any], only: str | None = None) -> Mapping[str, Installed]:
    """By name, in an order that does not depend on how they were installed.

    With `only`, no plugin of another name is imported.
    """
    found: dict[str, Installed] = {}
    manager = _Manager(kind.group, only)
    for extension in sorted(manager, key=lambda extension: extension.name):
        origin = _distribution(extension.entry_point.dist)
        package = extension.entry_point.module.partition(".")[0]
        entry = Installed(extension.name, origin, package, extension.plugin)  # type: ignore[arg-type]
        if not isinstance(extension.plugin, api.Plugin):
            raise broken(entry, "is not a `gamma_framework.api.Plugin`")
        if entry.plugin.api != api.API_VERSION:
            raise broken(entry, f"needs API {entry.plugin.api}, and Gamma has {api.API_VERSION}")
        if entry.name in found:
            raise broken(entry, f"has the name of the {found[entry.name]}")
        found[entry.name] = entry
    return found


def _create(kind: Kind[T], entry: Installed, arguments: Sequence[object]) -> T:
    try:
        made: T = entry.plugin.create(*arguments)
    except GammaError:
        raise
    except Exception as error:
        raise broken(entry, f"does not start: {type(error).__name__}: {error}") from error
    if not isinstance(made, kind.contract):
        raise broken(entry, f"does not make a `{kind.contract.__name__}`")
    return made


def command_names() -> dict[str, str]:
    """The distribution of each command plugin, by name. This imports none of them."""
    return dict(sorted((e.name, _distribution(e.dist)) for e in _in_group(COMMANDS.group)))


def load_command(name: str) -> tuple[Installed, api.Subcommand]:
    """Imports this command plugin and no other. `name` is one of `command_names`."""
    try:
        entry = installed(COMMANDS, name)[name]
        if entry.plugin.options is not None:
            raise broken(entry, "has `options`, but a command takes flags instead")
        return entry, _create(COMMANDS, entry, ())
    except (SystemExit, AssertionError) as error:
        # Stevedore lets these two through.
        which = f"plugin `{name}` from {command_names()[name]}"
        raise broken(which, f"does not load: {type(error).__name__}: {error}") from None


def foreign_configs() -> dict[str, str]:
    """Other tools' configuration files, each with the command that translates it."""
    commands = {entry.value: entry.name for entry in _in_group(COMMANDS.group)}
    return {e.name: commands[e.value] for e in _in_group(_FOREIGN_CONFIGS) if e.value in commands}


class Registry:
    def __init__(self, options: Mapping[str, Mapping[str, object]]) -> None:
        """`options` holds the `[plugins.NAME]` tables."""
        self._options = options
        self._preloads: list[str] = []
        for name in options:
            self._check_table(name)

    def _check_table(self, name: str) -> None:
        entries = [entry for kind in KINDS for entry in installed(kind).values()]
        owners = [entry for entry in entries if entry.name == name]
        if not owners:
            hint = suggestion(name, (entry.name for entry in entries))
            raise UsageError(f"[plugins.{name}] names no installed plugin", help=hint)
        checked = [options for owner in owners for options in self._arguments(owner)]
        if self._options[name] and not checked:
            raise UsageError(f"[plugins.{name}]: this plugin has no options")

    def _arguments(self, entry: Installed) -> tuple[object, ...]:
        if entry.plugin.options is None:
            return ()
        from gamma_framework.ground.settings.strict import structure

        table = self._options.get(entry.name, {})
        fields = {key.replace("-", "_"): value for key, value in table.items()}
        return (structure(fields, entry.plugin.options, f"[plugins.{entry.name}]"),)

    def create(self, kind: Kind[T], name: str) -> T:
        entry = _find(kind, name)
        made = _create(kind, entry, self._arguments(entry))
        self._preloads += entry.plugin.preload
        return made

    def preload(self) -> None:
        """For the plugins made so far. An import that fails will fail again where it matters."""
        for module in self._preloads:
            with contextlib.suppress(Exception):
                importlib.import_module(module)

    def choose(
        self, kind: Kind[T], choices: Sequence[str] = (), defaults: Iterable[str] | None = None
    ) -> dict[str, T]:
        """The installed defaults, plus each `NAME` and less each `!NAME` in `choices`."""
        available = installed(kind)
        if defaults is None:
            defaults = (name for name, entry in available.items() if entry.plugin.default)
        names = set(defaults) & set(available)
        for choice in choices:
            name = _find(kind, choice.removeprefix("!")).name
            names = names - {name} if choice.startswith("!") else names | {name}
        return {name: self.create(kind, name) for name in sorted(names)}


def _how_to_install(folder: str) -> str:
    # By path: the plugins are on no index, where their names could be anyone's.
    folders = " ".join(f"./plugins/{name}" for name in (*_LIBRARIES.get(folder, ()), folder))
    return f"run `pip install {folders}` in a clone of Gamma"


def require(kind: Kind[Any]) -> Mapping[str, Installed]:
    if not installed(kind):
        raise UsageError(
            f"no {kind.noun} plugin is installed",
            help=f"{_how_to_install(kind.example)}, or install Gamma again "
            "without `GAMMA_PLUGINS` and without `--target`, which hides the bundled plugins",
        )
    return installed(kind)


def _find(kind: Kind[Any], name: str) -> Installed:
    available = require(kind)
    if name not in available:
        hint = suggestion(name, available) or (
            f"installed: {', '.join(available)}; "
            f"if it is one of Gamma's own, {_how_to_install(name)}"
        )
        raise UsageError(f"no {kind.noun} plugin is named `{name}`", help=hint)
    return available[name]
