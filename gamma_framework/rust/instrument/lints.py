"""What the warnings of a build that succeeded say about its mutants."""

from collections.abc import Iterable, Mapping

from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.rust.cargo import checks
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.cargo.messages import Diagnostic
from gamma_framework.rust.cargo.recorder import read_launch
from gamma_framework.rust.instrument.blame import arms_at, places_in, rejected_by
from gamma_framework.rust.instrument.rendered import Rendered

_LONG_EVALUATION = "long_running_const_eval"
_OWN_FLAGS = ("--cap-lints=allow", f"--force-warn={_LONG_EVALUATION}")
_LOWERS_FORBIDDEN_LINT = "E0453"
DENIED_LINTS = frozenset(
    {"overflowing_literals", "unconditional_panic", "arithmetic_overflow", _LONG_EVALUATION}
)
"""The wrapper passes on a warning of these only where rustc would make it an error."""


def linted(warnings: Iterable[Diagnostic], files: Mapping[str, Rendered]) -> dict[str, Verdict]:
    """Mutants that build here, but whose plain edit trips a lint that is an error by default."""
    return {
        arms[0].mutant.id: rejected_by(warning)
        for warning in warnings
        if warning.code in DENIED_LINTS
        if len(arms := arms_at(warning, files)) == 1 and arms[0].mutant
    }


def may_allow_long_evaluation(driver: Driver) -> bool:
    """Whether any flag or attribute lowers that lint. If none does, no mutant need be built."""
    crates = driver.all_crates()
    words = {word for crate in crates for word in read_launch(crate.record).argv}
    flags = " ".join(words.difference(_OWN_FLAGS)).replace("-", "_")
    if not crates or _LONG_EVALUATION in flags or "__cap_lints" in flags:
        return True
    errors = checks.check(crates, driver.wrapper, driver.root, driver.recipe.timeout, "--forbid")
    return any(error.code == _LOWERS_FORBIDDEN_LINT for error in errors)


def compiled_conditions(
    warnings: Iterable[Diagnostic], files: Mapping[str, Rendered]
) -> set[tuple[str, tuple[str, ...]]]:
    """The files and conditions that this build compiled."""
    return {
        (place.file, conditions)
        for warning in warnings
        if warning.code == "deprecated"
        for place, rendered in places_in(warning.primary, files)
        if (conditions := rendered.cfg_marker_at(place.span))
    }
