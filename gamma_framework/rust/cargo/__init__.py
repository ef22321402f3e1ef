"""Everything that Gamma asks Cargo and rustc, and how it reads their answers."""
