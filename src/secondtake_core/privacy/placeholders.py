"""Placeholders such as [EMAIL_A]. They hold no digits, so that they never pass for a figure or a citation."""

import itertools
import re
import string
from collections.abc import Iterator

_LABEL = r"[A-Z]{2,30}+(?:\\?_[A-Z]{1,30}+){1,6}+"
# Models drop the brackets, and escape the underscore for Markdown.
_PLACEHOLDER = re.compile(rf"\[({_LABEL})\]|(?<![A-Za-z_])({_LABEL})(?![A-Za-z0-9_])")
_ANY_LABEL = re.compile(rf"(?<![A-Z]){_LABEL}")


def placeholders(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Everything spelt like a placeholder, with its label."""
    for match in _PLACEHOLDER.finditer(text) if "_" in text else ():
        yield match, (match[1] or match[2]).replace("\\", "")


def without_placeholders(text: str) -> str:
    return _PLACEHOLDER.sub(" ", text) if "_" in text else text


def labels_in(text: str) -> set[str]:
    """Every label that could be read out of this text, whatever came to stand beside it."""
    if "_" not in text:
        return set()
    runs = [label.replace("\\", "").split("_") for label in _ANY_LABEL.findall(text)]
    return {"_".join(run[first:last]) for run in runs for first, last in itertools.combinations(range(len(run) + 1), 2)}


def new_labels(kind: str) -> Iterator[str]:
    for length in itertools.count(1):
        for letters in itertools.product(string.ascii_uppercase, repeat=length):
            yield f"{kind.upper()}_{''.join(letters)}"


def kind_of(label: str) -> str:
    return label.rpartition("_")[0].lower()
