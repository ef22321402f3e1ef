"""The new `gamma.toml`, with a remark on what became of each old setting."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

import tomlkit
from attrs import Factory, define, frozen

from gamma_framework.api import printable

MUTANTS_TOML = ".cargo/mutants.toml"
_WIDTH = 100


class Disposition(StrEnum):
    TRANSLATED = "translated"
    UNNECESSARY = "unnecessary"
    LOST = "no counterpart"
    UNKNOWN = "unknown key"


@frozen
class Remark:
    disposition: Disposition
    key: str
    value: object
    """The key's value, or the part of it that this is about."""
    became: str = ""
    note: str = ""

    def __str__(self) -> str:
        became, note = f" -> {self.became}" * bool(self.became), f": {self.note}" * bool(self.note)
        return printable(f"{self.disposition}: {_assignment(self.key, self.value)}{became}{note}")


@define
class ConfigDraft:
    values: dict[str, Any] = Factory(dict)
    remarks: list[Remark] = Factory(list)

    def text(self) -> str:
        document = tomlkit.document()
        document.add(tomlkit.comment(f"Translated from {MUTANTS_TOML} by `gamma migrate`."))
        document.add(tomlkit.nl())
        for key, value in self.values.items():
            item = _item(value)
            is_long = isinstance(value, list) and len(_assignment(key, value)) > _WIDTH
            document[key] = item.multiline(True) if is_long else item
        if noted := [remark for remark in self.remarks if remark.note]:
            document.add(tomlkit.nl())
        for remark in noted:
            document.add(tomlkit.comment(str(remark)))
        return document.as_string()


@frozen
class OldSetting:
    """An old setting, or a part of one. Its methods record how it is translated."""

    draft: ConfigDraft
    key: str
    value: Any

    def part(self, value: object) -> "OldSetting":
        return OldSetting(self.draft, self.key, value)

    def parts(self) -> Iterator["OldSetting"]:
        return map(self.part, self.value)

    def becomes(self, key: str, value: object, note: str = "") -> None:
        values = self.draft.values
        values[key] = [*values.get(key, ()), *value] if isinstance(value, list) else value
        self._remark(Disposition.TRANSLATED, _assignment(key, value), note)

    def unnecessary(self, why: str) -> None:
        self._remark(Disposition.UNNECESSARY, "", why)

    def lost(self, consequence: str) -> None:
        self._remark(Disposition.LOST, "", consequence)

    def _remark(self, disposition: Disposition, became: str, note: str) -> None:
        self.draft.remarks.append(Remark(disposition, self.key, self.value, became, note))


def _item(value: Any) -> Any:
    if isinstance(value, str):
        # A regex reads best unescaped, and `\e`, which tomlkit would write, is not TOML 1.0.
        if not value.isprintable():
            escaped = (c if c.isprintable() and c not in '"\\' else _escape(c) for c in value)
            return tomlkit.string("".join(escaped), escape=False)
        return tomlkit.string(value, literal="\\" in value and "'" not in value)
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(entry) for key, entry in value.items()})
        return table
    return tomlkit.item(value)


def _escape(character: str) -> str:
    number = ord(character)
    return f"\\u{number:04x}" if number <= 0xFFFF else f"\\U{number:08x}"


def _assignment(key: str, value: object) -> str:
    return f"{key} = {_item(value).as_string()}"
