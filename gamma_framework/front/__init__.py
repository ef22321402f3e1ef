"""Commands, and the pipeline that takes a campaign through the other groups."""
