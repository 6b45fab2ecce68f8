"""Any cube that the program reads, as a lazy DataArray."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ._errors import native_call, warn
from ._inputs import Inputs
from ._lazy import LazyArray, OpenFile, as_opened
from ._library import TABLES, native
from ._results import to_dataset
from ._types import FilePath

_STRIP_BYTES = 32 << 20


class _CubeArray(LazyArray):
    """(band, y, x). It reads whole lines, a strip at a time, so one band of a large cube takes little memory."""

    def __init__(self, file: OpenFile[native.CubeReader], cube: dict[str, Any], decodes: bool) -> None:
        super().__init__(cube["shape"], np.result_type(cube["type"], np.float32) if decodes else cube["type"])
        self._file, self._cube, self._decodes = file, cube, decodes

    def read(self, ranges: list[range]) -> NDArray[Any]:
        bands, lines, samples = ranges
        order = (2, 0, 1) if self._cube["bands_last"] else (1, 0, 2)
        # It lies in memory as it does in the file, which is how the jobs read it fastest.
        values = np.empty([len(ranges[axis]) for axis in np.argsort(order)], self.dtype).transpose(order)
        across = slice(bands.start, bands.stop, bands.step), slice(samples.start, samples.stop, samples.step)
        height = max(1, _STRIP_BYTES // (8 * self.shape[0] * self.shape[2] * lines.step))
        for first in range(0, len(lines), height):
            wanted = lines[first : first + height]
            strip = self._file.reader.read(wanted[0], wanted[-1] + 1 - wanted[0]).transpose(order)
            stored = strip[across[0], :: wanted.step, across[1]]
            values[:, first : first + height] = self._decoded(stored, across[0]) if self._decodes else stored
        return values

    def _decoded(self, stored: NDArray[Any], bands: slice) -> NDArray[Any]:
        cube, values = self._cube, stored.astype(np.float64)
        if cube["no_data"] is not None:
            values[values == cube["no_data"]] = np.nan
        if cube["gains"]:
            values *= np.array(cube["gains"])[bands, None, None]
            values += np.array(cube["offsets"])[bands, None, None]
        values /= cube["scale"]
        return values


def _packing(cube: dict[str, Any]) -> dict[str, Any]:
    """The attributes by which a job reads stored values as it would read the file."""
    attributes: dict[str, Any] = {}
    if cube["gains"]:
        attributes["scale_factor"] = np.array(cube["gains"]) / cube["scale"]
        attributes["add_offset"] = np.array(cube["offsets"]) / cube["scale"]
    elif cube["scale"] != 1:
        attributes["reflectance_scale_factor"] = cube["scale"]
    if cube["no_data"] is not None:
        attributes["_FillValue"] = cube["no_data"]
    return attributes


def open_cube(path: FilePath, mask_and_scale: bool, keywords: Mapping[str, Any]) -> xr.DataArray:
    path = os.path.abspath(path)
    inputs = Inputs({"group": "Hyperspectral", "options": TABLES["cube_options"]})
    file = OpenFile(native.CubeReader, path, inputs.words(keywords), keeps=inputs)
    with native_call("unmix"):
        cube = json.loads(file.reader.describe())
        dataset = to_dataset((file.reader.coordinates()[0], {}))
    for warning in cube["warnings"]:
        warn(warning, "unmix")
    if dataset["wavelength"].isnull().all():
        dataset = dataset.drop_vars("wavelength")
    if cube["flagged_bands"]:
        dataset.coords["good_bands"] = ~dataset["band"].isin(cube["flagged_bands"])
    attributes = {} if mask_and_scale else _packing(cube)
    if "crs" in dataset.coords:
        attributes["grid_mapping"] = "crs"
    values = _CubeArray(file, cube, mask_and_scale).lazily()
    dataset["cube"] = xr.Variable(("band", "y", "x"), values, attributes)
    return as_opened(dataset, path, file)["cube"]
