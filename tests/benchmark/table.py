"""A Markdown table of figures, and its place in a page of the docs."""

import re
from pathlib import Path


class Table:
    def __init__(self, *columns: str) -> None:
        self.lines: list[tuple[object, ...]] = [columns, ("---",) * len(columns)]

    def add(self, *cells: object) -> None:
        self.lines.append(cells)

    def __str__(self) -> str:
        return "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in self.lines)


def put_in(page: Path, name: str, table: Table) -> None:
    """Replaces the table that follows the page's `<!-- benchmark: NAME -->`."""
    marker = f"<!-- benchmark: {name} -->\n"
    text, count = re.subn(rf"{re.escape(marker)}(\|.*\n)*", lambda _: f"{marker}{table}", page.read_text())
    if count != 1:
        raise SystemExit(f"{page} must hold {marker.strip()} once")
    page.write_text(text)
