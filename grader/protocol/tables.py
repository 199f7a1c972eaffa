"""pandas frames and series as plain data. pandas is imported only when one arrives."""

import re
import sys
from typing import Any

import numpy as np

_NAMED_DTYPE = re.compile(r"object|str|string|boolean|Float(32|64)|U?Int(8|16|32|64)")
# pandas would open the file that a name such as `dateutil//etc/passwd` leads to.
_ZONE = re.compile(r"(?!dateutil/)[A-Za-z][\w/:+-]{0,60}")


def is_table(value: Any) -> bool:
    """Whether this is a pandas frame or series, without importing pandas."""
    kind = type(value)
    return kind.__name__ in ("DataFrame", "Series") and kind.__module__.startswith("pandas")


def parts(value: Any) -> list[Any] | None:
    """What `build` needs to make `value` again, if it is a pandas value."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return None
    if isinstance(value, pandas.DataFrame):
        columns = [_column(pandas, column) for _, column in value.items()]
        return ["frame", value.index, value.columns, columns]
    if isinstance(value, pandas.Series):
        return ["series", value.index, value.name, _column(pandas, value)]
    if isinstance(value, pandas.Index):
        levels = [_column(pandas, value.get_level_values(level)) for level in range(value.nlevels)]
        step = value.freqstr if isinstance(value, pandas.DatetimeIndex) else None
        return ["index", list(value.names), levels, step]
    if isinstance(value, pandas.Timestamp):
        return ["time", value.isoformat(), _zone(value.tz)]
    if isinstance(value, pandas.Period):
        return ["period", value.ordinal, value.freqstr]
    if isinstance(value, pandas.Interval):
        return ["interval", value.left, value.right, value.closed]
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return ["array", _column(pandas, pandas.Series(value))]
    return ["missing", value is pandas.NaT] if value is pandas.NA or value is pandas.NaT else None


def _zone(zone: Any) -> str | None:
    return str(zone) if zone and _ZONE.fullmatch(str(zone)) else None


def _column(pandas: Any, column: Any) -> list[Any]:
    dtype, array = column.dtype, column.array
    if isinstance(dtype, np.dtype):
        return (
            ["cells", "object", column.tolist()] if dtype.kind == "O" else ["plain", column.values]
        )
    if isinstance(dtype, pandas.CategoricalDtype):
        return ["category", array.codes, dtype.categories, dtype.ordered]
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return ["zoned", array.tz_convert(None).to_numpy(), _zone(dtype.tz) or "UTC"]
    return ["cells", str(dtype), array.to_numpy(object, na_value=None).tolist()]


def _series(pandas: Any, column: Any) -> Any:
    match column:
        case ["plain", np.ndarray() as cells]:
            return pandas.Series(cells)
        case ["cells", str() as dtype, list() as cells]:
            return pandas.Series(cells, dtype=dtype if _NAMED_DTYPE.fullmatch(dtype) else None)
        case ["category", np.ndarray() as codes, pandas.Index() as categories, bool() as ordered]:
            return pandas.Series(pandas.Categorical.from_codes(codes, categories, ordered))
        case ["zoned", np.ndarray() as times, str() as zone] if _zone(zone):
            return pandas.Series(times).dt.tz_localize("UTC").dt.tz_convert(zone)
    raise ValueError("not a column")


def build(kind: str, *fields: Any) -> Any:
    import pandas

    match kind, fields:
        case "frame", (pandas.Index() as index, pandas.Index() as names, list() as columns):
            cells = {place: _series(pandas, column) for place, column in enumerate(columns)}
            frame = pandas.DataFrame(cells, index=pandas.RangeIndex(len(index)))
            return frame.set_axis(index).set_axis(names, axis=1)
        case "series", (pandas.Index() as index, name, column):
            return _series(pandas, column).set_axis(index).rename_axis(index.names).rename(name)
        case "index", ([name], [level], str() | None as step):
            index = pandas.Index(_series(pandas, level)).set_names([name])
            return _with_step(pandas, index, step) if step else index
        case "index", (list() as names, list() as levels, None):
            arrays = [_series(pandas, level) for level in levels]
            return pandas.MultiIndex.from_arrays(arrays, names=names)
        case "array", (column,):
            return _series(pandas, column).array
        case "time", (str() as text, zone) if zone == _zone(zone):
            time = pandas.Timestamp(text[:40])
            return time.tz_convert(zone) if zone else time
        case "period", (int() as ordinal, str() as step):
            return pandas.Period(ordinal=ordinal, freq=step[:20])
        case "interval", (left, right, str() as closed):
            return pandas.Interval(left, right, closed)
        case "missing", (bool() as is_time,):
            return pandas.NaT if is_time else pandas.NA
    raise ValueError("not a pandas value")


def _with_step(pandas: Any, index: Any, step: str) -> Any:
    try:
        return pandas.DatetimeIndex(index, freq=step[:20])
    except ValueError:
        return index  # The name of a step with its own holidays does not describe it.
