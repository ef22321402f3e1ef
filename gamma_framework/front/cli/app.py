"""The commands, and the reading of the command line."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name

from cyclopts import App, CycloptsError, Parameter

from gamma_framework import __version__
from gamma_framework.front.cli.short_help import SHORT_HELP
from gamma_framework.front.cli.streams import ignore_closed_pipes
from gamma_framework.ground.model.errors import UsageError, suggestion

_VERSION_FLAGS = ("-V", "--version")
_OWN_FLAGS = ("-h", "--help", *_VERSION_FLAGS)
_PASS_ON = frozenset({"-C", "--cargo-arg", "--cargo-test-arg"})
# These do nothing but print, so they stop when their reader does.
_PRINTING = ("list", "plugins", "completions")

# By name, so that a command imports no other. Plugins add the rest.
KERNEL_COMMANDS = {
    "run": "run:run",
    "list": "listing:list_things",
    "gate": "gate:gate",
    "hints": "hints:hints",
    "clean": "clean:clean",
    "doctor": "doctor:doctor",
    "plugins": "plugins:show_plugins",
    "completions": "completions:completions",
}
RESERVED_NAMES = (*KERNEL_COMMANDS, "help", "gamma")


def all_commands() -> dict[str, Callable[..., None]]:
    from gamma_framework.front.cli.command_plugins import load_all

    plugins = {entry.name: function for entry, function in load_all(RESERVED_NAMES)}
    return {name: _kernel_command(name) for name in KERNEL_COMMANDS} | plugins


def application(commands: Mapping[str, Callable[..., None]]) -> App:
    app = App(
        name="gamma",
        help="A mutation tester for Rust. With no command, `run` is implied.",
        version=f"gamma {__version__}",
        version_flags=_VERSION_FLAGS,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name, function in commands.items():
        app.command(function, name=name)
    return app


def dispatch(argv: Sequence[str]) -> None:
    # Cargo starts `cargo-gamma gamma ...`.
    words = list(argv[1:] if argv and argv[0] == "gamma" else argv)
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    colour = _take_colour(words)
    if not words or (words[0].startswith("-") and words[0] not in _OWN_FLAGS):
        words.insert(0, "run")
    name = words[0]
    if name in _OWN_FLAGS:
        commands = {} if name in _VERSION_FLAGS else all_commands()
        stops_on_closed_pipe = False
    else:
        function, stops_on_closed_pipe = _command(name)
        commands = {name: function}
        if "color" in inspect.signature(function).parameters:
            words[1:1] = colour
    if not stops_on_closed_pipe:
        ignore_closed_pipes()
    call(commands, words)


def call(commands: Mapping[str, Callable[..., None]], words: list[str]) -> None:
    """`words` starts with a command's name, or with one of Gamma's own flags."""
    name = words[0]
    takes = inspect.signature(commands[name]).parameters if name in commands else ()
    if "cargo_test_args" in takes and "--" in words:
        at = words.index("--")
        words = [*words[:at], *(f"--cargo-test-arg={word}" for word in words[at + 1 :])]
    if name == "run" and "-h" in words and "--help" not in words:
        print(SHORT_HELP, end="")
        return
    try:
        application(commands)(words, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise UsageError(str(error), help=f"see `gamma {name} --help`") from None


def _kernel_command(name: str) -> Callable[..., None]:
    function: Callable[..., None] = resolve_name(f"{__package__}.{KERNEL_COMMANDS[name]}")
    return function


def _command(name: str) -> tuple[Callable[..., None], bool]:
    """The command's function, and whether it stops when the reader of its output does."""
    if name in KERNEL_COMMANDS:
        return _kernel_command(name), name in _PRINTING
    from gamma_framework.front.cli.command_plugins import load
    from gamma_framework.ground.registry.plugins import command_names

    if name in RESERVED_NAMES or name not in command_names():
        hint = suggestion(name, {*KERNEL_COMMANDS, *command_names()}) or "see `gamma --help`"
        raise UsageError(f"unknown command `{name}`", help=hint)
    _, command, function = load(name)
    return function, command.stops_on_closed_pipe


def _take_colour(words: list[str]) -> list[str]:
    """`--color` may go with any command, and before it, as in Cargo. Most print no colour."""
    for at, word in enumerate(words):
        if word == "--":
            break
        if word.partition("=")[0] == "--color" and _PASS_ON.isdisjoint(words[at - 1 : at]):
            return [words.pop(at) for _ in words[at : at + 1 + ("=" not in word)]]
    return []
