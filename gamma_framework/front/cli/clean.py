"""`gamma clean`."""

from gamma_framework.api.printing import print_lines
from gamma_framework.front.cli.options import Flags, with_options
from gamma_framework.front.configuration import configure
from gamma_framework.rust.workspace.cache import claim, clear, contents, default_cache
from gamma_framework.rust.workspace.trimming import trim


@with_options("--dir", "--manifest-path", "--cache-dir", "Configuration")
def clean(*, flags: Flags) -> None:
    """Delete this workspace's scratch copy, builds and campaign state. Reports and hints stay."""
    project, settings = configure(flags)
    redirected = settings.cache.cache_dir
    redirected = redirected if redirected and redirected.exists() else None
    with claim(project.root, redirected) as cache:
        caches = dict.fromkeys((default_cache(project.root).resolve(), cache))
        used = [folder for folder in caches if contents(folder)]
        for folder in used:
            clear(folder)
        trimmed = trim(project.root)
    print_lines(
        [f"Cleaned {folder}" for folder in used] or ["Nothing is cached for this workspace"]
    )
    print_lines(f"Removed {part.value} of {workspace}" for workspace, part in trimmed)
