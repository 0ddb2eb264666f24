"""How much input the product accepts, on one's own machine and on a shared host."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

MB = 10**6


@dataclass(frozen=True)
class Limits:
    file_bytes: int  # unpacked size included
    rows: int
    table_cells: int
    design_columns: int
    design_cells: int  # numbers that one job may hold in memory
    fold_rows: int  # rows times folds, which is how the work of cross-validation grows
    recipe_conditions: int  # filters, or missing codes, in a recipe from a link or a file
    cache_bytes: int  # the least that one table's caches may keep
    search_seconds: float
    # For all of the app's visitors together:
    running_bytes: int  # of the jobs that run at once
    resting_bytes: int  # of the fits and caches kept between clicks
    job_seconds: float  # of the processor's time, for one click
    # Uploads that a server keeps in memory, where it saves none, each with its table:
    kept_hours: float  # after their visitor's last click
    kept_bytes: int  # for all visitors together
    visitor_bytes: int


LOCAL = Limits(
    file_bytes=1000 * MB,
    rows=10_000_000,
    table_cells=300_000_000,
    design_columns=2000,
    design_cells=800_000_000,
    fold_rows=500_000_000,
    recipe_conditions=100_000,
    cache_bytes=128 * MB,
    search_seconds=600,
    running_bytes=8000 * MB,
    resting_bytes=8000 * MB,
    job_seconds=math.inf,
    kept_hours=24,
    kept_bytes=8000 * MB,
    visitor_bytes=4000 * MB,
)
HOSTED = Limits(
    file_bytes=10 * MB,
    rows=100_000,
    table_cells=500_000,
    design_columns=400,
    design_cells=12_000_000,
    fold_rows=10_000_000,
    recipe_conditions=500,
    cache_bytes=24 * MB,
    search_seconds=20,
    running_bytes=110 * MB,
    resting_bytes=80 * MB,
    job_seconds=30,
    kept_hours=2,
    kept_bytes=100 * MB,
    visitor_bytes=40 * MB,
)


def is_hosted() -> bool:
    """FEATLIB_HOSTED decides; without it, Community Cloud is known by where it puts the code."""
    if setting := os.environ.get("FEATLIB_HOSTED"):
        return setting.lower() not in ("0", "false", "no")
    return Path(__file__).is_relative_to("/mount/src")


def current() -> Limits:
    return HOSTED if is_hosted() else LOCAL
