"""Says which sites of a finished build show the effects of each mutant."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping

from gamma_framework.ground.model.text import brief
from gamma_framework.ground.model.traces import TracedFunction, Watch
from gamma_framework.ground.syntax.tokens import one_line
from gamma_framework.rust.instrument.guard_plan import Function, Site
from gamma_framework.rust.instrument.rendered import Rendered

# The numbers of a function that an earlier run built may lie far apart, and each costs a record.
_MOST_RECORDS = 4096


def watches_of(
    files: Mapping[str, Rendered], sources: Mapping[str, bytes]
) -> tuple[dict[int, TracedFunction], dict[int, Watch]]:
    """Both are by the number of a site."""
    functions: dict[int, TracedFunction] = {}
    watches: dict[int, Watch] = {}
    for name, rendered in files.items():
        written = {site for _, site in rendered.sites}
        for function in rendered.traced:
            first, last = min(function.numbers), max(function.numbers)
            if last - first < _MOST_RECORDS:
                sites = _in_order(written.intersection(function.sites.values()))
                numbers, result = tuple(site.number for site in sites), function.result
                functions[function.number] = TracedFunction(
                    numbers, result.site if result else None, first, last
                )
                watches |= _watches(function, sites, sources[name])
    return functions, watches


def _in_order(sites: Iterable[Site]) -> list[Site]:
    return sorted(sites, key=lambda site: (site.span.start, -site.span.end, site.number))


def _watches(function: Function, sites: list[Site], source: bytes) -> Iterator[tuple[int, Watch]]:
    yield function.number, Watch((0, len(sites)))
    for index, site in enumerate(sites):
        end = max(index + 1, bisect_left(sites, site.span.end, key=lambda s: s.span.start))
        value, condition = site.value, site.condition
        code = source[value.span.start : value.span.end][:400] if value else b""
        yield (
            site.number,
            Watch(
                (index + 1, end),
                value.number if value else None,
                condition.number if condition else None,
                brief(one_line(code.decode(errors="ignore"))),
            ),
        )
