"""What is done with finished reports. Pure."""
