"""Mutators for overflow handling and units of time."""

from attrs import field, frozen

from gamma_framework.api import Family, Plugin, Preset
from gamma_numerics import duration, overflow


def _check_operations(_options: object, _field: object, chosen: tuple[str, ...]) -> None:
    for operation in chosen:
        if operation not in overflow.OPERATIONS:
            known = ", ".join(overflow.OPERATIONS)
            raise ValueError(f"`{operation}` is not among the operations: {known}")


@frozen
class Options:
    operations: tuple[str, ...] = field(default=overflow.OPERATIONS, validator=_check_operations)
    """The `add` of `checked_add`, and so on."""


def create(options: Options) -> Family:
    preset = Preset("magnitude", "Overflow, and wrong units of time", ("overflow", "duration"))
    return Family((*overflow.mutators(options.operations), *duration.MUTATORS), (preset,))


PLUGIN = Plugin(create, api=1, summary="Overflow handling and `Duration` units", options=Options)
