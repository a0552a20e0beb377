"""Outages, rehearsed against the simulator."""
