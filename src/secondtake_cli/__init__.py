"""The `secondtake` command: the only place that wires the services together."""
