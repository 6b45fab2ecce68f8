"""Results as Datasets."""

import json
import os
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from . import _arrays, _device
from ._errors import MEMORY_FOLDER, InputError, native_call
from ._lazy import LazyArray, OpenFile, as_opened
from ._library import native
from ._types import ArraySet, FilePath

_COORDINATES = ("wavelength", "fwhm", "crs")


def _without_folder(text: Any) -> Any:
    """Leaves only the keyword of the path of an input in memory."""
    return MEMORY_FOLDER.sub("", text) if isinstance(text, str) else text


def to_dataset(result: ArraySet) -> xr.Dataset:
    arrays, root = result
    variables: dict[str, xr.Variable] = {}
    coordinates: dict[str, xr.Variable] = {}
    for name, dimensions, shape, values, attributes in arrays:
        is_label = name in _COORDINATES or dimensions == [name]
        if isinstance(values, list):
            is_label = "/" not in name and len(shape) == 1
            values = np.array([_without_folder(text) for text in values], object).reshape(shape)
        elif isinstance(values, tuple):
            values = _device.received(values[0], values[1], shape)
        if "/" in name:
            attributes[_arrays.STORED_AS] = name
        (coordinates if is_label else variables)[name.replace("/", "_")] = xr.Variable(dimensions, values, attributes)
    for name, names in list(coordinates.items()):
        if (dimension := name.removesuffix("_name")) != name and names.dims == (dimension,):
            coordinates[dimension] = xr.Variable(dimension, names.data, coordinates[dimension].attrs)
    for name, value in root.items():
        root[name] = list(map(_without_folder, value)) if isinstance(value, list) else _without_folder(value)
    return xr.Dataset(variables, coordinates, root)


class _StoredArray(LazyArray):
    def __init__(self, file: OpenFile[native.ResultReader], name: str, shape: list[int], dtype: str) -> None:
        super().__init__(shape, dtype)
        self._file, self._name = file, name

    def read(self, ranges: list[range]) -> NDArray[Any]:
        # Every hundredth frame of a video is read without those between.
        if len(ranges) > 2 and len(ranges[0]) > 1 and ranges[0].step > 1:
            return np.concatenate([self.read([range(plane, plane + 1), *ranges[1:]]) for plane in ranges[0]])
        box = self._file.reader.read(self._name, [r[0] for r in ranges], [r[-1] + 1 - r[0] for r in ranges])
        return box[(*(slice(None, None, part.step) for part in ranges), ...)]


def open(path: FilePath) -> xr.Dataset:
    """Opens any result or model, those of earlier releases too. Its numbers are read when they are used.

    A dataset in a group, such as /detections/box, is the variable `detections_box`.
    """
    path = os.path.abspath(path)
    file = OpenFile(native.ResultReader, path)
    with native_call():
        arrays, attributes = file.reader.describe()
        for place, (name, dimensions, shape, values, array_attributes) in enumerate(arrays):
            if not shape and isinstance(values, str):
                values = file.reader.read(name, [], [])
            elif isinstance(values, str):
                values = _StoredArray(file, name, shape, values).lazily()
            arrays[place] = name, dimensions, shape, values, array_attributes
    return as_opened(to_dataset((arrays, attributes)), path, file)


def save(result: xr.Dataset, path: FilePath, *, overwrite: bool = False) -> None:
    """Writes a result or a model that was made in memory, as `output=` would have. The command can then use it."""
    summary(result)  # Refuses a Dataset that no job made.
    counted = {name: np.arange(size) for name, size in result.sizes.items() if name not in result.coords}
    arrays, attributes = _arrays.of_dataset(result.assign_coords(counted))
    for place, (name, dimensions, shape, values, array_attributes) in enumerate(arrays):
        if not isinstance(values, list | np.ndarray):
            raise InputError(f"{name}: is on the GPU; save result.as_numpy()")
        dense = values if isinstance(values, list) else np.require(values, requirements="C")
        arrays[place] = name, dimensions, shape, dense, array_attributes
    with native_call():
        native.save_result(path, arrays, attributes, overwrite)


def summary(result: xr.Dataset) -> dict[str, Any]:
    """What the command prints under --json. The attribute `summary` holds it as text, as in the file."""
    if not {"job", "summary"} <= result.attrs.keys():
        raise InputError("result: lacks the attributes job and summary, so no job of Tessera made it")
    fields: dict[str, Any] = json.loads(result.attrs["summary"])
    return fields
