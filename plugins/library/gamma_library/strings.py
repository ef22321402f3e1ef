"""The `string` family: the wrong end, or the wrong case."""

from gamma_library.family import family
from gamma_library.methods import inverse, opposite

_STARTS = {"starts_with": "ends_with"}
_LOWER = {f"{how}_lowercase": f"{how}_uppercase" for how in ("to", "to_ascii", "make_ascii")}
_TRIM = {"trim_start": "trim_end", "trim_start_matches": "trim_end_matches"}
_ASK = "fn f(s: &str) -> bool { s.@('a') }"
_CONVERT = "fn f(s: &str) -> String { s.@() }"
_CUT = "fn f(s: &str) -> &str { s.@() }"

plugin = family(
    "Confuses the ends and cases of strings",
    opposite("string.starts_with_to_ends_with", _STARTS, (1,), _ASK),
    opposite("string.ends_with_to_starts_with", inverse(_STARTS), (1,), _ASK),
    opposite("string.lower_to_upper", _LOWER, (0,), _CONVERT),
    opposite("string.upper_to_lower", inverse(_LOWER), (0,), _CONVERT),
    opposite("string.trim_start_to_trim_end", _TRIM, (0, 1), _CUT),
    opposite("string.trim_end_to_trim_start", inverse(_TRIM), (0, 1), _CUT),
)
