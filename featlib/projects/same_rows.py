"""Finding a table's rows again in a later version of it, which may be sorted or longer."""

import numpy as np
import pandas as pd

from featlib.tables.kinds import stored_kind


def new_positions(old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """For each old row, the position of the new row with the same values, or -1.

    Identical rows are paired in order. One column may have changed throughout, as row numbers
    do when a file is sorted and saved again.

    >>> old = pd.DataFrame({"x": [1, 2, 3], "y": list("abc")})
    >>> new_positions(old, pd.DataFrame({"x": [9.5, 3, 1], "y": list("zca")})).tolist()
    [2, -1, 1]
    """
    shared = [x for x in old if x in new and stored_kind(old[x]) == stored_kind(new[x])]
    if not shared:
        return np.full(len(old), -1)
    before, after = np.zeros(len(old), np.uint64), np.zeros(len(new), np.uint64)
    for name in shared:
        before += _hashes(old[name])
        after += _hashes(new[name])
    found = _pair(before, after)
    most_rows = min(len(old), len(new)) / 2
    if (found >= 0).sum() > most_rows:
        return found
    for name in shared:
        old_rest, new_rest = before - _hashes(old[name]), after - _hashes(new[name])
        # The other columns must tell the rows apart, or any row would pass for another.
        if len(pd.unique(old_rest)) > 0.9 * len(old):
            without = _pair(old_rest, new_rest)
            if (without >= 0).sum() > most_rows:
                return without
    return found


def _hashes(column: pd.Series) -> np.ndarray:
    """Of each value together with its column's name, so that they can be added up by row."""
    kind = stored_kind(column)
    if kind == "number":
        column = column.astype(float) + 0.0  # which turns -0.0 into 0.0
    elif kind == "date":
        column = column.dt.as_unit("us")
    values = pd.util.hash_pandas_object(column, index=False).to_numpy()
    name = pd.util.hash_array(np.array([column.name], dtype=object))
    return pd.util.hash_array(values ^ name)


def _pair(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return pd.Index(_numbered(after)).get_indexer(_numbered(before))


def _numbered(hashes: np.ndarray) -> np.ndarray:
    """Makes equal hashes differ, by how many have come before."""
    earlier = pd.Series(hashes).groupby(hashes, sort=False).cumcount()
    return hashes + earlier.to_numpy(np.uint64)
