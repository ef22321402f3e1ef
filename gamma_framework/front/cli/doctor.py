"""`gamma doctor`."""

from gamma_framework.api.printing import print_lines
from gamma_framework.front.cli.options import Flags, with_options
from gamma_framework.ground.model.errors import CampaignError, Exit, GammaError, UsageError
from gamma_framework.ground.model.text import counted


@with_options(
    *("--dir", "--manifest-path", "--package", "--workspace", "--cache-dir", "--nextest"),
    *("--containment", "--allow-unprotected", "Features", "Configuration"),
)
def doctor(*, flags: Flags) -> None:
    """Check the toolchain, the plugins, containment, the workspace and the configuration."""
    from gamma_framework.front.cli.checkup import CHECKS

    statuses = []
    for area, check in CHECKS.items():
        try:
            for found in check(flags):
                _print_finding(found.level, area, found.message, found.remedy)
        except GammaError as error:
            remedy = error.help or "correct that, and run `gamma doctor` again"
            _print_finding("error", area, error.message, remedy, error.detail)
            statuses.append(error.status)
    if statuses:
        failure = UsageError if set(statuses) == {Exit.USAGE} else CampaignError
        raise failure(f"{counted(len(statuses), 'check')} failed")


def _print_finding(level: str, area: str, message: str, remedy: str, detail: str = "") -> None:
    print_lines([f"{level:7} {area:13} {message}"])
    print_lines(f"{'':21} | {line}" for line in detail.splitlines())
    if remedy:
        print_lines([f"{'':21} help: {remedy}"])
