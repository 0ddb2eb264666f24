"""A table of results as CSV or Excel."""

from collections.abc import Callable

import pandas as pd

from featlib.export import spreadsheet
from featlib.ui.widgets import download


def table_downloads(
    name: str, make: Callable[[], pd.DataFrame], shape: tuple[int, int], refusal: str | None = None
) -> str | None:
    """Gives the reason, if either is not on offer."""
    no_workbook = refusal or spreadsheet.why_not_xlsx(*shape)
    download(
        "CSV",
        lambda: spreadsheet.to_csv(make()),
        f"{name}.csv",
        "text/csv",
        type="primary",
        disabled=bool(refusal),
    )
    download(
        "Excel",
        lambda: spreadsheet.to_xlsx(make()),
        f"{name}.xlsx",
        spreadsheet.XLSX_TYPE,
        disabled=bool(no_workbook),
    )
    return no_workbook
