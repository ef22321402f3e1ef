"""What the warnings of a build that succeeded say about its mutants."""

import re
from collections.abc import Collection, Iterable, Mapping

from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.rust.cargo.messages import Diagnostic
from gamma_framework.rust.instrument.blame import arms_at, places_in, rejected_by
from gamma_framework.rust.instrument.rendered import Rendered

_ALLOWED = re.compile(rb"\b(?:allow|warn|expect)\(([\w\s:,]*)")
LONG_EVALUATION = "long_running_const_eval"
DENIED_LINTS = frozenset(
    {"overflowing_literals", "unconditional_panic", "arithmetic_overflow", LONG_EVALUATION}
)


def allowed_lints(sources: Iterable[bytes]) -> set[str]:
    """The wrapper forces the denied lints on, so only the source shows that one is allowed."""
    lists = b" ".join(b" ".join(_ALLOWED.findall(text)) for text in sources)
    return {lint for lint in DENIED_LINTS if lint.encode() in lists}


def linted(
    warnings: Iterable[Diagnostic], files: Mapping[str, Rendered], allowed: Collection[str]
) -> dict[str, Verdict]:
    """Mutants that build here, but whose plain edit trips a lint that is an error by default."""
    return {
        arms[0].mutant.id: rejected_by(warning)
        for warning in warnings
        if warning.code in DENIED_LINTS and warning.code not in allowed
        if len(arms := arms_at(warning, files)) == 1 and arms[0].mutant
    }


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
