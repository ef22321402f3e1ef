"""What every other group and the plugins rest on: values, syntax trees, settings and the host."""
