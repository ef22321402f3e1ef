"""`gamma watch`."""

from gamma_framework.api import CommandContext, Plugin, Subcommand

_OPTIONS = (
    *("--dir", "--manifest-path", "--package", "--workspace", "--artifact-dir", "--mutators"),
    *("--file", "--exclude-file", "--harness", "--containment", "--progress", "--color"),
    *("Features", "Build", "Cache", "Tests", "Memory", "Configuration"),
)


def watch(*, context: CommandContext) -> None:
    """After each save, judge what the edit can have changed, and print the difference."""
    from gamma_watch.watching import watch_project

    watch_project(context)


PLUGIN = Plugin(lambda: Subcommand(watch, _OPTIONS), api=1, summary="Judges again after each save")
