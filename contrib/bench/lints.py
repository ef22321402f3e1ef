"""Only the lints that rustc denies by default make an edit unviable."""

import functools
import json
import re
import subprocess
from typing import Any

from attrs import evolve

from bench.corpus import Copy

_RUSTFLAGS = "--cap-lints=warn"


def with_capped_lints(copy: Copy) -> Copy:
    flags = f"{copy.environment.get('RUSTFLAGS', '')} {_RUSTFLAGS}".strip()
    return evolve(copy, environment={**copy.environment, "RUSTFLAGS": flags})


@functools.cache
def _denied_by_default() -> frozenset[str]:
    listing = subprocess.check_output(["rustc", "-W", "help"], text=True)
    names = re.findall(r"^ *([\w-]+) +deny ", listing, re.MULTILINE)
    return frozenset(name.replace("-", "_") for name in names)


def build_errors(output: str) -> list[Any]:
    lines = [line for line in output.split("\n") if line.startswith('{"reason":"compiler-message"')]
    messages = [json.loads(line)["message"] for line in lines]
    return [
        message
        for message in messages
        if message["level"] == "error"
        or (message["code"] and message["code"]["code"] in _denied_by_default())
    ]
