"""Regexes for cargo-mutants' mutant names, as regexes for the lines of `gamma list`.

Two mutants, each as cargo-mutants and then as Gamma names it:

    src/lib.rs:4:35: replace <impl Size for S>::size -> u8 with 0
    src/lib.rs:4:33: <S as Size>::size: replace { self.n } with { 0 } [fn_value.zero]

    src/lib.rs:9:41: replace > with >= in S::big
    src/lib.rs:9:35: S::big: replace self.n > 1 with self.n >= 1 [relational.gt_to_ge]

Only the file and the function are named alike, so only a regex for those is translated.
"""

import re
import warnings
from collections.abc import Sequence

from gamma_framework.api import Mutant, counted, printable
from gamma_migrate.draft import OldSetting

# Our line goes on to quote the code, where a function's name would also match its callers.
_BEFORE_THE_CODE = ".*: (replace|insert|delete) "
_WHOLE_BODY = r".*\[fn_value\."

_ANY = r"(?: ?\.[*+] ?)"
_TRAIT = re.compile(rf"<?impl(?: |{_ANY})(?:\w+::)*(\w+)(?: for ?)?{_ANY}?")
_IMPL = re.compile(r"(?:<?impl )?(\S+) for ([^\s>]+)(>\S*)?")
_BODY = re.compile(rf"replace (\S+)(?: ->{_ANY}?| with(?: \\\(\\\)|{_ANY})?)? ?")
_INSIDE = re.compile(r"(?:\.\*)? ?in (\S+?)(\$?)")
_UNALIKE = re.compile(r"\s|\\s|\$|:\d+:\d+")
_FLAGS = re.compile(r"(\(\?[ims]+\))?(.*)", re.DOTALL)
_UNTRANSLATABLE = "Gamma names mutants differently, and none here answers to it"


def translate_exclusions(old: OldSetting, mutants: Sequence[Mutant]) -> None:
    for part in _alternatives(old):
        trait = _TRAIT.fullmatch(part.value)
        if trait and _count(_impl_of(trait[1]), mutants):
            note = "this covers every impl of that trait, however its path is written"
            part.becomes("exclude-trait-impls", [trait[1]], note)
        elif (regex := _translated(part.value)) and (count := _count(regex, mutants)):
            part.becomes("exclude-re", [regex], _check(count))
        else:
            part.lost(
                f"{_UNTRANSLATABLE}, so the scope may grow; use `// gamma::skip` or `exclude-re`"
            )


def translate_inclusions(old: OldSetting, mutants: Sequence[Mutant]) -> None:
    parts = _alternatives(old)
    regexes = [_translated(part.value) or "" for part in parts]
    counts = [_count(regex, mutants) if regex else 0 for regex in regexes]
    for part, regex, count in zip(parts, regexes, counts, strict=True):
        if all(counts):
            part.becomes("re", [regex], _check(count))
        elif count:
            part.lost(f"alone, `{regex}` would shrink the scope, so every mutant stays in it")
        else:
            part.lost(f"{_UNTRANSLATABLE}, so the scope grows to every mutant; see `re`")


def _check(count: int) -> str:
    return f"it matches {counted(count, 'mutant')} by file or function; check with `gamma list`"


def _alternatives(old: OldSetting) -> list[OldSetting]:
    plain = re.compile(r"[^(\[\\]*")
    return [
        old.part(text)
        for regex in old.value
        for text in (regex.split("|") if plain.fullmatch(regex) else [regex])
    ]


def _impl_of(trait: str) -> str:
    return rf" as (\w+::)*{trait}[<>]{_BEFORE_THE_CODE}"


def _translated(regex: str) -> str | None:
    flags, text = _FLAGS.findall(regex)[0]
    if found := _TRAIT.fullmatch(text):
        result = _impl_of(found[1])
    elif found := _IMPL.fullmatch(text):
        result = f"<{found[2]} as (\\w+::)*{found[1]}{found[3] or ''}{_BEFORE_THE_CODE}"
    elif found := _BODY.fullmatch(text):
        rest = r"\S*" * (found.end(1) == len(text))
        result = f": {_grouped(found[1])}{rest}: {_WHOLE_BODY}"
    elif found := _INSIDE.fullmatch(text):
        rest = r"\S*" * (not found[2])
        result = f": {_grouped(found[1])}{rest}: (?!{_WHOLE_BODY})(replace|insert|delete) "
    elif _UNALIKE.search(text):
        return None
    else:
        result = _grouped(text) + _BEFORE_THE_CODE
    return f"{flags}{result}"


def _grouped(regex: str) -> str:
    return f"({regex})" if "|" in regex else regex


def _count(regex: str, mutants: Sequence[Mutant]) -> int:
    """0 for Rust-only syntax, including `[[:alpha:]]`, of which Python only warns."""
    try:
        with warnings.catch_warnings(action="error"):
            pattern = re.compile(regex)
    except (re.error, Warning, OverflowError, RecursionError):
        return 0
    return sum(bool(pattern.search(printable(mutant.listing))) for mutant in mutants)
