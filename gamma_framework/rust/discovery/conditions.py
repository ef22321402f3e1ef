"""Whether an item is compiled into the product, going by its attributes."""

from collections.abc import Iterable, Iterator
from functools import cache

from gamma_framework.ground.syntax.attributes import Meta, parse_meta
from gamma_framework.ground.syntax.cfg import ANY_BUILD, Cfg
from gamma_framework.ground.syntax.tree import Node

_TEST_ATTRIBUTES = frozenset(
    {"test", "bench", "rstest", "fixture", "test_case", "test_matrix", "quickcheck", "proptest"}
    | {"wasm_bindgen_test", "async_test"}
)


def applied(metas: Iterable[Meta], cfg: Cfg) -> Iterator[tuple[Meta, tuple[Meta, ...]]]:
    """Attributes with `cfg_attr` unwrapped, each with the undecided predicates around it."""
    for meta in metas:
        if meta.path != "cfg_attr" or not meta.arguments:
            yield meta, ()
        elif (holds := cfg.holds(meta.arguments[0])) is not False:
            own = () if holds else meta.arguments[:1]
            yield from ((inner, own + more) for inner, more in applied(meta.arguments[1:], cfg))


def conditions(metas: Iterable[Meta], cfg: Cfg) -> tuple[str, ...] | None:
    """The predicates that are still undecided, or `None` for test code and excluded code."""
    undecided = []
    for meta, premises in applied(metas, cfg):
        if meta.path.rpartition("::")[2] in _TEST_ATTRIBUTES:
            return None
        if meta.path == "cfg" and meta.arguments:
            predicate = meta.arguments[0]
            if premises:
                unless = Meta("not", arguments=(Meta("all", arguments=premises),))
                predicate = Meta("any", arguments=(unless, predicate))
            if cfg.holds(predicate, test=None if cfg.unknown else False) is False:
                return None
            if cfg.holds(predicate) is None:
                undecided.append(str(predicate))
    return tuple(undecided)


def macro_conditions(items: Node, cfg: Cfg) -> tuple[str, ...] | None:
    """The same for the items inside a macro call."""
    if items.role:
        return under_predicate(items.role, cfg)
    # An unknown macro may drop its items. This is true, and unique, so the build is asked.
    return (f"all(/* {items.start} */)",)


def under_predicate(predicate: str, cfg: Cfg) -> tuple[str, ...] | None:
    return conditions([Meta("cfg", arguments=(parse_meta(predicate),))], cfg)


_parsed = cache(parse_meta)


def first_false(predicates: Iterable[str], cfg: Cfg) -> str | None:
    """The first that keeps the code out of the product."""
    return next((p for p in predicates if cfg.holds(_parsed(p), test=False) is False), None)


def is_shipped(predicates: Iterable[str] | None) -> bool:
    """Whether some build would have the code outside its tests. It takes what `ANY_BUILD` gave."""
    return predicates is not None and not first_false(predicates, ANY_BUILD)


def holds_for_any_build(predicates: Iterable[Meta], cfg: Cfg) -> bool:
    return all(cfg.holds(predicate) is not False for predicate in predicates)
