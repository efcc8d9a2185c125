"""The list of known differences. It excuses what it names and nothing else, and only while that still differs."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Entry:
    place: str
    case: str
    modes: list[str]
    # The whole text of a difference, in which `*` stands for any text.
    pattern: str

    def matches(self, difference: str) -> bool:
        return bool(re.fullmatch(".*".join(map(re.escape, self.pattern.split("*"))), difference, re.S))


def rows(path: Path, columns: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The `file:line` and the fields of each line that is not blank or a comment. Every field must be there."""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            fields = [field.strip() for field in line.split(" | ")]
            if len(fields) != len(columns) or not all(fields):
                sys.exit(f"{path}:{number}: expected {' | '.join(columns)}")
            yield f"{path.name}:{number}", fields


def read(path: Path) -> list[Entry]:
    return [
        Entry(place, case, modes.split(), pattern)
        for place, (case, modes, pattern, _) in rows(path, ["CASE", "MODES", "DIFFERENCE", "REASON"])
    ]


def surprises(listed: list[Entry], case: str, mode: str, differences: list[str]) -> list[str]:
    """The differences of one plan that are not listed, then its entries that match no difference."""
    entries = [entry for entry in listed if entry.case == case and mode in entry.modes]
    new = [difference for difference in differences if not any(entry.matches(difference) for entry in entries)]
    gone = [entry for entry in entries if not any(map(entry.matches, differences))]
    return new + [f"no longer differs, so remove it from {entry.place}: {entry.pattern}" for entry in gone]


def unused(listed: list[Entry], modes_by_case: dict[str, list[str]]) -> list[str]:
    """The entries that name a case, or a mode of a case, that does not exist."""
    return [
        f"{entry.place}: there is no plan {entry.case} [{mode}]"
        for entry in listed
        for mode in entry.modes
        if mode not in modes_by_case.get(entry.case, [])
    ]
