"""Tables as data frames."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ._arrays import STORED_AS
from ._errors import InputError
from ._library import TABLES


def to_dataframe(result: xr.Dataset, table: str | None = None) -> pd.DataFrame:
    """A table of a result: its main one, one by its name in `export`, "skipped", or all that lies along a dimension.

    Indices into a list of names become the names, and a box becomes a column for each side.
    """
    job = TABLES["jobs"].get(result.attrs.get("job"), {"schema": []})
    schema = {dataset["name"]: dataset for dataset in job["schema"]}
    titled = {dataset["title"]: name for name, dataset in schema.items() if dataset["is_table"]} | {"skipped": "skip"}
    titled = {title: name for title, name in titled.items() if name in result.dims}
    dimension = next(iter(titled.values()), None) if table is None else titled.get(table, table)
    if dimension not in result.dims:
        choices = ", ".join(dict.fromkeys([*titled, *map(str, result.dims)]))
        raise InputError(f"table: the result has no {'table' if table is None else repr(table)}; name one of {choices}")

    columns: dict[str, Any] = {}
    for key, variable in result.variables.items():
        if key == dimension or variable.dims[:1] != (dimension,) or variable.dims[-2:] == ("y", "x"):
            continue
        stored = variable.attrs.get(STORED_AS, key)
        name = leaf if (leaf := stored.rpartition("/")[2]) not in [*columns, dimension] else str(key)
        values = variable.values
        listed = schema.get(stored, {}).get("indexes")
        if dimension == "skip":
            listed = variable.attrs["long_name"].removeprefix("index into /")
        if listed in result.coords:
            names = np.append(result[listed].values.astype(object), np.array([None]))
            values = names[np.where(values < 0, -1, values)]
        labels = itertools.product(*(result[inner].values for inner in variable.dims[1:]))
        for place, label in zip(np.ndindex(*values.shape[1:]), labels, strict=True):
            columns["_".join([name, *map(str, label)])] = (dimension, values[(slice(None), *place)])
    return xr.Dataset(columns, {dimension: result[dimension].values}).to_dataframe()
