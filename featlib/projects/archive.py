"""The project file: a zip of the table as Parquet, and of everything else as JSON."""

import zipfile
from io import BytesIO

import pandas as pd

from featlib.errors import FeatlibError, well_formed
from featlib.export import spreadsheet
from featlib.projects.work import Work, read_document, write_document
from featlib.runtime import limits
from featlib.tables.formats.source import ARCHIVE_ERRORS, check_bytes, damaged

SUFFIX = ".featlab.zip"
_DOCUMENT, _TABLE = "project.json", "table.parquet"
_MOST_DOCUMENT_BYTES = 5 * limits.MB


def write(name: str, table: pd.DataFrame, work: Work) -> bytes:
    """Only the table in use goes in, so a workbook's other sheets are not passed on."""
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        document = write_document(name=name, **work.to_fields())
        archive.writestr(_DOCUMENT, document, zipfile.ZIP_DEFLATED)
        archive.writestr(_TABLE, spreadsheet.to_parquet(table))
    return file.getvalue()


def is_project(data: bytes) -> bool:
    """A file that is cut short is known by the name of its first member."""
    if data[:4] != b"PK\x03\x04":
        return False
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            return _DOCUMENT in archive.namelist()
    except ARCHIVE_ERRORS:
        return _DOCUMENT.encode() in data[:100]


def read(data: bytes) -> tuple[str, bytes, Work]:
    """The project's name, its table as Parquet, and the work."""
    with damaged("project file", *ARCHIVE_ERRORS), zipfile.ZipFile(BytesIO(data)) as archive:
        if archive.getinfo(_DOCUMENT).file_size > _MOST_DOCUMENT_BYTES:
            most = _MOST_DOCUMENT_BYTES // limits.MB
            raise FeatlibError(f"The project's {_DOCUMENT} is larger than the limit of {most} MB.")
        fields = read_document(_unpacked(archive, _DOCUMENT))
        if _TABLE not in archive.namelist():
            raise FeatlibError(f"The project file lacks its {_TABLE}. Download it again.")
        check_bytes(archive.getinfo(_TABLE).file_size, "The project's table")
        table = _unpacked(archive, _TABLE)
    with well_formed("project"):
        return str(fields["name"]), table, Work.from_fields(fields)


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the size that the archive declares, which has been checked."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)
