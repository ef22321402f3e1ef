"""`gamma lsp`."""

from importlib.util import find_spec
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import CommandContext, Plugin, Subcommand, UsageError

# `gamma suggest` is given the same ones.
_OPTIONS = (
    *("--dir", "--manifest-path", "--package", "--workspace", "--artifact-dir", "--mutators"),
    *("--jobs", "--containment", "--allow-unprotected"),
    *("Features", "Build", "Cache", "Configuration"),
)


def lsp(
    *,
    stdio: Annotated[bool, Parameter(help="Changes nothing. Some editors add it.")] = False,
    context: CommandContext,
) -> None:
    """Be a language server on standard input and output, which shows findings in an editor."""
    if find_spec("pygls") is None:
        raise UsageError("`gamma lsp` needs pygls", help="install `gamma-framework[lsp]`")
    from gamma_lsp.server import serve

    serve(context)


PLUGIN = Plugin(lambda: Subcommand(lsp, _OPTIONS), api=1, summary="Shows findings in an editor")
