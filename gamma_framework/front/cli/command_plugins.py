"""Turns `gamma.commands` plugins into functions that cyclopts can call."""

from collections.abc import Callable, Collection, Iterator

from cyclopts import App

from gamma_framework.api import CommandContext, GammaError, Subcommand, warn
from gamma_framework.front.cli.options import Flags, add_options
from gamma_framework.ground.registry.plugins import Installed, broken, command_names, load_command


def command_function(command: Subcommand) -> Callable[..., None]:
    """Raises whatever cyclopts or `inspect` finds wrong with the command's parameters."""

    def context(flags: Flags) -> CommandContext:
        from gamma_framework.front.pipeline.context import KernelContext

        return KernelContext(flags, command.reads_configuration)

    function = add_options(command.function, command.run_options, "context", context)
    App(default_command=function).assemble_argument_collection()
    return function


def load(name: str) -> tuple[Installed, Subcommand, Callable[..., None]]:
    entry, command = load_command(name)
    try:
        return entry, command, command_function(command)
    except Exception as error:
        raise broken(entry, f"has unusable parameters: {type(error).__name__}: {error}") from None


def load_all(reserved: Collection[str]) -> Iterator[tuple[Installed, Callable[..., None]]]:
    """Warns of each command that is broken or has a reserved name, and leaves it out."""
    for name, distribution in command_names().items():
        if name in reserved or name.startswith("-"):
            warn([f"plugin `{name}` from {distribution} is ignored: Gamma reserves that name"])
            continue
        try:
            entry, _, function = load(name)
        except GammaError as error:
            warn([error.message])
        else:
            yield entry, function
