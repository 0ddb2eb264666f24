"""Time and peak memory of read_table against pandas.read_csv, on the same files in one run.

python -m benchmarks.reading                  # 100 MB
python -m benchmarks.reading --sizes 100 990  # and just under the limit of 1 GB
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from featlib.runtime.limits import LOCAL, MB
from featlib.tables.reader import read_table


def pandas_on_upload(path: Path) -> pd.DataFrame:
    """For comparison only: pandas uses several threads on a path, and one on a file object."""
    with path.open("rb") as file:
        return pd.read_csv(file)


READERS = {"pandas": pd.read_csv, "(upload)": pandas_on_upload, "featlib": read_table}
BLOCK_ROWS = 100_000


def clean_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"x{i}": random.normal(50, 20, rows).round(4) for i in range(8)})
    for name in ("price", "cost"):
        table[name] = random.gamma(2, 9000, rows).round(2)
    table["share"] = random.uniform(0, 100, rows).round(1)
    table["visits"] = random.poisson(40, rows)
    table["city"] = random.choice(["Lyon", "Zürich", "New York", "Oslo", "Málaga"], rows)
    table["member"] = random.choice(["Yes", "No"], rows)
    table["sold"] = np.datetime64("2015-01-01") + random.integers(0, 3000, rows).astype("m8[D]")
    return table


def messy_table(rows: int) -> pd.DataFrame:
    """The clean table with every column in need of cleaning."""
    table = clean_table(rows)
    for i in range(8):
        table[f"x{i}"] = table[f"x{i}"].astype(str).mask(table.index % 50 == i, "n/a")
    table["price"] = table["price"].map("${:,.2f} ".format)
    table["cost"] = table["cost"].map("({:,.2f})".format)
    table["share"] = table["share"].map("{}%".format)
    table["visits"] = table["visits"].astype(str).mask(table.index % 97 == 0, "?")
    table["city"] = table["city"].mask(table.index % 7 == 0, table["city"] + " ")
    table["member"] = table["member"].mask(table.index % 9 == 0, table["member"].str.lower())
    table["sold"] = table["sold"].dt.strftime("%d/%m/%Y")
    return table


def counts_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame({f"n{i}": random.integers(0, 10 ** (1 + i % 6), rows) for i in range(12)})


def labels_table(rows: int) -> pd.DataFrame:
    """Clean too, but pandas leaves as strings what read_table turns into levels and dates."""
    return clean_table(rows)[["city", "member", "sold", "price"]]


TABLES = {
    "clean": clean_table,
    "messy": messy_table,
    "counts": counts_table,
    "labels": labels_table,
}


def write(path: Path, style: str, size: int) -> int:
    """Gives the number of rows, roughly."""
    table = TABLES[style](BLOCK_ROWS)
    header, _, body = table.to_csv(index=False).encode().partition(b"\n")
    copies, rest = divmod(size, len(body))
    with path.open("wb") as file:
        file.write(header + b"\n")
        for _ in range(copies):
            file.write(body)
        file.write(body[: body.rfind(b"\n", 0, rest) + 1])
    return size * BLOCK_ROWS // len(body)


def measure(reader: str, path: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of processor time, and the process's peak memory in MB."""
    warnings.simplefilter("ignore")
    small = path.with_name("small.csv")
    small.write_text("a,b\n1,x\n")
    READERS[reader](small)  # so that no reader's lazy imports are timed
    clock, processor = time.perf_counter(), time.process_time()
    READERS[reader](path)
    clock, processor = time.perf_counter() - clock, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return clock, processor, peak * (1 if sys.platform == "darwin" else 1024) / MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100], metavar="MB")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    # A fresh process for each task gives every reading its own peak and no warm caches.
    context = multiprocessing.get_context("spawn")
    print("file   MB    reader   seconds  cpu s  peak MB  ratio")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "table.csv"
        for size in arguments.sizes:
            for style in TABLES:
                if pool.submit(write, path, style, size * MB).result() > LOCAL.rows:
                    continue
                runs = [
                    [pool.submit(measure, reader, path).result() for reader in READERS]
                    for _ in range(arguments.repeats)
                ]
                medians = np.median(runs, axis=0)
                for reader, (clock, processor, peak) in zip(READERS, medians, strict=True):
                    line = (
                        f"{style:6} {size:<5} {reader:8} {clock:7.2f} {processor:6.2f} {peak:8.0f}"
                    )
                    if reader == "featlib":
                        line += f" {clock / medians[0, 0]:6.2f}"
                    print(line, flush=True)


if __name__ == "__main__":
    main()
