"""SPSS and Stata files, with their value labels and missing codes."""

import io
import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from featlib.errors import listed
from featlib.runtime import limits
from featlib.standalone.pieces import label
from featlib.tables.formats.source import check_bytes, check_shape, damaged
from featlib.tables.kinds import scale_order
from featlib.tables.report import FORMAT_NAMES, Format


def load_statistical(data: bytes, kind: Format, encoding: str | None) -> tuple[pa.Table, list[str]]:
    """The file's columns, and remarks on them."""
    read = pyreadstat.read_sav if kind == "spss" else pyreadstat.read_dta
    errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    most = limits.current()
    with damaged(f"{FORMAT_NAMES[kind]} file", *errors):
        if data.startswith(b"<stata_dta>") and b"</stata_dta>" not in data[-100:]:
            raise ValueError("its end is missing")  # where the value labels are
        _, about = read(io.BytesIO(data), metadataonly=True, encoding=encoding)
        # A packed file need not state its length, so one row too many is the sign.
        columns = max(1, len(about.column_names))
        row_bytes = sum(about.variable_storage_width.values()) or 1
        strings = list(about.readstat_variable_types.values()).count("string")
        row_bytes += strings * _longest_shared_text(data) // 10  # most rows have shorter ones
        room = min(most.rows, most.table_cells // columns, most.file_bytes // row_bytes)
        _check(about.number_rows or 0, columns, row_bytes)
        frame, about = read(io.BytesIO(data), row_limit=room + 1, encoding=encoding)
        _check(len(frame), columns, row_bytes)
        partly = []
        for name, labels in about.variable_value_labels.items():
            ordinal = about.variable_measure.get(name) == "ordinal"
            if (levels := _levels(frame[name], labels, ordinal)) is not None:
                frame[name] = levels
            elif frame[name].isin(list(labels)).any():
                partly.append(name)
        table = pa.Table.from_pandas(frame, preserve_index=False)
    remarks = []
    if coded := [name for name in frame if frame[name].isna().any()]:
        remarks.append(f"The file's own missing values and codes are missing in {listed(coded)}.")
    if partly:
        remarks.append(f"Kept as numbers, since only some values have a label: {listed(partly)}.")
    return table, remarks


def _longest_shared_text(data: bytes) -> int:
    """Stata stores a long text once, however many rows have it."""
    start = data.rfind(b"<strls>GSO")
    lengths = (
        re.findall(rb"(?s)GSO.{8}(?:.{4})??[\x81\x82](.{4})", data[start:]) if start > 0 else []
    )
    order: Literal["big", "little"] = "big" if b"<byteorder>MSF" in data[:100] else "little"
    return min(len(data), max((int.from_bytes(length, order) for length in lengths), default=0))


def _check(rows: int, columns: int, row_bytes: int) -> None:
    check_shape(rows, columns)
    check_bytes(rows * row_bytes, "The unpacked file")


def _levels(column: pd.Series, labels: dict, ordinal: bool) -> pd.Categorical | None:
    """The labels in the order of their codes. None for a scale with only its ends labelled, or
    an age with a label for "89 or older"."""
    codes = sorted(column.dropna().unique())
    unlabelled = [code for code in codes if code not in labels]
    if not codes or (column.dtype.kind in "iuf" and len(unlabelled) > len(codes) / 4):
        return None
    names = [labels.get(code) or label(code) for code in codes]
    levels = list(dict.fromkeys(names))
    ordered = ordinal or (len(levels) > 2 and scale_order(levels) in (levels, levels[::-1]))
    places = np.array([*pd.Index(levels).get_indexer(pd.Index(names)), -1])
    return pd.Categorical.from_codes(places[pd.Index(codes).get_indexer(column)], levels, ordered)
