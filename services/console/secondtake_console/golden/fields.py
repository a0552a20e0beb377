"""Expected JSON fields against those that a model wrote. No I/O."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from secondtake_console.golden.facts import states
from secondtake_core.text.questions import wording


@dataclass
class Comparison:
    """Each item of a list counts once, as does each value outside a list."""

    tolerance: float
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)

    def add(self, expected: Any, got: Any, path: str = "") -> None:
        if isinstance(expected, dict):
            for key, value in expected.items():
                self.add(value, got.get(key) if isinstance(got, dict) else None, f"{path}.{key}".lstrip("."))
        elif isinstance(expected, list):
            self._add_list(expected, list(got) if isinstance(got, list) else [], path)
        else:
            self._count(expected, got, got is not None or expected is None, path)

    def _add_list(self, expected: list[Any], left: list[Any], path: str) -> None:
        """In any order. Equal items pair off first, so that "fried rice" is not taken for "rice"."""
        unpaired = list(expected)
        for fits in (self._equal, _same_name, _holds_name):
            for item in list(unpaired):
                if (index := next((at for at, one in enumerate(left) if fits(item, one)), None)) is not None:
                    unpaired.remove(item)
                    self._count(item, left.pop(index), True, path)
        for item in unpaired:
            self._count(item, None, False, path)
        self.counts["extra"] += len(left)
        self.problems += [f"{path} has {_shown(item)}, which is not expected" for item in left]

    def _count(self, expected: Any, got: Any, detected: bool, path: str) -> None:
        right = detected and self._equal(expected, _named_as(expected, got))
        self.counts.update(expected=1, detected=int(detected), right=int(right))
        if not right:
            self.problems.append(
                f"{path} has {_shown(got)} for {_shown(expected)}" if detected else f"{path} lacks {_shown(expected)}"
            )

    def _equal(self, expected: Any, got: Any) -> bool:
        if isinstance(expected, dict | list):
            inner = Comparison(self.tolerance)
            inner.add(expected, got)
            return type(got) is type(expected) and not inner.problems
        if isinstance(expected, str):
            return isinstance(got, str) and wording(expected) == wording(got)
        if isinstance(expected, bool) or isinstance(got, bool) or expected is None:
            return expected is got
        return isinstance(got, int | float) and bool(abs(got - expected) <= (self.tolerance + 1e-9) * abs(expected))


def _names(expected: Any, got: Any) -> tuple[str, str, str] | None:
    """An item's name is its first text field: the key, the expected text, and the one that was written."""
    if isinstance(expected, dict) and isinstance(got, dict):
        key = next((key for key, value in expected.items() if isinstance(value, str)), None)
        if key is not None and isinstance(got.get(key), str):
            return key, expected[key], got[key]
    return None


def _same_name(expected: Any, got: Any) -> bool:
    return bool((names := _names(expected, got)) and wording(names[1]) == wording(names[2]))


def _holds_name(expected: Any, got: Any) -> bool:
    return bool((names := _names(expected, got)) and states(names[2], names[1]))


def _named_as(expected: Any, got: Any) -> Any:
    """Once paired, an item is not held to its name: a boiled egg is an egg."""
    names = _names(expected, got)
    return got | {names[0]: names[1]} if names else got


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:200]
