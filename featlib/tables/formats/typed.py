"""Files whose columns already have types: Parquet, and what SPSS and Stata files become."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from featlib.errors import FeatlibError, listed
from featlib.tables.formats.header import NO_ROWS, unique_names
from featlib.tables.formats.source import check_bytes, check_shape, damaged
from featlib.tables.report import Options
from featlib.tables.values.cells import DAY_ZERO_1904, Cells, Parsed
from featlib.tables.values.columns import Expected, Like, expectations, parse_columns

_PERIOD = "pandas.period"
_MARKS: dict[str, list] = {"decimal": [","], "day_first": [True], "day_zero": [DAY_ZERO_1904]}


def load_parquet(data: bytes) -> tuple[pa.Table, list[str]]:
    """The file's usable columns, and remarks on the others."""
    with damaged("Parquet file", pa.ArrowException, OSError, ValueError, KeyError):
        table, schema, unusable = _load(data)
        table.validate(full=True)
        categoricals = _categoricals(schema)
        columns = [
            _declared(column, field.type, categoricals.get(field.name))
            for column, field in zip(table.columns, schema, strict=True)
        ]
        names = table.column_names
        # pandas stores an index last, and one that only counts as a note.
        for index in reversed((schema.pandas_metadata or {}).get("index_columns", [])):
            if isinstance(index, str) and index in names:
                columns.insert(0, columns.pop(names.index(index)))
                names.insert(0, names.pop(names.index(index)))
            elif isinstance(index, dict) and index["name"] is not None:
                columns.insert(0, pa.array(index["start"] + index["step"] * np.arange(len(table))))
                names.insert(0, str(index["name"]))
    left_out = f"Left out {listed(unusable)}: lists, records and bytes cannot be features."
    return pa.table(columns, names, metadata=schema.metadata), [left_out] if unusable else []


def saved_facts(table: pa.Table) -> dict[str, Any]:
    """The units, zones and marks that a table had in its attrs, where pandas saved it."""
    try:
        attrs = dict(json.loads((table.schema.metadata or {})[b"PANDAS_ATTRS"]))
    except KeyError, TypeError, ValueError:
        return {}
    facts = {name: attrs[name] for name, ways in _MARKS.items() if attrs.get(name) in ways}
    for name in ("units", "zones"):
        if isinstance(attrs.get(name), dict):
            facts[name] = {column: x for column, x in attrs[name].items() if isinstance(x, str)}
    return facts


def parse_typed(
    table: pa.Table, options: Options, like: Like | None
) -> tuple[dict[str, Parsed], Options, list[str]]:
    """Each column as read, the options used, and remarks on the columns."""
    if not len(table):
        raise FeatlibError(NO_ROWS)
    names, remarks = unique_names([" ".join(name.split()) for name in table.column_names])
    names, wanted = expectations(like, names)
    lines = np.arange(1, len(table) + 1)
    parsed: dict[str, Parsed] = {}
    texts = []
    for name, column in zip(names, table.columns, strict=True):
        if pa.types.is_dictionary(column.type) and name not in wanted:
            wanted[name] = _stored_levels(column)
        if (values := _typed_values(column, wanted.get(name, Expected()))) is not None:
            unit = "s" if pa.types.is_duration(column.type) else None
            parsed[name] = Parsed(values, unit=unit, zone=getattr(column.type, "tz", None))
        else:
            texts.append(Cells(name, _as_text(column), lines))
    from_text, options, overruled = parse_columns(texts, options, wanted)
    parsed |= from_text
    return {name: parsed[name] for name in names}, options, remarks + overruled


