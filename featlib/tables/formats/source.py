"""From a path or file object to bytes of a known format, within the limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from featlib.errors import FeatlibError, listed
from featlib.runtime import limits
from featlib.tables.report import Format

PathOrFile = str | os.PathLike[str] | IO[bytes]

SAVE_AS = "Save the table as CSV, xlsx, xls, ods, Parquet, or as an SPSS or Stata file."
ARCHIVE_ERRORS = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_PACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_SIGNATURES: dict[Format, bytes] = {
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"(?s)PAR1.{0,1000}\0",
    "spss": rb"\$FL[23]@\(#\)",
    "stata": rb"(?s)<stata_dta>|[h-s][\x01\x02]\x01.{0,9}\0",
}
_OTHER_FORMATS = {
    "a PDF": rb"%PDF-",
    "a web page or XML": rb"\s*<(?i:!doctype|html|\?xml|table|svg)",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
    "a rich text document": rb"\{\\rtf",
    "a picture": rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP",
    "an SQLite database": rb"SQLite format 3",
    "saved by R in its own format": rb"RD[XA][23]\n|X\n\0\0",
    "a SAS data set": rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an HDF5 or Feather file": rb"\x89HDF|ARROW1\0",
    "a 7z or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
}
# Office files are archives, known by a part that they hold.
_OTHER_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "WordDocument": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "PowerPoint Document": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook (xlsb)",
    "Index/Document.iwa": "an Apple Numbers or Pages document",
    "EncryptedPackage": "an Office file with a password",
}


def load(source: PathOrFile) -> tuple[bytes, Format]:
    """The unpacked content of a file, and its format as told by that content."""
    data = _read(source)
    for signature, packer in _PACKERS.items():
        if re.match(signature, data):
            with damaged("compressed file", *ARCHIVE_ERRORS), packer.open(io.BytesIO(data)) as file:
                data = _read_within_limit(file, "The unpacked file")
    if data[:4] == b"PK\x03\x04":
        with (
            damaged("workbook or zip archive", *ARCHIVE_ERRORS),
            zipfile.ZipFile(io.BytesIO(data)) as archive,
        ):
            check_bytes(sum(member.file_size for member in archive.infolist()), "The unpacked file")
            if "xl/workbook.xml" in archive.namelist():
                return data, "xlsx"
            refuse_other_documents(archive.namelist())
            if "content.xml" in archive.namelist():
                if re.search(rb"opendocument\.(text|presentation|graphics)", data[:200]):
                    raise _not_a_table("an OpenDocument text or presentation")
                return data, "ods"
            data = _only_member(archive)
    if not data:
        raise FeatlibError("The file is empty. Export the table again.")
    refuse_other_formats(data)
    found = (kind for kind, signature in _SIGNATURES.items() if re.match(signature, data))
    return data, next(found, "text")


def refuse_other_formats(data: bytes) -> None:
    for name, signature in _OTHER_FORMATS.items():
        if re.match(signature, data):
            raise _not_a_table(name)


def refuse_other_documents(parts: list[str]) -> None:
    for part, name in _OTHER_DOCUMENTS.items():
        if part in parts:
            raise _not_a_table(name)


def _not_a_table(what: str) -> FeatlibError:
    return FeatlibError(f"The file is {what}, not a table that can be read here. {SAVE_AS}")


@contextmanager
def damaged(what: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaints about a file into one that says what to do."""
    try:
        yield
    except FeatlibError:
        raise
    except errors as error:
        raise FeatlibError(
            f"The {what} is truncated or damaged ({str(error)[:200]}). Save or download it again."
        ) from error


def check_bytes(size: int, what: str) -> None:
    most = limits.current().file_bytes
    if size > most:
        raise FeatlibError(
            f"{what} is larger than the limit of {most / limits.MB:,g} MB. "
            "Keep fewer rows or columns."
        )


def check_shape(rows: int, columns: int, spare_rows: int = 0, other_cells: int = 0) -> None:
    """`spare_rows` allows for headers and footnotes that are still among the rows."""
    most = limits.current()
    if rows - spare_rows > most.rows:
        raise FeatlibError(
            f"The table has {rows:,} rows, and the limit is {most.rows:,}. Use a sample of them."
        )
    if (rows - min(spare_rows, rows // 10)) * columns + other_cells > most.table_cells:
        beside = f", beside {other_cells:,} cells on other sheets" if other_cells else ""
        raise FeatlibError(
            f"The table spans {rows:,} rows and {columns:,} columns{beside}, and the limit is "
            f"{most.table_cells:,} cells. Keep fewer rows or columns."
        )
    # Each column costs time and memory of its own, however few rows it has.
    if columns > (widest := 10 * most.design_columns):
        raise FeatlibError(
            f"The table has {columns:,} columns, and the limit is {widest:,}. Keep fewer columns."
        )


def _read(source: PathOrFile) -> bytes:
    if isinstance(source, str | os.PathLike):
        try:
            path = Path(source).expanduser()
            check_bytes(path.stat().st_size, "The file")
            with path.open("rb") as file:
                return _read_within_limit(file, "The file")
        except FeatlibError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", error)
            raise FeatlibError(
                f"Cannot open '{source}': {cause}. Give the path of a file on this computer."
            ) from error
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise FeatlibError("Give a path, or a file opened in binary mode such as io.BytesIO.")
    if isinstance(source, io.BytesIO):
        content = source.getvalue()  # shared, not copied
        check_bytes(len(content), "The file")
        return content
    if getattr(source, "seekable", bool)():
        source.seek(0)  # a file is read again whenever an option changes
    return _read_within_limit(source, "The file")


def _read_within_limit(file: IO[bytes], what: str) -> bytes:
    content = io.BytesIO()
    for block in iter(lambda: file.read(1 << 20), b""):
        content.write(block)
        check_bytes(content.tell(), what)
    return content.getvalue()


def _only_member(archive: zipfile.ZipFile) -> bytes:
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if len(names) != 1:
        raise FeatlibError(
            f"The file is a zip archive of {listed(names, 3) or 'nothing'}, not one table. "
            f"Unpack it and choose one file. {SAVE_AS}"
        )
    with archive.open(names[0]) as file:
        return _read_within_limit(file, "The unpacked file")
