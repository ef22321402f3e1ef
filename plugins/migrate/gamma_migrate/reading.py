"""Reads `.cargo/mutants.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Any

from gamma_framework.api import UsageError

_LARGEST_MIB = 1


def read_table(path: Path) -> dict[str, Any]:
    text = _text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Escaped, the line shows a curly quote or a no-break space for what it is.
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = ascii(text.split("\n")[int(place[1]) - 1][:200]) if place else ""
        raise UsageError(f"{path} is not valid TOML: {error}", detail=line) from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read((_LARGEST_MIB << 20) + 1)
        if len(content) > _LARGEST_MIB << 20:
            raise UsageError(f"{path} is larger than {_LARGEST_MIB} MiB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8", help="save it as UTF-8") from None
