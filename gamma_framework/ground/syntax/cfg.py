"""`cfg` predicates, in three-valued logic: `None` means that only a build can tell."""

from collections.abc import Mapping

from attrs import Factory, frozen

from gamma_framework.ground.syntax.attributes import Meta

# Only rustc sets these, so one that `--print cfg` does not list is false.
_BUILT_IN = frozenset(
    {"unix", "windows", "doc", "doctest", "miri", "clippy", "rustfmt", "target_feature"}
    | {f"target_{key}" for key in "os arch family env abi vendor endian pointer_width".split()}
)


@frozen
class Cfg:
    facts: frozenset[tuple[str, str | None]] = frozenset()
    """What `rustc --print cfg` lists."""
    features: Mapping[str, bool | None] = Factory(dict)
    """A feature that is not here is off."""
    scripted: bool = False
    """Whether a build script may set more."""
    unknown: bool = False
    """If true, no predicate is decided, so code for every platform is read, and test code too."""

    def holds(self, predicate: Meta, *, test: bool | None = None) -> bool | None:
        if predicate.arguments is None:
            return test if predicate.path == "test" else self._option(predicate)
        values = [self.holds(part, test=test) for part in predicate.arguments]
        match predicate.path:
            case "not" if len(values) == 1:
                return None if values[0] is None else not values[0]
            case "all":
                return False if False in values else None if None in values else True
            case "any":
                return True if True in values else None if None in values else False
        return None

    def _option(self, option: Meta) -> bool | None:
        name, value = option.path, option.string
        if name in ("true", "false"):
            return name == "true"
        # The profile decides these two, and `--print cfg` does not know the profile.
        if self.unknown or name in ("debug_assertions", "panic"):
            return None
        if (name, value) in self.facts:
            return True
        if name == "feature" and value is not None and value in self.features:
            return self.features[value]
        return None if self.scripted and name not in _BUILT_IN else False


ANY_BUILD = Cfg(unknown=True)
