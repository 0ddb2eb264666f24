"""Refusing a workbook whose sheets span too many cells, before they are loaded.

Calamine allocates the whole rectangle around a sheet's cells, however few they are.
"""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.parsers import expat

import olefile

from featlib.tables.formats.header import HEAD_ROWS
from featlib.tables.formats.source import check_shape
from featlib.tables.report import Format

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
# Record types in [MS-XLS]: BOF, FilePass and MulRk; then Formula, RString, LabelSst, Number,
# Label, BoolErr and RK.
_SHEET, _PASSWORD, _RUN_OF_CELLS = 0x809, 0x2F, 0xBD
_CELLS = {_RUN_OF_CELLS, 0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}


def check_extents(data: bytes, kind: Format) -> None:
    if kind == "xls":
        _check_xls(data)
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as part:
                    (_check_ods if name == "content.xml" else _check_xlsx)(part)


def _check_xlsx(part: IO[bytes]) -> None:
    # The sheet's own <dimension> is optional, and often wrong.
    rows = columns = 0
    tail = b""
    while block := part.read(1 << 20):
        if cells := _FILLED_CELL.findall(tail + block):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
            check_shape(rows, columns, HEAD_ROWS)
        tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _check_ods(part: IO[bytes]) -> None:
    rows = columns = position = 0
    extents = [(0, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, columns, position
        if tag == "table:table":
            rows = columns = 0
            extents.append((0, 0))
        elif tag == "table:table-row":
            rows += int(attributes.get("table:number-rows-repeated", 1))
            position = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            position += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                columns = max(columns, position)
                extents[-1] = rows, columns

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(part)
    for extent in extents:
        check_shape(*extent, HEAD_ROWS)


def _check_xls(data: bytes) -> None:
    """All the sheets of an xls file are loaded at once, so their cells count together."""
    rows = columns = earlier_cells = 0
    for kind, body in _xls_records(data):
        if kind == _PASSWORD:
            return  # what follows is encrypted, and calamine refuses it
        if kind == _SHEET:
            earlier_cells, rows, columns = earlier_cells + rows * columns, 0, 0
        elif kind in _CELLS:
            row = int.from_bytes(body[:2], "little") + 1
            column = int.from_bytes(body[-2:] if kind == _RUN_OF_CELLS else body[2:4], "little") + 1
            if row > rows or column > columns:
                rows, columns = max(rows, row), max(columns, column)
                check_shape(rows, columns, HEAD_ROWS, earlier_cells)


def _xls_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    with olefile.OleFileIO(io.BytesIO(data)) as container:
        for name in filter(container.exists, ("Workbook", "Book")):
            stream = container.openstream(name)
            while len(head := stream.read(4)) == 4:
                kind, size = struct.unpack("<HH", head)
                yield kind, stream.read(size)
