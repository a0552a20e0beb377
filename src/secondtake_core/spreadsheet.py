"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

# Excel would otherwise read Korean as another encoding.
BOM = "\ufeff"

# What a spreadsheet would run as a formula; and that already behind apostrophes, so that escaping can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    # All text is quoted, since some spreadsheets also split at a semicolon or a tab.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows([_cell(value) for value in row] for row in rows)
    return out.getvalue()


def unescaped(cell: str) -> str:
    """A cell of `csv_text`'s as it was."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
