"""The last schema that built, on disk. Losing it costs only time."""

from pathlib import Path

from attrs import astuple

from gamma_framework.instrument.retained import Retained, Unit
from gamma_framework.model.errors import CampaignError
from gamma_framework.store.documents import read_document, write_document

FORMAT_VERSION = 1


def read_retained(path: Path) -> Retained:
    try:
        content, _ = read_document(path, FORMAT_VERSION)
    except (FileNotFoundError, CampaignError):
        return Retained()
    units = {file: [Unit(*unit) for unit in own] for file, own in content["units"].items()}
    return Retained(units, content["sources"], content["stamp"])


def write_retained(path: Path, retained: Retained) -> None:
    units = {file: [astuple(u, recurse=False) for u in own] for file, own in retained.units.items()}
    content = {"sources": retained.sources, "stamp": retained.stamp, "units": units}
    write_document(path, FORMAT_VERSION, content)
