"""The failure queue."""
