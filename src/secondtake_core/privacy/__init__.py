"""Finding personal values, and putting placeholders in their place."""
