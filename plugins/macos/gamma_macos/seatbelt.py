"""`sandbox-exec`, which holds the programs that do not load the interposer, such as `/bin/sh`.

It reports nothing, and its rules allow more than the policy does.
"""

import functools
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence

from gamma_sandbox.policy import PathPolicy

_PROGRAM = "/usr/bin/sandbox-exec"
_OPEN = "(version 1)(allow default)"
# Devices, and the caches that `cc` and `xcrun` keep for each user.
_SYSTEM = '(subpath "/dev")(regex #"^/private/var/folders/[^/]+/[^/]+/(C/|T/xcrun_db)")'


@functools.cache
def is_usable() -> bool:
    """It is not, inside another sandbox."""
    try:
        command = [_PROGRAM, "-p", f"{_OPEN}(deny file-write*){_rule('allow', _SYSTEM)}"]
        tried = subprocess.run([*command, "/usr/bin/true"], capture_output=True, check=False)
    except OSError:
        return False
    return tried.returncode == 0


def confined(
    argv: Sequence[str], env: Mapping[str, str], policy: PathPolicy
) -> tuple[list[str], dict[str, str]]:
    """macOS keeps the loader's variables from its own programs, so `env` sets them afterwards."""
    loader = [f"{name}={value}" for name, value in env.items() if name.startswith(("DYLD_", "LD_"))]
    others = {name: value for name, value in env.items() if not name.startswith(("DYLD_", "LD_"))}
    return [_PROGRAM, "-p", profile(policy), "/usr/bin/env", *loader, *argv], others


def profile(policy: PathPolicy) -> str:
    """Of the rules that match a path, the last one holds."""
    rules = [_OPEN]
    if policy.enforced:
        below = _filters("subpath", [*policy.known_trees, *policy.known_folders, *policy.builds])
        exact = _filters("literal", policy.known_paths)
        above = _filters("literal", policy.above_trees)
        rules += ["(deny file-write*)", _rule("allow", _SYSTEM + below + exact)]
        rules.append(_rule("allow", above, "file-write-create"))
    rules.append(_rule("deny", _filters("subpath", policy.read_only)))
    rules.append(_rule("allow", _filters("subpath", policy.trees)))
    return "".join(rules)


def _rule(action: str, filters: str, operation: str = "file-write*") -> str:
    """With no filter, a rule would hold for every path."""
    return f"({action} {operation} {filters})" if filters else ""


def _filters(kind: str, paths: Iterable[bytes]) -> str:
    quoted = (os.fsdecode(path).replace("\\", "\\\\").replace('"', '\\"') for path in sorted(paths))
    return "".join(f'({kind} "{path}")' for path in quoted)
