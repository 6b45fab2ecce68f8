"""Turns what a caller gives into what the command line gives: paths and words."""

import io
import json
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from . import _arrays
from ._errors import InputError, native_call
from ._keywords import identifier
from ._library import native
from ._types import ArraySet

_CHANNELS = (1, 3, 4)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _is_list_of_inputs(value: Any) -> bool:
    """False for nested lists of numbers, which are one array."""
    if not isinstance(value, list | tuple):
        return False
    return any(_is_list_of_inputs(item) or not isinstance(item, numbers.Number | list | tuple) for item in value)


def _is_column(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, numbers.Number | str) for item in value)
    return getattr(value, "ndim", None) == 1


def _word(value: Any) -> str:
    if _is_path(value):
        return os.fsdecode(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")
    raise InputError(f"takes no {type(value).__name__}")


def _listed_words(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={_word(item)}" for key, item in value.items()]
    if _is_path(value) or not isinstance(value, Iterable):
        return [_word(value)]
    # A pair within the list is a range.
    return ["-".join(_listed_words(item)) for item in value]


class Inputs:
    """Holds the arrays of one call, each under its keyword, for as long as it lives."""

    def __init__(self, about: Mapping[str, Any], number: int | None = None) -> None:
        """The ranks of a team give the same `number`, and so get the same paths."""
        self._about = about
        # Elsewhere an array of three axes is an image or a stack of them.
        self._takes_cubes = about["group"] == "Hyperspectral"
        self._added: dict[int, tuple[str, Any]] = {}
        self._files = native.Inputs(number)

    def paths(self, values: Iterable[Any]) -> list[str]:
        """The paths that stand for the positional arguments."""
        names, paths = self._about["inputs"], []
        for place, (name, value) in enumerate(zip(map(identifier, names), values, strict=True), 1):
            if value is None and place > len(names) - self._about["optional_inputs"]:
                break
            if place == len(names) and self._about["last_input_repeats"]:
                paths += self._several(name, value)
            else:
                paths.append(self._path(name, value))
        return paths

    def words(self, keywords: Mapping[str, Any]) -> dict[str, list[str]]:
        """The words that would follow each flag, for the keywords that differ from their defaults."""
        words = {}
        for option in self._about["options"]:
            name, default = option["name"], option["default"]
            value = keywords.get(name)
            if value is None or (type(value) is type(default) and value == default):
                continue
            is_list = option["kind"] in ("texts", "reals")
            if isinstance(value, bool | np.bool_) and (switch := "on" if value else "off") in option["words"]:
                words[name] = [switch]
            elif option["takes_file"] and not isinstance(value, numbers.Number):
                words[name] = self._several(name, value) if is_list else [self._path(name, value)]
            else:
                try:
                    words[name] = _listed_words(value) if is_list else [_word(value)]
                except InputError as error:
                    raise InputError(f"{identifier(name)}: {error}") from None
        return {name: given for name, given in words.items() if given}

    def _several(self, name: str, value: Any) -> list[str]:
        """Images in memory stay together as one folder, so that they can be the frames of one video."""
        if isinstance(value, Iterable) and iter(value) is value and not isinstance(value, io.IOBase):
            value = list(value)
        if isinstance(value, list | tuple) and not value:
            raise InputError(f"{name}: is empty")
        if _is_list_of_inputs(value) and (
            self._takes_cubes or any(_is_path(item) or isinstance(item, xr.Dataset) for item in value)
        ):
            return [self._path(f"{name}/{place}", item) for place, item in enumerate(value)]
        return [self._path(name, value)]

    def _path(self, name: str, value: Any) -> str:
        if _is_path(value):
            return os.fsdecode(value)
        # One object has one path, by which `falls` sees that its labels are a column of its recordings.
        if id(value) not in self._added:
            self._add(name, value)
            self._added[id(value)] = name, value
        return f"{self._files.folder()}/{self._added[id(value)][0]}"

    def _add(self, name: str, value: Any) -> None:
        try:
            content = self._content(name, value)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if isinstance(content, dict):
            for entry, item in content.items():
                self._add(f"{name}/{entry}", item)
            return
        with native_call():
            if isinstance(content, str):
                self._files.add_text(name, content.encode())
            else:
                self._files.add_arrays(name, *content)

    def _content(self, name: str, value: Any) -> str | ArraySet | dict[Any, Any]:
        """A text, the arrays of a file, or the entries of a folder."""
        leaf = name.partition("/")[0]
        if _is_path(value):
            raise InputError("is a path within a list or a dict; give the folder, a pattern, or arrays")
        if value is None or isinstance(value, numbers.Number):
            raise InputError(f"needs an array or a path, not {value!r}")
        if isinstance(value, io.StringIO):
            return value.getvalue()
        if isinstance(value, xr.Dataset):
            return _arrays.of_dataset(value)
        if isinstance(value, list | tuple | Mapping) and not value:
            raise InputError("is empty")
        if isinstance(value, Mapping) and leaf.endswith("calibration"):
            return "".join(f"{key}: {json.dumps(np.ravel(matrix).tolist())}\n" for key, matrix in value.items())
        if hasattr(value, "columns") or (isinstance(value, Mapping) and all(map(_is_column, value.values()))):
            return _arrays.table_text(value, self._takes_cubes)
        if isinstance(value, Mapping):
            return dict(value)
        if self._takes_cubes:
            return (
                _arrays.of_data_array(leaf, value)
                if isinstance(value, xr.DataArray)
                else ([_arrays.plain(leaf, value)], {})
            )
        return dict(enumerate(value)) if _is_list_of_inputs(value) else _images(leaf, value)


def _images(name: str, value: Any) -> ArraySet | dict[Any, Any]:
    """An image or a matrix, or else a stack of frames."""
    is_stack = False
    if isinstance(value, xr.DataArray):
        if {"y", "x"} <= set(value.dims):
            channels = [axis for axis in value.dims if axis in ("band", "channel")]
            value = value.transpose(..., "y", "x", *channels)
            is_stack = value.dims[0] != "y"
        value = value.data
    array = _arrays.as_array(value)
    if not 1 <= array.ndim <= 4 or 0 in array.shape:
        raise InputError(f"has the shape {tuple(array.shape)}, which is no image and no stack of images")
    if array.ndim == 3 and not is_stack and array.shape[-1] not in _CHANNELS and array.shape[0] == 3:
        raise InputError(
            "could be three grey frames or one colour image; give a list of frames, or put the colours last"
        )
    if is_stack or array.ndim == 4 or (array.ndim == 3 and array.shape[-1] not in _CHANNELS):
        return dict(enumerate(array))
    return [_arrays.plain(name, array)], {}
