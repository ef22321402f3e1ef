"""What a campaign ends with: its files and its exit status."""
