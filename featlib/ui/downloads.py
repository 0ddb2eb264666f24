"""A table of results as CSV or Excel."""

from collections.abc import Callable

import pandas as pd

from featlib.export import spreadsheet
from featlib.ui.widgets import download


def table_downloads(
    name: str, make: Callable[[], pd.DataFrame], shape: tuple[int, int], refusal: str | None = None
) -> str | None:
    """Gives the reason, if either is not on offer."""
    to_csv, to_xlsx = lambda: spreadsheet.to_csv(make()), lambda: spreadsheet.to_xlsx(make())
    return file_downloads(name, to_csv, to_xlsx, shape, refusal)


def file_downloads(
    name: str,
    to_csv: Callable[[], bytes],
    to_xlsx: Callable[[], bytes],
    shape: tuple[int, int],
    refusal: str | None = None,
) -> str | None:
    no_workbook = refusal or spreadsheet.why_not_xlsx(*shape)
    download("CSV", to_csv, f"{name}.csv", "text/csv", type="primary", disabled=bool(refusal))
    download("Excel", to_xlsx, f"{name}.xlsx", spreadsheet.XLSX_TYPE, disabled=bool(no_workbook))
    return no_workbook
