"""Files, stored documents and trusted programs on this machine."""
