"""Times that are spelt out: dates, times of day and durations."""

import re

import numpy as np

from skaction._core import Array
from skaction.io._table import Table

_DURATION = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")
_DATE_AND_TIME = re.compile(
    r"(?:(?P<date>\d+[-/. ]\w+[-/. ]\d+)[T\s,_]+)?(?P<hours>\d\d?)[:.](?P<minutes>\d\d)"
    r"(?:[:.](?P<seconds>\d\d)(?:[.,:](?P<fraction>\d+))?)?\s*(?P<half>[AP]M)?\s*(?:Z|UTC|GMT)?",
    re.IGNORECASE,
)


def spelt_seconds(table: Table, column: int) -> Array | None:
    """Return the seconds of ``[hh:]mm:ss.fff``, or of dates since the first; else ``None``.

    A cell that holds no time gives NaN.
    """
    cells = table.text[column].tolist() if column in table.text else []
    first = next(filter(None, cells), "")
    if _DURATION.fullmatch(first):
        parts = [_DURATION.fullmatch(cell.replace(",", ".")) for cell in cells]
        numbers = [part.groups("0") if part else ["nan"] * 3 for part in parts]
        return np.array(numbers, dtype=float) @ [3600, 60, 1]
    if re.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?(Z|[-+][\d:]+)?", first):
        import pandas as pd

        iso = [cell.replace(",", ".") for cell in cells]
        dates = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
        return (dates - dates.min()).total_seconds().to_numpy()
    if (found := _DATE_AND_TIME.fullmatch(first)) and (found["date"] or ":" in first):
        return _local_seconds(cells)
    return None


def _local_seconds(cells: list[str]) -> Array:
    """Read dates as a country writes them. Day and month are in the order that spans least time."""
    import pandas as pd

    parts = pd.Series(cells).str.extract(f"^{_DATE_AND_TIME.pattern}$", flags=re.IGNORECASE)
    hours, half = parts["hours"].astype(float), parts["half"].fillna("").str.upper()
    hours = hours.where(half == "", hours % 12 + 12 * (half == "PM"))
    seconds = (parts["seconds"].fillna("0") + "." + parts["fraction"].fillna("0")).astype(float)
    seconds = (3600 * hours + 60 * parts["minutes"].astype(float) + seconds).to_numpy()
    if parts["date"].nunique() > 1:
        codes, dates = pd.factorize(parts["date"].ffill().bfill())
        readings = [pd.to_datetime(dates, format="mixed", dayfirst=first) for first in (0, 1)]
        days = min(readings, key=lambda days: days.max() - days.min())
        seconds = seconds + (days - days.min()).total_seconds().to_numpy()[codes]
    return seconds - np.nanmin(seconds)
