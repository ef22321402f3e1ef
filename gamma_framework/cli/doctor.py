"""`gamma doctor`."""

from gamma_framework.api.printing import print_lines
from gamma_framework.cli.options import Flags, with_options
from gamma_framework.model.errors import CampaignError, Exit, UsageError
from gamma_framework.model.text import counted


@with_options(
    "dir",
    "manifest_path",
    "packages",
    "workspace",
    "features",
    "source",
    "cache_dir",
    "nextest",
    "containment",
)
def doctor(*, flags: Flags) -> None:
    """Check the toolchain, the plugins, containment, the workspace and the configuration."""
    from gamma_framework.cli.checkup import check_up

    errors = []
    for found in check_up(flags):
        lines = [f"{found.level:7} {found.area:13} {found.message}"]
        lines += [f"{'':21} | {line}" for line in found.detail.splitlines()]
        print_lines(lines + [f"{'':21} help: {found.remedy}"] * bool(found.remedy))
        errors += [found.status] * (found.level == "error")
    if errors:
        failure = UsageError if set(errors) == {Exit.USAGE} else CampaignError
        raise failure(f"{counted(len(errors), 'check')} failed")
