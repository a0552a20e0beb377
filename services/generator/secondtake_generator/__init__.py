"""The generator: one take of a chain of steps. It keeps no state."""
