"""The stored plan of a campaign, from which it can be resumed."""
