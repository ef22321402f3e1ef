"""What every entry point resolves to."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from attrs import field, frozen

API_VERSION = 1
"""Changes only when a plugin that was written for the last number could break."""

T_co = TypeVar("T_co", covariant=True)


@frozen
class Plugin(Generic[T_co]):
    """The object that an entry point names.

    Keep its module light, and import anything heavy inside `create` or later: every
    installed plugin of a kind is loaded whenever one of that kind is needed.
    """

    create: Callable[..., T_co]
    """Makes the plugin. It gets an instance of `options` if there is one, or else nothing."""
    api: int = field(kw_only=True)
    """The API version that the plugin was written for. Write the number, not `API_VERSION`."""
    summary: str = field(kw_only=True)
    """One line for `gamma plugins`."""
    options: type[Any] | None = field(default=None, kw_only=True)
    """An attrs class, filled from the `[plugins.NAME]` table of `gamma.toml`. Not for commands."""
    default: bool = field(default=True, kw_only=True)
    """Whether a prover, sink, analysis or harness is used without being named."""
    preload: tuple[str, ...] = field(default=(), kw_only=True)
    """Modules that it will import later. Gamma imports them while it waits for the compiler."""
    programs: Mapping[str, str] = field(factory=dict, kw_only=True, eq=False)
    """Programs that a harness runs, each with the command that installs it, for `gamma doctor`."""
