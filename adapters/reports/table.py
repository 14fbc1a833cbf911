"""Tables as spreadsheets save them."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from detector.errors import InputError

_MOST_BYTES = 20 * 2**20
_HEADER_WITHIN = 50  # lines
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_SAVE_AS = 'save it as "CSV UTF-8"'


class Table:
    """Its header is the first line that names the needed columns, in any letter case."""

    def __init__(
        self, path: Path, needed: Sequence[Sequence[str]], optional: Sequence[Sequence[str]] = ()
    ) -> None:
        """Each column comes with its other names, and is then asked for by its first."""
        self._path, self._marks, text = path, dict[str, str](), _text_of(path)
        try:
            self._delimiter, start, header = self._header(text, needed)
            rows = [row for row in _rows(text, self._delimiter) if row[0] > start]
        except csv.Error as error:
            raise InputError(f"{path}: a quote is misplaced or not closed ({error})") from error
        places = {
            names[0]: [n for n, title in enumerate(header) if title == found]
            for names in (*needed, *optional)
            if (found := next((one for one in map(_key, names) if one in header), None))
        }
        if twice := [name for name, some in places.items() if len(some) > 1]:
            raise InputError(f'{path}: has two columns "{twice[0]}"')
        self.columns, self.rows = set(places), list[TableLine]()
        for line, cells in rows:
            own = {name: "".join(cells[n : n + 1]) for name, [n] in places.items()}
            self.rows.append(row := TableLine(self, line, own))
            if any(cells[len(header) :]):
                raise row.error("has more cells than the header; quote any that holds a separator")
        if not self.rows:
            raise InputError(f"{path}: has a header, and no rows")

    def _header(self, text: str, needed: Sequence[Sequence[str]]) -> tuple[str, int, list[str]]:
        for delimiter in ",;\t|":
            loose = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for cells in itertools.islice(loose, _HEADER_WITHIN):
                titles = list(map(_key, cells))
                if all(set(map(_key, names)) & set(titles) for names in needed):
                    return delimiter, loose.line_num, titles
        wanted = " and ".join(f'"{names[0]}"' for names in needed)
        first = text.strip().partition("\n")[0][:100]
        raise InputError(f"{self._path}: no line names the columns {wanted}; it begins {first!r}")


class TableLine:
    """One line's cells."""

    def __init__(self, table: Table, line: int, cells: Mapping[str, str]) -> None:
        self._table, self._line, self._cells = table, line, cells

    def error(self, problem: str) -> InputError:
        """Say where something is wrong."""
        return InputError(f"{self._table._path}: line {self._line}: {problem}")

    def text(self, column: str) -> str:
        """Give a cell, or nothing if the table lacks the column."""
        return self._cells.get(column, "")

    def size(self, column: str) -> float:
        """Read a number above 0. A column has either decimal points or decimal commas."""
        if not _NUMBER.fullmatch(text := self.text(column)):
            raise self.error(f"{column} is {text!r}, which is no plain number")
        for mark in set(text) & set(".,"):
            if self._table._marks.setdefault(column, mark) != mark:
                raise self.error(f"{column} has points and commas; remove thousands separators")
        if not 1e-12 < (value := float(text.replace(",", "."))) < math.inf or value > 1e12:
            raise self.error(f"{column} is {text}, but a size must be above 0")
        return value

    def word[T](self, column: str, meanings: Mapping[str, T]) -> T:
        """Read one of some words."""
        if (word := self.text(column).casefold()) not in meanings:
            known = ", ".join(itertools.islice(meanings, 6))
            raise self.error(f"{column} is {self.text(column)!r}, and not one of {known}")
        return meanings[word]


def _key(title: str) -> str:
    return re.sub(r"[\s_()\[\]-]+", "_", title.casefold()).strip("_")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    stripped = ([cell.strip() for cell in cells] for cells in reader)
    return ((reader.line_num, cells) for cells in stripped if any(cells))


def _text_of(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: is over the limit of {_MOST_BYTES // 2**20} MiB")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: is a workbook, or text that is not UTF-8; {_SAVE_AS}")
    return text
