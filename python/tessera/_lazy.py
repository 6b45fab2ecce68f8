"""Variables that are read from a file when they are used."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from ._errors import native_call

Reader = TypeVar("Reader")


class OpenFile(Generic[Reader]):
    """A reader of the extension. A pickled one opens its file again, as Dask's workers need."""

    def __init__(self, kind: Callable[..., Reader], *arguments: Any, keeps: object = None) -> None:
        """`keeps` is whatever must live as long as the reader."""
        self._recipe = (kind, *arguments)
        self._keeps = keeps
        self._reader: Reader | None = None

    @property
    def reader(self) -> Reader:
        if self._reader is None:
            self._reader = self._recipe[0](*self._recipe[1:])
        return self._reader

    def close(self) -> None:
        self._reader = None

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenFile, self._recipe

    def __deepcopy__(self, _memo: Any) -> "OpenFile[Reader]":
        return self


class LazyArray(BackendArray):
    def __init__(self, shape: list[int], dtype: Any) -> None:
        self.shape = tuple(shape)
        self.dtype = np.dtype(dtype)

    def read(self, ranges: list[range]) -> NDArray[Any]:
        """The ranges ascend, and none is empty."""
        raise NotImplementedError

    def lazily(self) -> Any:
        return indexing.LazilyIndexedArray(self)

    def __getitem__(self, key: Any) -> Any:
        # Debian 12's xarray splits a slice with a negative step wrongly.
        if isinstance(key, indexing.BasicIndexer):
            return self._select(key.tuple)
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._select)

    def _select(self, key: tuple[Any, ...]) -> NDArray[Any]:
        places = [range(size)[part] for size, part in zip(self.shape, key, strict=True)]
        ranges = [part if isinstance(part, range) else range(part, part + 1) for part in places]
        flips = [slice(None, None, -1 if part.step < 0 else 1) for part in ranges]
        ascending = [part[flip] for part, flip in zip(ranges, flips, strict=True)]
        with native_call():
            values = self.read(ascending)[*flips] if all(ranges) else np.empty(list(map(len, ranges)), self.dtype)
        return values.reshape([len(part) for part in places if isinstance(part, range)])


class _Prepared(BackendEntrypoint):
    def open_dataset(self, filename_or_obj: Any, drop_variables: Any = None, **options: Any) -> xr.Dataset:
        dataset: xr.Dataset = options["dataset"]
        return dataset


def as_opened(dataset: xr.Dataset, path: str, file: OpenFile[Any]) -> xr.Dataset:
    """Makes it behave as a file of `xarray.open_dataset` does: values are cached once read, and may be changed."""
    dataset.set_close(file.close)
    return xr.open_dataset(path, engine=_Prepared, dataset=dataset)
