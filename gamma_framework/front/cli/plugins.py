"""`gamma plugins`."""

from gamma_framework.api import print_table
from gamma_framework.front.cli.app import RESERVED_NAMES
from gamma_framework.front.cli.command_plugins import load_all
from gamma_framework.ground.registry.plugins import COMMANDS, KINDS, installed


def show_plugins() -> None:
    """Show the installed plugins, and the distribution and package that each comes from."""
    found = [(kind, entry) for kind in KINDS for entry in installed(kind).values()]
    found += [(COMMANDS, entry) for entry, _ in load_all(RESERVED_NAMES)]
    rows = [
        (kind.noun, entry.name, entry.distribution, entry.package, entry.plugin.summary)
        for kind, entry in found
    ]
    print_table([("KIND", "NAME", "DISTRIBUTION", "PACKAGE", "SUMMARY"), *rows])
