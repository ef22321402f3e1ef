"""cargo-mutants' file globs, as `.gitignore` lines that match the same files."""

import re
from collections.abc import Collection

from pathspec import GitIgnoreSpec

from gamma_framework.api import UsageError
from gamma_migrate.draft import OldSetting

_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_MOST_ALTERNATIVES = 1000


def translate_globs(old: OldSetting, key: str, files: Collection[str]) -> None:
    for part in old.parts():
        lines = [_line(glob) for glob in _expanded(part.value.replace("\\", "/"))]
        if live := [line for line in lines if line and _matches_any(line, files)]:
            notes = ["`\\` is read as `/`, as on Windows"] * ("\\" in part.value)
            notes += ["alternatives that match no file are left out"] * (live != lines)
            part.becomes(key, live, "; ".join(notes))
        elif None in lines:
            part.unnecessary(
                "it matches no file in cargo-mutants, which wants a whole path such as `src/gen/**`"
            )
        else:
            part.unnecessary("it matches no file here, and Gamma refuses such a glob")
    if key == "files" and key not in old.draft.values:
        old.lost("no glob is left, so the scope grows from no file to every file")


def _matches_any(line: str, files: Collection[str]) -> bool:
    try:
        return any(map(GitIgnoreSpec.from_lines([line]).match_file, files))
    except ValueError:
        raise UsageError(f"`{line}` is not a valid glob") from None


def _expanded(glob: str) -> list[str]:
    """`.gitignore` has no `{a,b}`."""
    done: list[str] = []
    waiting = [glob]
    while waiting:
        text = waiting.pop()
        if found := _ALTERNATIVES.search(text):
            before, after = text[: found.start()], text[found.end() :]
            waiting += [before + choice + after for choice in reversed(found[1].split(","))]
        else:
            done.append(text)
        if len(done) > _MOST_ALTERNATIVES:
            raise UsageError(f"`{glob}` has more than {_MOST_ALTERNATIVES} alternatives")
    return list(dict.fromkeys(done))


def _line(glob: str) -> str | None:
    """`None` for a glob that cannot match a source file in cargo-mutants."""
    if "/" in glob:
        # cargo-mutants matches a file's whole path, while `.gitignore` also matches its folders.
        name = glob.rpartition("/")[2]
        if glob.startswith(("/", "./")) or not ("." in name or name.endswith("*")):
            return None
        glob += ".rs" * (name != "**" and name.endswith("*") and "." not in name)
    return re.sub(r"^[!#]", r"\\\g<0>", glob) or "*"
