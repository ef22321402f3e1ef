"""Tells a live campaign of each save."""

from collections.abc import Iterator
from pathlib import Path

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from gamma_framework.api import CampaignError, CommandContext, Project
from gamma_watch.printing import ChangePrinter

# An editor may save in several steps.
_QUIET_MILLISECONDS = 25


def watch_project(context: CommandContext) -> None:
    with context.console() as console:
        printer = ChangePrinter(console)
        with context.live_campaign(printer.show) as campaign:
            campaign.judge()
            for names in _saves(context.project()):
                if any(name.endswith((".rs", ".toml")) for name in names):
                    printer.expect_an_answer()
                campaign.judge_if_edited()


def _saves(project: Project) -> Iterator[list[str]]:
    usual = watchfiles.DefaultFilter()

    def may_matter(change: watchfiles.Change, name: str) -> bool:
        # The usual filter goes by the names of folders, and those above the project do not count.
        inside = name.removeprefix(str(project.root))
        return not Path(name).is_relative_to(project.target_dir) and usual(change, inside)

    while True:
        batches = watchfiles.watch(
            project.root,
            watch_filter=may_matter,
            step=_QUIET_MILLISECONDS,
            ignore_permission_denied=True,
        )
        try:
            yield from ([name for _, name in batch] for batch in batches)
        except WatchfilesRustInternalError as error:
            # It fails on a file whose name is not UTF-8.
            if "decode" not in str(error):
                raise CampaignError(f"the files cannot be watched: {error}") from None
        yield []
