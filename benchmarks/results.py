"""Figures from several runs, the targets that they are held to, and their chart."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from html import escape

OURS = "Secondtake"


@dataclass(frozen=True)
class Target:
    """Our figure, or its ratio to a peer's, is at most `must`; with `at_least`, no less."""

    work: str
    peer: str | None
    must: float | None
    aim: float | None = None
    at_least: bool = False


class Results:
    def __init__(self) -> None:
        self._runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, work: str, side: str, value: float) -> None:
        self._runs[work][side].append(value)

    def median(self, work: str, side: str) -> float:
        return statistics.median(self._runs[work][side])

    def print_figures(self) -> None:
        print("| Work | Side | Median | Range |\n|---|---|---|---|")
        for work, sides in self._runs.items():
            for number, (side, values) in enumerate(sides.items()):
                spread = f"{min(values):.4g}-{max(values):.4g}" if min(values) < max(values) else ""
                print(f"| {'' if number else work} | {side} | {self.median(work, side):.4g} | {spread} |")

    def print_targets(self, targets: list[Target]) -> bool:
        """Whether every `must` is met."""
        print("\n| Work | Against | Ours | Must | Aim |\n|---|---|---|---|---|")
        missed = False
        for target in targets:
            value = self.median(target.work, OURS) / (self.median(target.work, target.peer) if target.peer else 1)
            must, aim = (_verdict(value, bound, target.at_least) for bound in (target.must, target.aim))
            missed |= "missed" in must
            print(f"| {target.work} | {target.peer or ''} | {value:.3g} | {must} | {aim} |")
        return not missed

    def chart(self, works: list[str]) -> str:
        """An SVG with a bar for each side. Each work has a scale of its own."""
        parts, y = [], 4
        for work in works:
            parts.append(f'<text x="12" y="{(y := y + 26)}" font-weight="bold">{escape(work)}</text>')
            values = {side: self.median(work, side) for side in self._runs[work]}
            for side, value in values.items():
                y, width = y + 20, 380 * value / max(values.values())
                colour = "#0b7a5c" if side == OURS else "#9aa3ad"
                parts.append(f'<text x="280" y="{y}" text-anchor="end">{escape(side)}</text>')
                parts.append(f'<rect x="288" y="{y - 12}" width="{width:.1f}" height="15" fill="{colour}"/>')
                parts.append(f'<text x="{294 + width:.0f}" y="{y}">{value:.3g}</text>')
        frame = f'viewBox="0 0 720 {y + 16}" width="720" font-family="sans-serif" font-size="13"'
        parts.insert(0, '<rect width="100%" height="100%" fill="white"/>')
        return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>\n' + "\n".join(parts) + "\n</svg>\n"


def _verdict(value: float, bound: float | None, at_least: bool) -> str:
    if bound is None:
        return ""
    return f"{bound:.3g}: {'met' if (value >= bound if at_least else value <= bound) else '**missed**'}"
