"""What a package's source shows about its names and types."""

from collections.abc import Iterable

from gamma_framework.syntax.tree import Node


class PackageFacts:
    def __init__(self, roots: Iterable[Node]) -> None:
        self._roots = tuple(roots)