def _load(data: bytes) -> tuple[pa.Table, pa.Schema, list[str]]:
    """The usable columns, their declared types, and the names of the other columns."""
    pa.array(pd.PeriodIndex([], freq="D"))  # pandas teaches Arrow its types on first use
    file = pq.ParquetFile(pa.py_buffer(data))
    metadata, schema = file.metadata, file.schema_arrow
    check_shape(metadata.num_rows, len(schema))
    groups = (metadata.row_group(group) for group in range(metadata.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups), "The unpacked file")
    unusable = [field.name for field in schema if not _is_usable(field.type)]
    # An unnamed pandas index holds row positions, not data.
    fields = [f for f in schema if _is_usable(f.type) and not f.name.startswith("__index_level_")]
    if not metadata.num_rows or not fields:
        raise FeatlibError(NO_ROWS)
    # Strings stay as dictionaries until their full size is known: a long one may repeat endlessly.
    names = list(dict.fromkeys(field.name for field in fields))
    table = pq.ParquetFile(pa.py_buffer(data), read_dictionary=names).read(names)
    chunks = [
        c for column in table.columns for c in column.chunks if pa.types.is_dictionary(c.type)
    ]
    sizes = (pc.binary_length(c.dictionary.cast(pa.string())).take(c.indices) for c in chunks)
    check_bytes(sum(pc.sum(size).as_py() or 0 for size in sizes), "The unpacked file")
    fields.sort(key=lambda field: names.index(field.name))
    return table, pa.schema(fields, schema.metadata), unusable


def _is_usable(stored: pa.DataType) -> bool:
    if isinstance(stored, pa.BaseExtensionType):
        return stored.extension_name == _PERIOD
    return not (pa.types.is_nested(stored) or "binary" in str(stored))


def _categoricals(schema: pa.Schema) -> dict[str, bool]:
    """Whether each categorical is ordered. Only pandas' metadata recalls those of numbers."""
    described = (schema.pandas_metadata or {}).get("columns", [])
    return {
        column["field_name"]: column["metadata"]["ordered"]
        for column in described
        if column["pandas_type"] == "categorical"
    } | {field.name: field.type.ordered for field in schema if pa.types.is_dictionary(field.type)}


def _declared(
    column: pa.ChunkedArray, declared: pa.DataType, ordered: bool | None
) -> pa.ChunkedArray:
    """A dictionary only if the column is categorical, and periods as the dates that they start."""
    if getattr(declared, "extension_name", None) == _PERIOD:
        periods = declared.to_pandas_dtype().__from_arrow__(column)
        return pa.chunked_array([pa.array(periods.to_timestamp())])
    if ordered is None:
        return column.cast(declared) if pa.types.is_dictionary(column.type) else column
    if pa.types.is_dictionary(column.type):
        coded = column.unify_dictionaries().combine_chunks()
        codes, levels = coded.indices, coded.dictionary
    else:
        levels = column.drop_null().unique().sort()
        codes = pc.index_in(column, levels).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, levels, ordered=ordered)])


def _stored_levels(column: pa.ChunkedArray) -> Expected:
    if not column.type.ordered:
        return Expected("nominal")
    levels = column.chunk(0).dictionary.cast(pa.string())
    return Expected("ordinal", tuple(levels.to_pylist()))


def _typed_values(column: pa.ChunkedArray, expected: Expected) -> np.ndarray | None:
    """Numbers and dates as they are stored. None for what has to be read from its text."""
    stored = column.type
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        if expected.kind not in (None, "date"):
            return None
        if getattr(stored, "tz", None):
            column = pc.local_timestamp(column)
        return column.cast(pa.timestamp("us"), safe=False).to_numpy()
    if expected.kind not in (None, "number"):
        return None
    if pa.types.is_duration(stored):
        return column.to_numpy() / np.timedelta64(1, "s")
    if pa.types.is_decimal(stored):  # by way of text, which rounds correctly
        return column.cast(pa.string()).cast(pa.float64()).to_numpy()
    if pa.types.is_integer(stored) or pa.types.is_floating(stored):
        values = column.to_numpy()
        whole = values.dtype.kind in "iu" and values.max() < 2**63
        return values.astype(np.int64 if whole else np.float64)
    return None


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column.cast(pa.string())
