"""Arrays, DataArrays, Datasets and data frames, described as the netCDF file that would hold them."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from . import _device
from ._errors import InputError
from ._types import Array, ArraySet

# The attribute of a variable that lies in a group of the file.
STORED_AS = "stored_as"


def as_array(value: Any) -> Any:
    """Leaves an array on the GPU as it is, and views anything else as a NumPy array. Neither is copied."""
    if hasattr(value, "detach"):
        value = value.detach()
    if not isinstance(value, np.ndarray) and _device.is_on_gpu(value):
        return value
    try:
        return np.asanyarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"is no array: {error}") from None


def _values(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return _device.lend(array)
    if array.dtype.kind in "OUST":
        if not all(isinstance(item, str | bytes) for item in array.flat):
            raise InputError("holds neither numbers nor texts")
        return array.ravel().tolist()
    if array.dtype.kind not in "biuf":
        raise InputError(f"holds {array.dtype}, not real numbers")
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    if np.ma.is_masked(array):
        return np.ma.filled(array.astype(np.result_type(dtype, np.float32)), np.nan)
    return np.require(np.asarray(array), dtype, "A")


def _attributes(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """Keeps strings and lists of numbers, since no reader looks at anything else."""
    kept: dict[str, Any] = {}
    for name, value in attributes.items():
        if isinstance(value, str):
            kept[str(name)] = value
        elif np.isscalar(value) or isinstance(value, np.ndarray | list | tuple):
            numbers = np.asarray(value, object).ravel()
            if all(isinstance(number, int | float | np.integer | np.floating) for number in numbers):
                kept[str(name)] = [float(number) for number in numbers]
    kept.pop(STORED_AS, None)
    return kept


def plain(name: str, value: Any, dimensions: list[str] | None = None) -> Array:
    array = as_array(value)
    return name, dimensions or [""] * array.ndim, list(array.shape), _values(array), {}


def _variable(name: Hashable, variable: xr.Variable) -> Array:
    attributes, encoding = _attributes(variable.attrs), variable.encoding
    if "grid_mapping" in encoding:
        attributes["grid_mapping"] = encoding["grid_mapping"]
    if "scale_factor" in encoding or "add_offset" in encoding:
        # xarray has unpacked the values, but not the limits, which are in the stored type.
        gain, offset = float(encoding.get("scale_factor", 1)), float(encoding.get("add_offset", 0))
        for limit, margins in [("valid_min", [-0.5]), ("valid_max", [0.5]), ("valid_range", [-0.5, 0.5])]:
            if np.asarray(variable.attrs.get(limit, 0.0)).dtype.kind in "iu":
                attributes[limit] = sorted(((np.array(attributes[limit]) + margins) * gain + offset).tolist())
    array = plain(str(variable.attrs.get(STORED_AS, name)), variable.data, list(map(str, variable.dims)))
    return *array[:4], attributes


def _variables(variables: Mapping[Any, xr.Variable]) -> list[Array]:
    """Dimensions come first. One that `to_dataset` indexed by names gets its numbers back."""
    arrays = []
    for name, variable in sorted(variables.items(), key=lambda item: item[1].dims != (item[0],)):
        if variable.dims == (name,) and f"{name}_name" in variables:
            variable = xr.Variable(name, np.arange(variable.size), variable.attrs)
        if variable.dtype.kind not in "mM":
            arrays.append(_variable(name, variable))
    return arrays


def of_dataset(dataset: xr.Dataset) -> ArraySet:
    attributes: dict[str, Any] = {}
    for name, value in dataset.attrs.items():
        if isinstance(value, str | int | float | np.integer | np.floating):
            attributes[str(name)] = value.item() if isinstance(value, np.generic) else value
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            attributes[str(name)] = value
        elif isinstance(value, list | tuple | np.ndarray):
            attributes[str(name)] = " ".join(map(str, value))
    return _variables(dataset.variables), attributes


def of_data_array(name: str, array: xr.DataArray) -> ArraySet:
    """A cube, a map or spectra, with the coordinates that lie along its axes."""
    variables = {key: value.variable for key, value in array.coords.items() if value.ndim <= 1}
    if "wavelength" in variables and variables["wavelength"].isnull().all():
        del variables["wavelength"]
    if array.ndim <= 2 and any(
        word in str(key).lower() for key in [*array.dims, *variables] for word in ("band", "wave")
    ):
        name = "endmembers"
        for dimension in array.dims:
            if dimension in variables and variables[dimension].dtype.kind in "OUT":
                variables["endmember_name"] = variables.pop(dimension).to_base_variable()
    described = _variable(name, array.variable)
    return [*_variables(variables), (name, *described[1:])], {}


def table_text(columns: Any, of_spectra: bool) -> str:
    """A data frame or a dict of lists, as the text of a CSV file, so that it is read by the same rules."""
    try:
        frame = pd.DataFrame(columns)
    except (TypeError, ValueError) as error:
        raise InputError(f"is no table: {error}") from None
    kind = frame.index.dtype.kind
    # An unnamed index of integers holds row numbers, unless the table is of spectra and they could be nanometres.
    has_index = kind not in "iu" or frame.index.name is not None or (of_spectra and frame.index.min() >= 100)
    heading = frame.index.name or ("name" if kind == "O" else "wavelength" if of_spectra else "time")
    has_headings = list(frame.columns) != list(range(frame.shape[1]))
    text: str = frame.to_csv(index=has_index, index_label=heading, header=has_headings, na_rep="nan")
    return text
