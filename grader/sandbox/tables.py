"""pandas frames and series as plain data. Neither direction imports pandas."""

import sys
from typing import Any

import numpy as np

_NAMED_DTYPES = {"object", "str", "string", "category", "boolean", "Float64", "Int32", "Int64"}


def parts(value: Any) -> list[Any] | None:
    """What `build` needs to make `value` again, if it is a pandas value."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return None
    if isinstance(value, pandas.DataFrame):
        columns = [_column(column) for _, column in value.items()]
        return ["frame", value.index, value.columns, columns]
    if isinstance(value, pandas.Series):
        return ["series", value.index, value.name, _column(value)]
    if isinstance(value, pandas.Index):
        levels = [_column(value.get_level_values(level)) for level in range(value.nlevels)]
        return ["index", list(value.names), levels]
    if isinstance(value, pandas.Period | pandas.Interval):
        return ["label", str(value)]
    return ["missing"] if value is pandas.NA else None


def _column(column: Any) -> list[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return [None, column.to_numpy()]
    cells = [None if gap else cell for cell, gap in zip(column, column.isna(), strict=True)]
    return [str(column.dtype), cells]


def build(kind: str, *fields: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas is None:
        raise ValueError('a pandas value, and the set has no `preload = ["pandas"]`')

    def series(dtype: str | None, cells: Any) -> Any:
        if not isinstance(cells, list | np.ndarray):
            raise ValueError("not a column")
        return pandas.Series(cells, dtype=dtype if dtype in _NAMED_DTYPES else None)

    match kind, fields:
        case "frame", (pandas.Index() as index, pandas.Index() as names, list() as columns):
            cells = {place: series(*column).array for place, column in enumerate(columns)}
            return pandas.DataFrame(cells, index=index).set_axis(names, axis=1)
        case "series", (pandas.Index() as index, name, column):
            return series(*column).set_axis(index).rename_axis(index.names).rename(name)
        case "index", ([name], [level]):
            return pandas.Index(series(*level)).set_names([name])
        case "index", (list() as names, list() as levels):
            return pandas.MultiIndex.from_arrays([series(*level) for level in levels], names=names)
        case "label", (str() as text,):
            return text
        case "missing", ():
            return pandas.NA
    raise ValueError("not a pandas value")
