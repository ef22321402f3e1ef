"""The commands, and the reading of the command line."""

from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from gamma_framework import __version__
from gamma_framework.campaign.configuration import ENTRIES, GROUPS, configure
from gamma_framework.campaign.survey import Survey
from gamma_framework.cli.clean import clean
from gamma_framework.cli.completions import completions
from gamma_framework.cli.doctor import doctor
from gamma_framework.cli.explain import explain
from gamma_framework.cli.gate import gate
from gamma_framework.cli.listing import list_things
from gamma_framework.cli.merge import merge
from gamma_framework.cli.options import Flags, with_options
from gamma_framework.cli.plant import plant
from gamma_framework.cli.plugins import show_plugins
from gamma_framework.cli.printing import print_lines, warn
from gamma_framework.cli.recheck import audit, reproduce
from gamma_framework.model.errors import UsageError, suggestion

_OWN_FLAGS = ("-h", "--help", "-V", "--version")
_LIVE = ("control", "source", "output", "cache", "dir", "manifest_path", "sinks", "no_relaunch")


@with_options(*GROUPS)
def run(*, flags: Flags) -> None:
    """Plant mutants, and report those that no test notices.

    Arguments after `--` go to the test executables.
    """
    from gamma_framework.campaign.pipeline import resume_campaign, run_campaign

    project, settings = configure(flags)
    if settings.control.resume_testing:
        if settings.control.dry_run:
            raise UsageError("`--resume-testing` and `--dry-run` contradict each other")
        frozen = (ENTRIES[name] for name in flags if name not in _LIVE)
        if stale := [entry.flag for entry in frozen if entry.group not in _LIVE]:
            warn([f"a resumed campaign keeps its own settings, and ignores {', '.join(stale)}"])
        resume_campaign(project, settings)
    elif settings.control.dry_run:
        population = Survey(project, settings).population()
        warn(population.notes)
        print_lines(mutant.listing for mutant in population.mutants)
    else:
        run_campaign(project, settings)


COMMANDS: dict[str, Callable[..., None]] = {
    "run": run,
    "list": list_things,
    "explain": explain,
    "reproduce": reproduce,
    "audit": audit,
    "plant": plant,
    "merge": merge,
    "gate": gate,
    "clean": clean,
    "doctor": doctor,
    "plugins": show_plugins,
    "completions": completions,
}


def application() -> App:
    app = App(
        name="gamma",
        help="A mutation tester for Rust. With no command, `run` is implied.",
        version=f"gamma {__version__}",
        version_flags=_OWN_FLAGS[2:],
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
    )
    for name, command in COMMANDS.items():
        app.command(command, name=name)
    return app


def dispatch(argv: Sequence[str]) -> None:
    words = _normalised(argv)
    try:
        application()(words, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise UsageError(str(error), help=f"see `gamma {words[0]} --help`") from None


def _normalised(argv: Sequence[str]) -> list[str]:
    # Cargo starts `cargo-gamma gamma ...`.
    words = list(argv[1:] if argv and argv[0] == "gamma" else argv)
    if not words or (words[0].startswith("-") and words[0] not in _OWN_FLAGS):
        words.insert(0, "run")
    if words[0] not in (*COMMANDS, *_OWN_FLAGS):
        hint = suggestion(words[0], COMMANDS) or "see `gamma --help`"
        raise UsageError(f"unknown command `{words[0]}`", help=hint)
    if words[0] in ("run", "audit", "reproduce") and "--" in words:
        at = words.index("--")
        words[at:] = [f"--cargo-test-arg={word}" for word in words[at + 1 :]]
    return words
