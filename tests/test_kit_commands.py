"""`check_command` rejects each way of breaking the contract."""

from typing import Annotated

import pytest
from attrs import evolve, make_class
from cyclopts import Parameter

from gamma_framework.api import Plugin, Subcommand, UsageError
from gamma_framework.testing import check_command, run_command


def sound(*, context):
    """Print the settings that were given."""
    print(*sorted(context.settings(given_only=True)))


def undocumented(*, context):
    pass


def without_context():
    """Do nothing."""


def positional_context(context):
    """Do nothing."""


def unexplained(*, top: int = 1, context):
    """Do nothing."""


def clashing(*, folder: Annotated[str, Parameter(name="--dir", help="A folder.")] = "", context):
    """Do nothing."""


def plugin(function, *run_options):
    return Plugin(lambda: Subcommand(function, run_options), api=1, summary="A command")


@pytest.mark.parametrize(
    ("broken", "fault"),
    [
        (Plugin(lambda: sound, api=1, summary="A command"), "is no `Subcommand`"),
        (evolve(plugin(sound), options=make_class("Empty", [])), "cannot have `options`"),
        (plugin(undocumented), "no docstring"),
        (plugin(without_context), "keyword-only parameter `context`"),
        (plugin(positional_context), "keyword-only parameter `context`"),
        (plugin(sound, "--nothing"), "no option or heading `--nothing`"),
        (plugin(unexplained), "`--top` has no help"),
        (plugin(clashing, "--dir"), "two parameters have the flag `--dir`"),
    ],
)
def test_a_broken_command_is_rejected(broken, fault):
    with pytest.raises(AssertionError, match=fault):
        check_command(broken)


def test_a_sound_command_passes_and_runs_with_the_options_that_it_names(capsys):
    made = plugin(sound, "--cargo-test-arg", "Features")
    check_command(made)
    run_command(made, "--all-features", "--", "--exact")
    assert capsys.readouterr().out == "all-features cargo-test-args\n"
    with pytest.raises(UsageError, match="--workspace"):
        run_command(made, "--workspace")
