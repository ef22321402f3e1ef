"""Settings, from flags and from `gamma.toml`."""
