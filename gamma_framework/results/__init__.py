"""Reports and their gates, and the hints and history that a report leaves for later runs."""
