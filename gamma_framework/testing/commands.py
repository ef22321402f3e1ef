"""The conformance check of `gamma.commands`."""

import contextlib
import io
import os
from collections import Counter

from gamma_framework.api import Plugin, Subcommand
from gamma_framework.testing.rules import factory, require, unfailing


def check_command(plugin: Plugin[Subcommand]) -> None:
    """Checks a `gamma.commands` plugin, and raises `AssertionError` at the first broken rule.

    - It has no options class, and its function has a docstring and a keyword-only `context`.
    - Each of its `run_options` exists, and no two parameters share a flag.
    - Each parameter has help, and cyclopts can write the help page and the shell completions.

    The function is not called: use `run_command` for that.
    """
    from gamma_framework.front.cli.app import application
    from gamma_framework.front.cli.command_plugins import command_function

    require(
        getattr(plugin, "options", None) is None,
        "a command cannot have `options`",
        "give its function parameters instead",
    )
    command = factory(plugin, Subcommand, None)()
    require(command.function.__doc__, "the function has no docstring", "write one: it is the help")
    with unfailing("reading the parameters", "see `api.Subcommand`"):
        app = application({"checked": command_function(command)})
        arguments = app["checked"].assemble_argument_collection(parse_docstring=True)
    for flag, uses in Counter(name for each in arguments for name in each.names).items():
        require(uses == 1, f"two parameters have the flag `{flag}`", "rename or remove one")
    for argument in arguments:
        require(
            argument.parameter.help,
            f"`{argument.name}` has no help",
            "annotate it with `cyclopts.Parameter(help=...)`",
        )
    with unfailing("writing the help"), contextlib.redirect_stdout(io.StringIO()):
        app.help_print(["checked"])
        app.generate_completion(shell="bash")


def run_command(plugin: Plugin[Subcommand], *args: str | os.PathLike[str]) -> None:
    """Runs a command in this process with a real context. The plugin need not be installed.

    It prints to `sys.stdout` and `sys.stderr`. A failure is raised as a `GammaError`.
    """
    from gamma_framework.front.cli.app import call
    from gamma_framework.front.cli.command_plugins import command_function

    function = command_function(factory(plugin, Subcommand, None)())
    call({"command": function}, ["command", *(os.fspath(arg) for arg in args)])
