"""A share with its 95% interval."""

import math

from secondtake.v1.console_pb2 import Figure

_Z = 1.96


def share_figure(key: str, label: str, part: float, whole: float) -> Figure:
    """Wilson's interval, which holds for few cases and near 0 and 1."""
    figure = Figure(key=key, label=label, unit="share")
    if whole:
        centre = (part + _Z**2 / 2) / (whole + _Z**2)
        margin = _Z * math.sqrt(part * (whole - part) / whole + _Z**2 / 4) / (whole + _Z**2)
        figure.value, figure.low, figure.high = part / whole, max(0, centre - margin), min(1, centre + margin)
    return figure
