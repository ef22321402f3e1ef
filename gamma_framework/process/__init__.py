"""Starting processes: tools such as Cargo, and trials under their limits."""
