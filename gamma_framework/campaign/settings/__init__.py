"""From flags and `gamma.toml` to `Settings`."""
