"""Stored JSON: a line that gives its format and checksum, then the content."""

import json
from pathlib import Path
from typing import Any

import blake3

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.errors import CampaignError


def write_document(path: Path, version: int, content: object) -> str:
    """Gives the checksum."""
    body = json.dumps(content, separators=(",", ":")).encode()
    checksum = digest(body)
    head = json.dumps({"format": version, "blake3": checksum}).encode()
    write_atomically(path, head + b"\n" + body)
    return checksum


def read_document(path: Path, version: int) -> tuple[Any, str]:
    """The content and its checksum."""
    checksum = check_format(path, version).get("blake3")
    body = path.read_bytes().partition(b"\n")[2]
    if digest(body) != checksum:
        raise CampaignError(f"{path} is damaged", help="start again with `gamma run`")
    return json.loads(body), str(checksum)


def check_format(path: Path, version: int) -> dict[str, Any]:
    """Refuses a file from a later Gamma, which must be neither misread nor replaced."""
    try:
        with path.open("rb") as file:
            head = dict(json.loads(file.readline(1000)))
        found = int(head["format"])
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return {}
    if found > version:
        raise CampaignError(
            f"{path} has format {found}, and this Gamma reads {version}",
            help="upgrade Gamma, or drop that state with `gamma clean`",
        )
    return head


def fingerprint(path: str) -> str:
    """Of a file's content and of whether it can be run. Empty if it is gone."""
    try:
        runs = Path(path).stat().st_mode & 0o100
        return blake3.blake3().update_mmap(path).hexdigest(16) + "x" * bool(runs)
    except OSError:
        return ""
