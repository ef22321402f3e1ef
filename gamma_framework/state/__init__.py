"""What a campaign stores, so that an interruption loses nothing."""
