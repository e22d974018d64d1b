"""Tables of points, from Python or from a file as people save it."""

import csv
import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from hpcflow.core.errors import InputError
from hpcflow.core.outcome import RESERVED_NAMES, Point
from hpcflow.core.parameters import spelling
from hpcflow.studies.numerals import looks_numeric, numeral_reader
from hpcflow.studies.progress import say
from hpcflow.studies.text_files import read_text

type PointsLike = str | os.PathLike[str] | Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]

MAX_POINTS = 1_000_000
_MAX_BYTES = 200_000_000
_MAX_TITLE_LINES = 100
_SEPARATORS = ",;\t| "


class Columns(NamedTuple):
    """The names that a table must have, and those that it may. With `any_name`, every column counts."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    any_name: bool = False

    def match(self, heading: str) -> str | None:
        """The name that a heading means. A unit in brackets, as in `width (m)`, is no part of it."""
        name = re.sub(r"\s*[(\[].*[)\]]$", "", heading)
        free = name if self.any_name and name.isidentifier() and name not in RESERVED_NAMES else None
        return spelling(name, [*self.required, *self.optional]) or free


def read_points(
    points: PointsLike, columns: Columns, check: Callable[[Mapping[str, Any]], Point]
) -> list[Point]:
    """The rows of a file, of a mapping of columns or of a list of mappings, each passed through `check`."""
    rows = (
        _file_rows(Path(points), columns) if isinstance(points, str | os.PathLike) else _python_rows(points)
    )
    checked: list[Point] = []
    for place, row in rows:
        if len(checked) == MAX_POINTS:
            raise _too_many()
        try:
            checked.append(check(row))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not checked:
        raise InputError("the table holds no points")
    return checked


def _python_rows(points: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    shape = "give points as a list of {name: value}, or as {name: values} with equally many values"
    if hasattr(points, "keys"):
        try:
            points = [
                dict(zip(points, row, strict=True)) for row in zip(*(points[k] for k in points), strict=True)
            ]
        except (TypeError, ValueError):
            raise InputError(shape) from None
    for number, row in enumerate(points, start=1):
        if not isinstance(row, Mapping):
            raise InputError(shape)
        yield f"point {number}", row


def _file_rows(path: Path, columns: Columns) -> Iterator[tuple[str, Mapping[str, Any]]]:
    lines = read_text(path, _MAX_BYTES).split("\n")
    if len(lines) > 2 * (MAX_POINTS + _MAX_TITLE_LINES):
        raise _too_many()
    start, separator, headings = _header(path, lines, columns)
    places = _places(path, headings, columns)
    rows: list[tuple[int, dict[str, str]]] = []
    for number, cells in _records(lines, start + 1, separator):
        if cells == headings or (not rows and all(map(_is_unit, cells))):
            continue
        if any(cells[len(headings) :]) or (separator == " " and len(cells) < len(headings)):
            raise InputError(
                f"{path}, line {number}: {len(cells)} values stand under {len(headings)} headings; "
                "separate all columns alike, and with semicolons if numbers have decimal commas"
            )
        rows.append((number, {name: "".join(cells[place : place + 1]) for name, place in places.items()}))
    if len(rows) > MAX_POINTS:
        raise _too_many()
    read = numeral_reader((cell for _, row in rows for cell in row.values()), separator)
    for number, row in rows:
        place = f"{path}, line {number}"
        yield place, {name: read(cell, f"{place}: {name}") for name, cell in row.items()}


def _header(path: Path, lines: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The last line above the numbers that names the required columns: its index, separator and headings."""
    header, nearest = None, list(columns.required)
    for index, line in islice(((i, line) for i, line in enumerate(lines) if line.strip()), _MAX_TITLE_LINES):
        splits = {mark: next(_cells([line.lstrip("#% ")], mark), []) for mark in _SEPARATORS}
        names = {mark: {columns.match(cell) for cell in cells} - {None} for mark, cells in splits.items()}
        separator = max(names, key=lambda mark: len(names[mark]))
        missing = [name for name in columns.required if name not in names[separator]]
        if header and not _is_comment(line) and _is_data(line, *header[1:], columns):
            break
        if names[separator] and not missing:
            header = (index, separator, splits[separator])
        nearest = min(nearest, missing, key=len)
    if header is None:
        wanted = " and ".join(nearest) or "any parameter"
        example = ",".join(columns.required or columns.optional)
        raise InputError(f"{path} has no column for {wanted}; it needs a header line such as {example}")
    return header


def _is_data(line: str, separator: str, headings: list[str], columns: Columns) -> bool:
    cells = next(_cells([line], separator), [])
    return any(
        looks_numeric(cell) for cell, name in zip(cells, headings, strict=False) if columns.match(name)
    )


def _places(path: Path, headings: list[str], columns: Columns) -> dict[str, int]:
    """The position of each column that is used."""
    places: dict[str, int] = {}
    for place, heading in enumerate(headings):
        if (name := columns.match(heading)) is not None and places.setdefault(name, place) != place:
            raise InputError(f"{path} has two columns for {name}; remove one")
    unused = [heading for heading in headings if heading and columns.match(heading) is None]
    absent = {name.casefold(): name for name in columns.optional if name not in places}
    for heading in set(unused).difference(RESERVED_NAMES):
        if near := difflib.get_close_matches(heading.casefold(), absent, cutoff=0.75):
            raise InputError(f"{path} has a column {heading!r} and none for {absent[near[0]]}; rename it")
    if unused and absent:
        say(f"{path}: not using {', '.join(unused)}; taking the usual {', '.join(absent.values())}")
    return places


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row from `start` on, but for comments and empty rows."""
    body = ("" if _is_comment(line) else line for line in islice(lines, start, None))
    for number, cells in enumerate(_cells(body, separator), start=start + 1):
        if any(cells):
            yield number, cells


def _cells(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "):
            yield [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"the points are not a table: {error}") from None


def _is_unit(cell: str) -> bool:
    return re.fullmatch(r"-?|[(\[].*[)\]]", cell) is not None


def _is_comment(line: str) -> bool:
    """A spreadsheet's #N/A, #DIV/0! or #### is a bad value, and its row must not vanish."""
    return re.match(r"\s*(%|#(?!N/A|[A-Z/0]+[!?]|###+\s*[,;\t]))", line) is not None


def _too_many() -> InputError:
    return InputError(f"there are more than {MAX_POINTS:,} points, which is the limit; split the table")
