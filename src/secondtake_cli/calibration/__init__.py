"""`secondtake calibrate`: how well a judge's scores agree with labels."""
