"""Golden sets, and runs of versions against them."""
