"""`gamma plugins`."""

from gamma_framework.cli.printing import print_table
from gamma_framework.registry.plugins import KINDS, installed


def show_plugins() -> None:
    """Show the installed plugins, and the distribution that each comes from."""
    rows = [
        (kind.noun, entry.name, entry.distribution, entry.plugin.summary)
        for kind in KINDS
        for entry in installed(kind).values()
    ]
    print_table([("KIND", "NAME", "DISTRIBUTION", "SUMMARY"), *rows])
