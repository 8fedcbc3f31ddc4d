"""A class list: read as a spreadsheet saved it, searched by name or id, and copied with the scores filled in."""

import csv
import io
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, permutations
from pathlib import Path
from typing import Any
from unicodedata import normalize

from charset_normalizer import from_bytes

from ..grading.notebook import UnreadableError
from ..text import _, sentences
from .files import MEGABYTE
from .names import SECTION, Download, words_of

MAX_MEGABYTES, MAX_CELLS, MAX_TITLE_ROWS = 20, 1_000_000, 30
_HEADINGS = {
    "name": "student|(student|full)?name|全名|[学學]生|([学學][生员員])?姓名",
    "first": "(first|given)name|forename|名|名字",
    "last": "(last|family)name|surname|姓|姓氏",
    "id": "(student|user|sisuser|s|u)?id|(student|id|matric|matriculation|roll)(number|no)|"
    "([学學]生)?[学學][号號](工号)?|工号学号",
    "login": "(sis)?login(id)?|username|netid|email(address)?|"
    "用[户戶]名|[账帐賬帳][号號]|([电電]子)?([邮郵][箱件]|信箱)(地址)?",
    "section": "section",
    "class": "class|(行政)?班[级級别別]?",
    "participant": "identifier|标识符",
    "grade": "grade|成绩",
    "maximum": "maximumgrade|scale|最高(分|成绩)|量表",
}
_NO_STUDENT = re.compile(
    r"(totals?|average|mean|sum|[合总總][计計]|平均分?|[备備]?[注註]|[说說]明|notes?|instructor|teacher|signature|"
    r"(任[课課]|授[课課])?[教老][师師]([签簽][名字])?|[制製]表人?)\s*([:：].*)?|共\s*\d+\s*人|\D+[:：]",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Person:
    name: str
    id: str
    section: str = ""
    rows: list[tuple[str, int]] = field(default_factory=list)  # the sheet and the row; one may be listed twice


class Table:
    """One sheet. Its heading is the row, among the first, with the most column names that we know."""

    def __init__(self, rows: Iterable[Sequence[Any]]) -> None:
        self.rows: list[list[str]] = []
        self.width = 1
        for number, row in enumerate(rows, 1):
            if filled := [column for column, cell in enumerate(row, 1) if cell not in (None, "")]:
                self.width = max(self.width, filled[-1])
                _check_cells(number * max(self.width, 20))
                self.rows += [[]] * (number - len(self.rows) - 1) + [[_text(cell) for cell in row[: filled[-1]]]]
        known = [_columns(row) for row in self.rows[:MAX_TITLE_ROWS]] or [{}]
        self.columns = max(known, key=lambda columns: len(columns.keys() - {"class"}))  # a title may name the class
        self.heading = known.index(self.columns)
        texts = [" ".join(row).lower() for row in self.rows[: self.heading + 5]]
        self.points_row = next((n for n, text in enumerate(texts) if n > self.heading and "points possible" in text), 0)
        self.platform = ""
        if {"participant", "grade", "maximum"} <= self.columns.keys():
            self.platform = "moodle"
        elif "section" in self.columns and (self.points_row or "SIS Login ID" in self.rows[self.heading]):
            self.platform = "canvas"
            self.columns.get("id", []).sort(
                key=lambda column: len(self.rows[self.heading][column])
            )  # ID before SIS User ID

    @property
    def lists_people(self) -> bool:
        return self.platform != "" or bool(self.columns.keys() & {"name", "first", "last", "id", "login"})

    def cells(self, row: int, *kinds: str) -> list[str]:
        columns = (column for kind in kinds for column in self.columns.get(kind, ()) if column < len(self.rows[row]))
        cells = (normalize("NFKC", self.rows[row][column]).strip().lstrip("'") for column in columns)
        return [re.sub(r"^(\d+)\.0+$", r"\1", cell) for cell in cells if re.search(r"\w", cell)]

    def is_student(self, row: int, name: str, given: list[str]) -> bool:
        """False for a row of totals, a repeated heading, or a line of text below the list."""
        first_cell = next((cell.strip() for cell in self.rows[row] if cell.strip()), "")
        has_two_names = len(given) == 2 and not re.search(r"\d", name)  # Sum and Mean are also surnames
        lacks_name = not given and self.columns.keys() & {"name", "first", "last"}
        is_text = re.search(r"[^\w.@+-]" if lacks_name else r"\D:", name, re.ASCII)
        is_total = _NO_STUDENT.fullmatch(first_cell) and not has_two_names
        return not (is_text or is_total or self.rows[row] == self.rows[self.heading])

    def score_column(self, name: str) -> int | None:
        """The column to fill, if it is there already. Canvas writes an assignment's id after its name."""
        if self.platform == "moodle":
            return self.columns["grade"][0]
        pattern = re.compile(rf"\s*{re.escape(normalize('NFKC', name))}( ?\(\d+\))?\s*", re.IGNORECASE)
        return next(
            (
                column
                for column, cell in enumerate(self.rows[self.heading])
                if pattern.fullmatch(normalize("NFKC", cell))
            ),
            None,
        )


class Roster:
    def __init__(self, path: Path, column: str) -> None:
        _check_size(path.stat().st_size)
        self.path, self._data, self._column = path, path.read_bytes(), column
        self._is_workbook = self._data.startswith(b"PK")
        self.encoding_advice = ""  # for when something is not found
        self._tables = {name: table for name, table in self._read().items() if table.lists_people}
        self.platform = next((table.platform for table in self._tables.values()), "")
        self._by_name: dict[str, set[Person]] = defaultdict(set)
        self._by_id: dict[str, set[Person]] = defaultdict(set)
        self._by_row: dict[tuple[str, ...], Person] = {}
        pairs = {
            (*table.cells(row, "id")[:1], *table.cells(row, "name"))
            for table in self._tables.values()
            for row in range(table.heading + 1, len(table.rows))
        }
        self._repeats_ids = len({pair[:1] for pair in pairs if len(pair) > 1}) < sum(len(pair) > 1 for pair in pairs)
        for sheet, table in self._tables.items():
            headings = table.cells(table.heading, "id") or table.cells(table.heading, "name")
            if len(set(headings)) < len(headings):
                raise UnreadableError(_("It has lists side by side. Give each student a row of their own."))
            for row in range(max(table.heading, table.points_row) + 1, len(table.rows)):
                self._add(sheet, table, row)
        self.people = list(self._by_row.values())
        self._id_lengths = {len(key) for key in self._by_id if re.fullmatch(r"\d{6,}#", key)}
        if not self.people:
            said = _("No students were found. They need a heading above them, such as Name, ID, Email, 姓名 or 学号.")
            raise UnreadableError(sentences(said, self.encoding_advice))
        self._scores(dict.fromkeys(self.people, 0), 1)  # what is wrong with the column shows before the grading

    def _read(self) -> dict[str, Table]:
        if self._is_workbook:
            try:
                return self._read_workbook()
            except (UnreadableError, MemoryError):
                raise
            except Exception:  # zipfile, the XML parser and openpyxl raise many types for damaged data
                raise UnreadableError(_("It is neither CSV nor XLSX. Save it as one of these.")) from None
        text = self._decode().lstrip("\ufeff").rstrip("\x1a,;\t|\r\n")  # Excel may save a million empty rows
        _check_cells(max(map(len, io.StringIO(text, newline="")), default=0))  # before a line is split into cells

        def rows(separator: str) -> Iterator[list[str]]:
            return csv.reader(io.StringIO(text, newline=""), delimiter=separator)

        try:
            self._separator = max(",;\t|", key=lambda each: len(Table(islice(rows(each), MAX_TITLE_ROWS)).columns))
            return {"": Table(rows(self._separator))}
        except csv.Error as error:
            raise UnreadableError(_("It cannot be read as CSV: {error}.", error=str(error))) from None

    def _decode(self) -> str:
        code_pages = ["gb18030", "cp1252"]  # not Big5, for which a short list in GBK would pass
        match = from_bytes(self._data, cp_isolation=["utf_8", "utf_16", "utf_16_le", *code_pages], threshold=1).best()
        if not match or "\0" in str(match):
            raise UnreadableError(_('It is neither CSV nor XLSX, or its encoding is unknown. Save it as "CSV UTF-8".'))
        if match.encoding in code_pages:
            self.encoding_advice = _('The encoding of the roster was guessed. If in doubt, save it as "CSV UTF-8".')
        # A code page may have been mistaken for another. Written back in the same one, the names keep their bytes.
        self._encoding = match.encoding if match.encoding in code_pages and self._column.isascii() else "utf-8-sig"
        return str(match)

    def _read_workbook(self) -> dict[str, Table]:
        with zipfile.ZipFile(io.BytesIO(self._data)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            _check_workbook(b"".join(archive.read(name) for name in archive.namelist() if "/worksheets/" in name))
        book = self._workbook(read_only=True, data_only=True)
        for sheet in book:
            sheet.reset_dimensions()  # some programs state them wrongly
        return {sheet.title: Table(sheet.values) for sheet in book if sheet.sheet_state == "visible"}

    def _workbook(self, **options: bool) -> Any:
        from openpyxl import load_workbook  # slow to import

        return load_workbook(io.BytesIO(self._data), **options)

    def _add(self, sheet: str, table: Table, row: int) -> None:
        ids, logins = table.cells(row, "id"), table.cells(row, "login")
        given = table.cells(row, "name")[:1] or table.cells(row, "first", "last")
        if table.platform == "moodle":
            id = "".join(re.findall(r"\d+$", "".join(table.cells(row, "participant"))))
        else:
            id = next(iter(ids + logins), "")
        name = " ".join(given) or id
        if len(given) == 2 and not re.search("[A-Za-z]", name) and name >= "\u3400":
            name = given[1] + given[0]  # the order of a Chinese name
        if not name or not table.is_student(row, name, given):
            return
        if damaged := next((each for each in ids if re.fullmatch(r"\d[.,]\d+E\+?\d+", each, re.IGNORECASE)), None):
            raise UnreadableError(
                _(
                    "Row {row} has the id {id}, whose digits a spreadsheet has dropped. Export it again.",
                    row=row + 1,
                    id=damaged,
                )
            )
        section = next(iter(table.cells(row, "class", "section")), sheet if SECTION.fullmatch(sheet) else "")
        place = "" if id else f"{sheet} {row}"
        if re.fullmatch(r"\d{1,3}", id) and not table.platform:  # each class may number its seats from 1
            place = section or (f"{sheet} {row}" if self._repeats_ids else "")
        person = self._by_row.setdefault((name, id, place), Person(name, id, section or sheet))
        person.rows.append((sheet, row))
        self._index(person, given, ids[1:] if table.platform == "canvas" else ids, logins)  # no student knows Canvas's

    def _index(self, person: Person, given: list[str], ids: list[str], logins: list[str]) -> None:
        words = words_of(person.name[:200])  # a stray quote can make one name of the whole list
        orders = permutations(words) if len(words) < 4 else (words[n:] + words[:n] for n in range(len(words)))
        for order in (*orders, words_of(" ".join(reversed(given)))):
            self._by_name[_key(order)].add(person)
        for each in ids + [login.partition("@")[0] for login in logins]:
            self._by_id[_key(words_of(re.sub(r"(?<=\d)[,\s](?=\d{3})", "", each)))].add(person)

    def _names_among(self, words: Sequence[str]) -> dict[str, set[Person]]:
        runs = [(start, end) for start in range(len(words[:40])) for end in range(start + 1, len(words[:40]) + 1)]
        keys = {run: _key(words[slice(*run)]) for run in runs}
        named = [run for run in runs if keys[run] in self._by_name or keys[run] in self._by_id]
        # "Ann Lee" within "Mary Ann Lee" is not a second person.
        longest = [run for run in named if not any(a <= run[0] and run[1] <= b for a, b in set(named) - {run})]
        return {keys[run]: self._by_name.get(keys[run], set()) | self._by_id.get(keys[run], set()) for run in longest}

    def find(self, words: Sequence[str]) -> list[Person]:
        """Who the words of a file's name may mean. Where a name and an id disagree, both."""
        found = self._names_among(words)
        # A short number is more often that of a lesson. It counts alone, or beside nothing but a namesake's name.
        says_no_more = sum(map(len, found)) == len(_key(words))
        short = [found.pop(key) for key in list(found) if len(words) > 1 and re.fullmatch(r"\d{1,3}#", key)]
        if not found:
            return []
        agreed = set.intersection(*found.values())
        if len(agreed) > 1 and says_no_more:
            agreed = agreed & set().union(*short) or agreed
        unknown_id = any(word.isdigit() and len(word) + 1 in self._id_lengths for word in words)
        if unknown_id and not found.keys() & self._by_id.keys():
            return []  # a namesake from another class, or a slip: the instructor must say which
        return sorted(agreed or set().union(*found.values()), key=lambda person: person.rows)

    def other_names(self, person: Person, words: Sequence[str], personal: Iterable[str]) -> set[str]:
        """Those of the personal words that are not this person's. None, where both a name and an id agree."""
        found = self._names_among(words)
        ids = [key for key in found if key not in self._by_name and not re.fullmatch(r"\d{1,3}#", key)]
        if person.name == person.id or (ids and found.keys() & self._by_name.keys()):
            return set()
        known = " ".join([*found, _key(words_of(person.name)), _key(words_of(person.section))])
        scripts = {word >= "\u3400" for word in words_of(person.name)}  # pinyin cannot be compared with characters
        return {word for word in personal if not word.isdigit() and word not in known and (word >= "\u3400") in scripts}

    def narrow(self, people: list[Person], folders: Sequence[str]) -> list[Person]:
        """Among those who share a name or a seat number, the folder of their class decides."""
        if len({person.name for person in people}) > 1 and len({person.id for person in people}) > 1:
            return people
        keys = {_key(words_of(folder.removesuffix(".zip"))).removesuffix("班") for folder in folders} - {""}
        return [person for person in people if _key(words_of(person.section)).removesuffix("班") in keys] or people

    def find_download(self, download: Download, words: Sequence[str]) -> list[Person]:
        """What the platform wrote counts before what the student wrote."""
        if download.platform == self.platform:
            return [person for person in self.people if person.id == download.id]
        people, by_all_words = self.find(words_of(download.name)), self.find(words)
        narrowed = [person for person in people if person.id == download.id or [person] == by_all_words]
        return narrowed or people or by_all_words

    @property
    def copy_name(self) -> str:
        return f"{self.path.stem}-graded.{'xlsx' if self._is_workbook and not self.platform else 'csv'}"

    def _scores(self, points: Mapping[Person, int], out_of: int) -> dict[tuple[str, int, int], str | float]:
        """The cells to change, by sheet, row and column."""
        changes: dict[tuple[str, int, int], str | float] = {}
        for sheet, table in self._tables.items():
            column, maximum = table.score_column(self._column), ""
            if column is None:
                column = table.width
                changes[sheet, table.heading, column] = self._column
                if table.points_row:
                    changes[sheet, table.points_row, column] = out_of
            elif any(column in table.columns.get(kind, ()) for kind in ("name", "first", "last", "id", "login")):
                raise UnreadableError(
                    _("The column {name} tells who is who, and cannot take the scores.", name=self._column)
                )
            elif table.points_row:
                maximum = "".join(table.rows[table.points_row][column : column + 1])
            for person, row in [(each, row) for each in points for at, row in each.rows if at == sheet]:
                if table.platform == "moodle":
                    maximum = "".join(table.cells(row, "maximum")) or " "
                if "".join(table.rows[row][column : column + 1]).strip().upper() != "EX":  # excused, in Canvas
                    changes[sheet, row, column] = _scaled(points[person], out_of, maximum, row)
        return changes

    def filled_in(self, points: Mapping[Person, int], out_of: int) -> bytes:
        changes = self._scores(points, out_of)
        if self.copy_name.endswith(".xlsx"):
            book, saved = self._workbook(), io.BytesIO()
            for (sheet, row, column), value in changes.items():
                book[sheet].cell(row + 1, column + 1, value).data_type = "s" if isinstance(value, str) else "n"
            book.save(saved)
            return saved.getvalue()
        sheet, table = next(iter(self._tables.items()))
        width = max(table.width, *(column + 1 for _sheet, _row, column in changes))
        rows = [
            [changes.get((sheet, number, column), cell) for column, cell in enumerate(row + [""] * (width - len(row)))]
            for number, row in enumerate(table.rows)
        ]
        if self.platform:  # both want commas, and the heading in the first row from the first column
            kept = [column for column, heading in enumerate(rows[table.heading]) if heading]
            return csv_bytes([row[column] for column in kept] for row in rows[table.heading :] if any(row))
        return csv_bytes(rows, self._separator, self._encoding)


def csv_bytes(rows: Iterable[Sequence[object]], separator: str = ",", encoding: str = "utf-8-sig") -> bytes:
    """A spreadsheet would run a cell that starts with = + - or @, so an apostrophe goes before all but numbers."""
    text = io.StringIO()
    formula = re.compile(r"^(?=\s*[=+\-@])(?!-[\d.,]*$)")
    csv.writer(text, delimiter=separator).writerows([formula.sub("'", str(cell)) for cell in row] for row in rows)
    return text.getvalue().encode(encoding, "replace")


def _check_size(size: int) -> None:
    if size > MAX_MEGABYTES * MEGABYTE:
        raise UnreadableError(_("It holds more than {n} MB.", n=MAX_MEGABYTES))


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise UnreadableError(_("It has more than {rows} rows or {n} cells.", rows=MAX_CELLS // 20, n=MAX_CELLS))


def _check_workbook(xml: bytes) -> None:
    """openpyxl makes an object of each cell, even of an empty one in a merged or linked range."""
    from openpyxl.worksheet.cell_range import CellRange

    ranges = re.finditer(rb'(?:mergeCell|hyperlink) [^<]*?ref="([A-Z]+\d+:[A-Z]+\d+)"', xml)
    in_ranges = sum(math.prod(CellRange(each[1].decode()).size.values()) for each in ranges)
    if in_ranges + sum(map(xml.count, (b"<c ", b"<c>", b"<c/"))) > MAX_CELLS:
        raise UnreadableError(_("It has more than {n} cells, with the empty ones. Save it as CSV.", n=MAX_CELLS))


def _scaled(points: int, out_of: int, maximum: str, row: int) -> float:
    if not maximum:
        return points
    if not re.fullmatch(r"\d+([.,]\d{1,2}|[.,]0+|\.\d+E\+\d\d)?", maximum.strip()):
        raise UnreadableError(
            _("The maximum grade for row {row} is {text!r}, and must be a number.", row=row + 1, text=maximum)
        )
    score = round(points * float(maximum.replace(",", ".")) / (out_of or 1), 2)
    return int(score) if score.is_integer() else score


def _text(cell: Any) -> str:
    """An export may guard an id's zeros as ="007"."""
    return re.sub(r'^="(\w*)"$', r"\1", "" if cell is None else str(cell))


def _columns(row: Sequence[str]) -> dict[str, list[int]]:
    columns = defaultdict(list)
    for number, cell in enumerate(row):
        words = words_of(cell[:100])
        # A heading may be in two languages, as "学号 (Student ID)" is.
        forms = ["".join(word for word in words if word.isascii() == latin) for latin in (True, False)]
        if kind := next((kind for kind in _HEADINGS for form in forms if re.fullmatch(_HEADINGS[kind], form)), None):
            columns[kind].append(number)
    return dict(columns)


def _key(words: Iterable[str]) -> str:
    """The same however a name is spaced. The mark keeps two numbers from joining into a third."""
    return "".join(f"{word}#" if word.isdigit() else word for word in words)
