"""What has to be known of a workbook before calamine loads it, or that calamine does not tell.

Calamine allocates the whole rectangle around a sheet's cells, however few they are, and a copy of
a shared text for every cell that has it.
"""

import io
import re
import struct
import zipfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

import olefile

from featlib.tables.formats.run import HEAD_ROWS
from featlib.tables.formats.source import check_bytes, check_shape, refuse_other_documents
from featlib.tables.report import Format

SHEET_TEXT = "The text of the workbook's cells"
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")
_UNCALCULATED = re.compile(
    rb'<c r="[A-Z]+(\d+)"(?![^>]*t="str")[^>]*><f[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>'
)
# Record types in [MS-XLS]. The cells are Formula, RString, Number, Label, BoolErr and RK too.
_SHEET, _PASSWORD, _DATE_1904, _TEXTS, _CONTINUE = 0x809, 0x2F, 0x22, 0xFC, 0x3C
_RUN_OF_CELLS, _SHARED_CELL = 0xBD, 0xFD
_CELLS = {_RUN_OF_CELLS, _SHARED_CELL, 0x06, 0xD6, 0x203, 0x204, 0x205, 0x27E}


@dataclass
class Facts:
    from_1904: bool = False
    uncalculated: dict[str, list[int]] = field(default_factory=dict)  # by sheet, the rows


def inspect(data: bytes, kind: Format) -> Facts:
    """Raises FeatlibError if the workbook would be too large when loaded."""
    if kind == "xls":
        return _inspect_xls(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if kind == "xlsx":
            return _inspect_xlsx(archive)
        with archive.open("content.xml") as part:
            return _inspect_ods(part)


def _inspect_xlsx(archive: zipfile.ZipFile) -> Facts:
    lengths = []
    for name in archive.namelist():
        if name.lower() == "xl/sharedstrings.xml":
            texts = re.split(rb"<(?:\w+:)?si\b[^>]*>", archive.read(name))[1:]
            lengths = [max(0, len(text) - len("<t></t></si>")) for text in texts]
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
    facts = Facts(any(part.get("date1904") in ("1", "true") for part in book))
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if (name := f"xl/{parts.get(link)}") in archive.namelist():
            with archive.open(name) as part:
                facts.uncalculated[sheet.get("name", "")] = _inspect_sheet(part, lengths)
    return facts


def _inspect_sheet(part: IO[bytes], lengths: list[int]) -> list[int]:
    """Gives the rows that have a formula with no result."""
    # The sheet's own <dimension> is optional, and often wrong.
    rows = columns = text_bytes = 0
    uncalculated: set[int] = set()
    tail = b""
    for more in iter(lambda: part.read(1 << 20), b""):
        block, tail = tail + more, more[-200:]
        if cells := _FILLED_CELL.findall(block):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
            check_shape(rows, columns, HEAD_ROWS)
        text_bytes += _text_bytes(Counter(map(int, _SHARED_TEXT.findall(block))), lengths)
        check_bytes(text_bytes, SHEET_TEXT)
        if b"<f" in block:
            uncalculated.update(map(int, _UNCALCULATED.findall(block)))
    return sorted(uncalculated)


def _text_bytes(uses: Counter[int], lengths: list[int]) -> int:
    return sum(count * lengths[index] for index, count in uses.items() if index < len(lengths))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _inspect_ods(part: IO[bytes]) -> Facts:
    rows = columns = position = text_bytes = 0
    row_copies = cell_copies = 1
    extents, facts = [(0, 0)], Facts()

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, columns, position, row_copies, cell_copies
        if tag == "table:table":
            rows = columns = 0
            extents.append((0, 0))
        elif tag == "table:table-row":
            row_copies = int(attributes.get("table:number-rows-repeated", 1))
            rows, position = rows + row_copies, 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            cell_copies = int(attributes.get("table:number-columns-repeated", 1))
            position += cell_copies
            if "office:value-type" in attributes:
                columns = max(columns, position)
                extents[-1] = rows, columns
                count(len(attributes.get("office:string-value", "")))
        elif tag == "text:s":
            count(int(attributes.get("text:c", 1)))
        elif tag == "table:null-date":
            facts.from_1904 = attributes.get("table:date-value", "").startswith("1904")

    def count(characters: int) -> None:
        nonlocal text_bytes
        text_bytes += characters * row_copies * cell_copies

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.CharacterDataHandler = lambda text: count(len(text.strip()))
    parser.ParseFile(part)
    for extent in extents:
        check_shape(*extent, HEAD_ROWS)
    check_bytes(text_bytes, SHEET_TEXT)
    return facts


def _inspect_xls(data: bytes) -> Facts:
    """All the sheets of an xls file are loaded at once, so their cells count together."""
    rows = columns = earlier_cells = previous = 0
    facts = Facts()
    texts: list[bytes] = []
    uses: Counter[int] = Counter()
    for kind, body in _xls_records(data):
        previous = kind = previous if kind == _CONTINUE and previous == _TEXTS else kind
        if kind == _PASSWORD:
            return facts  # what follows is encrypted, and calamine refuses it
        if kind == _DATE_1904:
            facts.from_1904 = body[:1] == b"\x01"
        elif kind == _TEXTS:
            texts.append(body)
        elif kind == _SHEET:
            earlier_cells, rows, columns = earlier_cells + rows * columns, 0, 0
        elif kind in _CELLS:
            row = int.from_bytes(body[:2], "little") + 1
            column = int.from_bytes(body[-2:] if kind == _RUN_OF_CELLS else body[2:4], "little") + 1
            if row > rows or column > columns:
                rows, columns = max(rows, row), max(columns, column)
                check_shape(rows, columns, HEAD_ROWS, earlier_cells)
            if kind == _SHARED_CELL:
                uses[int.from_bytes(body[6:10], "little")] += 1
    check_bytes(_text_bytes(uses, list(_xls_text_lengths(texts))), SHEET_TEXT)
    return facts


def _xls_text_lengths(records: list[bytes]) -> Iterator[int]:
    """A text that goes on in the next record says there again whether its characters are wide."""
    stream = io.BytesIO(b"".join(records))
    ends = list(accumulate(map(len, records)))
    stream.seek(8)
    while stream.tell() + 3 <= (ends[-1] if ends else 0):
        length, flags = struct.unpack("<HB", stream.read(3))
        yield length
        formatting = 4 * int.from_bytes(stream.read(2), "little") if flags & 8 else 0
        phonetics = int.from_bytes(stream.read(4), "little") if flags & 4 else 0
        for end in ends[bisect_left(ends, stream.tell()) :]:
            size = 2 if flags & 1 else 1
            length -= len(stream.read(min(length * size, max(0, end - stream.tell())))) // size
            if not length:
                break
            flags = int.from_bytes(stream.read(1), "little")
        stream.seek(formatting + phonetics, io.SEEK_CUR)


def _xls_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    with olefile.OleFileIO(io.BytesIO(data)) as container:
        refuse_other_documents([path[0] for path in container.listdir()])
        for name in filter(container.exists, ("Workbook", "Book")):
            stream = container.openstream(name)
            while stream.tell() + 4 <= stream.size:
                kind, size = struct.unpack("<HH", stream.read(4))
                yield kind, stream.read(size)
