"""The report's notes on how the user's files were read, changed in their copies, and built."""

from __future__ import annotations

import unicodedata

from pycumem._targets import NEWEST, Target
from pycumem._words import series
from pycumem.run import repair
from pycumem.run.sources import Project

MAX_NAMED = 4  # files or lines in one list


def _listed(items: list[str]) -> str:
    if len(items) > MAX_NAMED:
        return f"{', '.join(items[: MAX_NAMED - 1])} and {len(items) - MAX_NAMED + 1:,} more"
    return series(items)


def encodings(project: Project) -> list[str]:
    """One for each encoding but UTF-8. Those with a byte to a character are only guesses."""
    files: dict[str, list[str]] = {}
    for source in project.files.values():
        if source.encoding != "UTF-8":
            files.setdefault(source.encoding, []).append(source.name)
    notes = []
    for encoding, names in files.items():
        what = "is not UTF-8, and was" if len(names) == 1 else "are not UTF-8, and were"
        advice = "" if encoding.startswith("UTF") else " If text comes out wrong, save as UTF-8."
        notes.append(f"note: {_listed(names)} {what} read as {encoding}.{advice}")
    return notes


def repairs(project: Project) -> list[str]:
    lines = ["note: the program did not build as it stands, so a copy of it was repaired."]
    for source in project.files.values():
        for done, numbers in source.changes.items():
            where = f"line{'s' * (len(numbers) > 1)} {_listed(list(map(str, numbers)))}"
            lines.append(f"  {source.name}: {done} ({where}).")
    return ["\n".join(lines)]


def late_target(target: Target) -> list[str]:
    """For a program that was refused as it ran, perhaps for an instruction of that target's."""
    note = (
        f"note: the program was built for {target}, as its options ask, and pycumem knows the "
        f"instructions up to {Target(NEWEST)}. Without -arch and -gencode it is built for those."
    )
    return [note] if target.capability > NEWEST else []


def hidden_characters(project: Project) -> list[str]:
    """For a program that has built with them."""
    notes = []
    for source in project.files.values():
        if found := repair.hidden_character(source.code):
            line, character = found
            name = unicodedata.name(character, "a control character").lower()
            notes.append(
                f"note: {source.name}:{line} has U+{ord(character):04X} ({name}), which editors "
                "hide. It was left there, and the compiler may have taken it for part of a name."
            )
    return notes[:MAX_NAMED]
