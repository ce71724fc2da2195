"""Wording that the pictures share with reports that must start without NumPy."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s")


def printable(text: object, spared: str = "\n") -> str:
    """Spells out what would be invisible, reorder its neighbours or be illegal in XML."""
    return "".join(c if c.isprintable() or c in spared else ascii(c)[1:-1] for c in str(text))


def for_terminal(text: object) -> str:
    """A user's name or source line must not move the cursor, or change the colours or the title."""
    return printable(text, "\n\t")


def dimensions(triple: Any) -> str:
    """(4, 1, 1) is "4" and (4, 2, 1) is "(4, 2)"."""
    return _trimmed(triple, 1)


def position(triple: Any) -> str:
    """(4, 0, 0) is "4" and (4, 2, 0) is "(4, 2)"."""
    return _trimmed(triple, 0)


def _trimmed(triple: Any, default: int) -> str:
    parts = [int(part) for part in triple]
    while len(parts) > 1 and parts[-1] == default:
        parts.pop()
    return str(parts[0] if len(parts) == 1 else tuple(parts))


def brackets(index: Iterable[int]) -> str:
    return "".join(f"[{part}]" for part in index)


def shape_words(shape: Iterable[int]) -> str:
    return " × ".join(f"{extent:,}" for extent in shape)


def series(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def launch_name(kernel: str, grid: Sequence[int], block: Sequence[int]) -> str:
    return f"{kernel}<<<{dimensions(grid)}, {dimensions(block)}>>>"


def share(part: float, whole: float) -> str:
    """A percentage that is 0 or 100 only if that is exact."""
    percent = round(100 * part / whole) if whole else 0
    if part and not percent:
        return "<1%"
    return ">99%" if part < whole and percent == 100 else f"{percent}%"


def table(rows: Sequence[Sequence[str]], numbers: Collection[int] = ()) -> list[str]:
    """Lines of text. The columns whose places are in `numbers` are set to the right."""
    cells = [[printable(cell, "") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[place]) if place in numbers else cell.ljust(widths[place])
            for place, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]
