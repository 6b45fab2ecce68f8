"""Arrays on the GPU."""

import importlib
import importlib.util
from typing import Any

import numpy as np

_HOST_DEVICES = (1, 3)  # DLPack's CPU, and pinned memory
_LEGACY_DEFAULT_STREAM = 1


class DeviceArray:
    """A map on the GPU, where CuPy is not installed. `torch.from_dlpack` takes it without a copy."""

    def __init__(self, values: Any, type_name: str, shape: list[int]) -> None:
        self._values = values
        self.shape = tuple(shape)
        self.ndim = len(shape)
        self.dtype = np.dtype(type_name)

    def __dlpack__(self, **options: Any) -> Any:
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._values.__dlpack_device__()

    def __array__(self, *_arguments: Any, **_options: Any) -> Any:
        raise TypeError("this map is on the GPU; take it with torch.from_dlpack(map.data), or install CuPy")

    # xarray leaves an array that has these two as it is.
    def __array_function__(self, *_arguments: Any) -> Any:
        return NotImplemented

    def __array_ufunc__(self, *_arguments: Any, **_options: Any) -> Any:
        return NotImplemented

    def __repr__(self) -> str:
        return f"<{self.dtype} {self.shape} on the GPU>"


def is_on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] not in _HOST_DEVICES


def lend(value: Any) -> Any:
    """Makes the default stream, which the engine's streams follow, wait for whatever still writes the array."""
    return value.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)


def received(values: Any, type_name: str, shape: list[int]) -> Any:
    if importlib.util.find_spec("cupy") is None:
        return DeviceArray(values, type_name, shape)
    return importlib.import_module("cupy").from_dlpack(values)
