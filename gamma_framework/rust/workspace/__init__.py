"""The scratch copy of a workspace, where all building and testing happens."""
