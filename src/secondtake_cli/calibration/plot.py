"""Pictures of a calibration: scores by label for a terminal, and ROC curves as SVG."""

from collections.abc import Iterator, Mapping

import numpy as np

from secondtake_cli.calibration.agreement import Flags, Floats, rates_at

_COLOURS = ("#2f6fe4", "#e08a1e", "#14a08a")
_BAR = 24
_SIDE, _LEFT, _TOP = 360, 70, 20
_HEAD = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 460 440" '
    'font-family="sans-serif" font-size="13" text-anchor="middle">'
)


def histogram(scores: Floats, good: Flags, low: float, high: float) -> Iterator[str]:
    (bads, edges), (goods, _) = (np.histogram(scores[side], 8, (low, high)) for side in (~good, good))
    yield f"{'bad answers':>{_BAR + 6}}    score    good answers"
    for start, end, bad, fine in reversed(list(zip(edges, edges[1:], bads, goods, strict=False))):
        left, right = ("█" * int(np.ceil(_BAR * count / max(*bads, *goods))) for count in (bad, fine))
        yield f"{f'{bad} {left}':>{_BAR + 6}}  {start:.2f}-{end:.2f}  {right} {fine}"


def roc_svg(scorers: Mapping[str, Floats], good: Flags) -> str:
    def at(x: float, y: float) -> tuple[float, float]:
        return round(_LEFT + _SIDE * x, 1), round(_TOP + _SIDE * (1 - y), 1)

    def line(points: list[tuple[float, float]], style: str) -> str:
        return f'<polyline fill="none" {style} points="{" ".join("{},{}".format(*at(*point)) for point in points)}"/>'

    def text(x: float, y: float, words: str, style: str = "", turn: int = 0) -> str:
        return '<text transform="translate({} {}) rotate({})" {}>{}</text>'.format(*at(x, y), turn, style, words)

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        line([(0, 0), (1, 1)], 'stroke="#aaa" stroke-dasharray="4"'),
    ]
    for tick in np.linspace(0, 1, 5):
        parts += [line([(tick, 0), (tick, 1)], 'stroke="#ddd"'), line([(0, tick), (1, tick)], 'stroke="#ddd"')]
        parts += [text(tick, -0.05, f"{tick:.0%}"), text(-0.06, tick - 0.01, f"{tick:.0%}")]
    parts.append(text(0.5, -0.12, "Good answers that fail"))
    parts.append(text(-0.15, 0.5, "Bad answers caught", turn=-90))
    for number, (colour, (name, scores)) in enumerate(zip(_COLOURS, scorers.items(), strict=False)):
        caught, failed = rates_at(np.append(np.unique(scores), np.inf), scores, good)
        parts.append(line(list(zip(failed, caught, strict=True)), f'stroke="{colour}" stroke-width="2"'))
        parts.append(text(0.8, 0.18 - 0.06 * number, name.replace("_", " "), f'fill="{colour}"'))
    return "\n".join([_HEAD, *parts, "</svg>\n"])
