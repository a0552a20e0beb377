"""`secondtake batch`."""
