"""Where Gamma's own Rust code is."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[2]


def runtime_sources() -> Path:
    """A wheel has them inside the package, and a checkout beside it."""
    inside = _PACKAGE / "gamma_rt"
    return inside if inside.is_dir() else _PACKAGE.parent / "gamma_rt"
