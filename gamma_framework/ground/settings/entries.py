"""Every option of a campaign, by name."""

from typing import Any

import attrs
from attrs import frozen

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.settings.options import Option, Settings


@frozen
class OptionEntry:
    """One option, and where in `Settings` it goes."""

    name: str
    group: str
    type: Any
    option: Option

    @property
    def key(self) -> str:
        return self.name.replace("_", "-")

    @property
    def flag(self) -> str:
        return f"--{self.key}" if self.option.flag is None else self.option.flag

    def checked(self, value: object, where: str) -> object:
        if self.option.check and (wanted := self.option.check(value)):
            shown = ", ".join(value) if isinstance(value, tuple) else value
            raise UsageError(f"{where} must be {wanted}, not {shown}")
        return value


GROUPS: dict[str, Any] = {
    group.name: group.type
    for group in attrs.fields(Settings)
    if group.name not in ("plugin_options", "narrowed")
}
ENTRIES = {
    field.name: OptionEntry(field.name, name, field.type, field.metadata["option"])
    for name, group in GROUPS.items()
    for field in attrs.fields(group)
}
