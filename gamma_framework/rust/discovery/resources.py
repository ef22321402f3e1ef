"""Which tests declare that they use a shared resource."""

from collections.abc import Iterable, Iterator, Sequence

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.suite import Resource
from gamma_framework.ground.syntax.directives import written_directives
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.rust.discovery.policy import string_argument


def declared_resources(
    sources: Iterable[tuple[str, bytes]], cases: Sequence[str]
) -> dict[str, tuple[Resource, ...]]:
    """By case, with the empty name for every case.

    A declaration goes to each test that has the item's name in its path, since macros can put a
    test anywhere below it. Sharing a resource with too many tests only costs time.
    """
    found: dict[str, tuple[Resource, ...]] = {}
    for file, source in sources:
        for item, resource in _declarations(file, source):
            named = [case for case in cases if item in case.replace("r#", "").split("::")]
            for case in named or [""]:
                found[case] = (*found.get(case, ()), resource)
    return found


def _declarations(file: str, source: bytes) -> Iterator[tuple[str | None, Resource]]:
    if b"resource" not in source or b"gamma" not in source:
        return
    for written in written_directives(parse(source)):
        if written.path == "gamma::resource":
            try:
                name = string_argument(written.rest.strip()[1:-1], "the name of a resource")
            except UsageError as error:
                line = Lines(source).position(written.span.start).line
                raise UsageError(f"{file}:{line}: {error.message}") from None
            item = written.governs and written.governs.get("name")
            yield item.text.removeprefix("r#") if item else None, Resource(name)
