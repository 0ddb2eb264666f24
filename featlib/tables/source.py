"""From a path or file object to bytes of a known format, within the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import mmap
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import pyarrow as pa

from featlib import limits
from featlib.errors import FeatlibError, listed
from featlib.tables.report import Format

Source = str | os.PathLike[str] | IO[bytes]
Content = bytes | mmap.mmap  # mapping a file costs neither the time nor the memory of a copy
T = TypeVar("T")

SAVE_AS = "Save the table as CSV, xlsx, xls, ods or Parquet."
ARCHIVE_ERRORS = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# Left to choose among all encodings, chardet takes short Western files for something else.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_WINDOW = 1 << 16
_PIECE = 1 << 21
_PACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}


def load(source: Source) -> tuple[Content, Format]:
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
            if "content.xml" in archive.namelist():
                return data, "ods"
            data = _only_member(archive)
    if not data:
        raise FeatlibError("The file is empty. Export the table again.")
    if data[:4] == b"\xd0\xcf\x11\xe0":
        return data, "xls"
    if data[:4] == b"PAR1" and b"\0" in data[:1000]:
        return data, "parquet"
    return data, "text"


def as_utf8(data: Content, given: str | None) -> tuple[Content, str]:
    """Text in the encoding that Arrow reads, and the encoding that it had. A byte order mark stays,
    since dropping it would copy the file."""
    import chardet

    # Plain ASCII says nothing of the encoding, and the first accent may come late.
    valid = all(in_pieces(_is_utf8, data))
    starts = range(0, 0 if valid else len(data), _WINDOW)
    start = next((at for at in starts if not data[at : at + _WINDOW].isascii()), 0)
    evidence = data[start : start + 4 * _WINDOW]
    encoding = given or chardet.detect(evidence, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise FeatlibError(
            f"The file is binary, or text with control characters in it. {SAVE_AS} "
            "If it is text, give its encoding, such as encoding='utf-8'."
        )
    try:
        encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
        if not (valid and encoding in ("utf-8", "utf-8-sig")):
            data = str(data, encoding).encode()
    except LookupError:
        raise FeatlibError(f"There is no text encoding '{encoding}'. Try 'utf-8'.") from None
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise FeatlibError(
            f"Line {line} is not {encoding} text: the file is truncated or has another encoding. "
            "Give the encoding, or save the file as UTF-8."
        ) from error
    return data, encoding


def in_pieces(task: Callable[[pa.Buffer], T], data: Content, offset: int = 0) -> list[T]:
    """Run a task on runs of whole lines, small enough for the processor's cache, in threads."""
    whole, pieces = pa.py_buffer(data), []
    while offset < len(data):
        stop = data.find(b"\n", offset + _PIECE) + 1 or len(data)
        pieces.append(whole[offset:stop])
        offset = stop
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(task, pieces))


def _is_utf8(piece: pa.Buffer) -> bool:
    """Validates in place, where decoding would make a copy of up to four times the size."""
    bounds = pa.array([0, len(piece)], pa.int64()).buffers()[1]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, bounds, piece]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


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
        beside = f", beside {other_cells:,} cells on other sheets" * bool(other_cells)
        raise FeatlibError(
            f"The table spans {rows:,} rows and {columns:,} columns{beside}, and the limit is "
            f"{most.table_cells:,} cells. Keep fewer rows or columns."
        )
    # Each column costs time and memory of its own, however few rows it has.
    if columns > (widest := 10 * most.design_columns):
        raise FeatlibError(
            f"The table has {columns:,} columns, and the limit is {widest:,}. Keep fewer columns."
        )


def _read(source: Source) -> Content:
    if isinstance(source, str | os.PathLike):
        try:
            path = Path(source).expanduser()
            check_bytes(path.stat().st_size, "The file")
            with path.open("rb") as file:
                with suppress(OSError, ValueError):  # pipes and empty files cannot be mapped
                    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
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
    while block := file.read(1 << 20):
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
