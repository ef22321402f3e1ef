"""The commands, and the reading of the command line."""

from collections.abc import Iterable, Sequence
from pkgutil import resolve_name

from cyclopts import App, CycloptsError, Parameter

from gamma_framework import __version__
from gamma_framework.cli.streams import ignore_closed_pipes
from gamma_framework.model.errors import UsageError, suggestion

_OWN_FLAGS = ("-h", "--help", "-V", "--version")
_PASS_ON = frozenset({"-C", "--cargo-arg", "--cargo-test-arg"})
# These do nothing but print, so they stop when their reader does.
_PRINTING = ("list", "explain", "plugins", "completions")

# By name, so that a command pays for no other's imports.
COMMANDS = {
    "run": "run:run",
    "list": "listing:list_things",
    "explain": "explain:explain",
    "reproduce": "recheck:reproduce",
    "audit": "recheck:audit",
    "plant": "plant:plant",
    "merge": "merge:merge",
    "gate": "gate:gate",
    "suppress": "suppress:suppress",
    "unsuppress": "suppress:unsuppress",
    "hints": "hints:hints",
    "migrate": "migrate:migrate",
    "clean": "clean:clean",
    "doctor": "doctor:doctor",
    "plugins": "plugins:show_plugins",
    "completions": "completions:completions",
}


def application(names: Iterable[str] = COMMANDS) -> App:
    app = App(
        name="gamma",
        help="A mutation tester for Rust. With no command, `run` is implied.",
        version=f"gamma {__version__}",
        version_flags=_OWN_FLAGS[2:],
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name in names:
        app.command(resolve_name(f"{__package__}.{COMMANDS[name]}"), name=name)
    return app


def dispatch(argv: Sequence[str]) -> None:
    words = _normalised(argv)
    if words[0] not in _PRINTING:
        ignore_closed_pipes()
    try:
        application(words[:1] if words[0] in COMMANDS else COMMANDS)(
            words, exit_on_error=False, print_error=False
        )
    except CycloptsError as error:
        raise UsageError(str(error), help=f"see `gamma {words[0]} --help`") from None


def _normalised(argv: Sequence[str]) -> list[str]:
    # Cargo starts `cargo-gamma gamma ...`.
    words = list(argv[1:] if argv and argv[0] == "gamma" else argv)
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    colour = _take_colour(words)
    if not words or (words[0].startswith("-") and words[0] not in _OWN_FLAGS):
        words.insert(0, "run")
    if words[0] not in (*COMMANDS, *_OWN_FLAGS):
        hint = suggestion(words[0], COMMANDS) or "see `gamma --help`"
        raise UsageError(f"unknown command `{words[0]}`", help=hint)
    words[1:1] = colour if words[0] in ("run", "merge") else []
    if words[0] in ("run", "audit", "reproduce") and "--" in words:
        at = words.index("--")
        words[at:] = [f"--cargo-test-arg={word}" for word in words[at + 1 :]]
    return words


def _take_colour(words: list[str]) -> list[str]:
    """`--color` may go with any command, and before it, as in Cargo. Most print no colour."""
    for at, word in enumerate(words):
        if word == "--":
            break
        if word.partition("=")[0] == "--color" and _PASS_ON.isdisjoint(words[at - 1 : at]):
            return [words.pop(at) for _ in words[at : at + 1 + ("=" not in word)]]
    return []
