"""A campaign's stages, in order. Start at `campaign.py`."""
