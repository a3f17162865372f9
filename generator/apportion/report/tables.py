"""A table of text, for a terminal or as Markdown."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from apportion.kube.words import printable
from apportion.render.markup import markdown

_WIDEST_PADDING = 40  # one long cell must not push every row off the screen


class Table(Struct):
    """The columns numbered in `figures` stand to the right."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()

    def text(self) -> Iterator[str]:
        rows = [[printable(cell) for cell in row] for row in (self.head, *self.rows)]
        widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (
                cell.rjust(widths[index]) if index in self.figures else cell.ljust(widths[index])
                for index, cell in enumerate(row)
            )
            yield "  ".join(cells).rstrip()

    def markdown(self) -> Iterator[str]:
        yield _row(self.head)
        yield "|" + "".join("--:|" if index in self.figures else "---|" for index in range(len(self.head)))
        yield from map(_row, self.rows)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(markdown, cells))} |"
