"""`gamma completions`."""

import sys
from typing import Annotated, Literal

from cyclopts import Parameter


def completions(
    shell: Annotated[Literal["bash", "zsh", "fish", "powershell"], Parameter(help="The shell.")],
    /,
) -> None:
    """Print a script that completes Gamma's commands and options."""
    from gamma_framework.front.cli.app import all_commands, application

    sys.stdout.write(application(all_commands()).generate_completion(shell=shell))
