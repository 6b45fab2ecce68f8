"""What the functions take."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias


class HasArray(Protocol):
    def __array__(self) -> Any: ...


class HasDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class Communicator(Protocol):
    """An intracommunicator of mpi4py."""

    def py2f(self) -> int: ...
    def Get_rank(self) -> int: ...
    def bcast(self, obj: Any, root: int = ...) -> Any: ...
    def allreduce(self, sendobj: Any) -> Any: ...


FilePath: TypeAlias = str | os.PathLike[str]
# A file, or what stands for one or for a folder: an array, a Dataset, a data frame, a text, a list or a dict.
Source: TypeAlias = FilePath | HasArray | HasDLPack | io.StringIO | Sequence[Any] | Mapping[Any, Any]
# What a flag takes a list of: "2-102,113-146", (0, 0, 64, 64), [(1340, 1460)] or {"flash.wait_states": 2}.
Listed: TypeAlias = str | float | Iterable[Any]

# An array on its way to or from the extension: name, dimensions, shape, values and attributes.
Array: TypeAlias = tuple[str, list[str], list[int], Any, dict[str, Any]]
ArraySet: TypeAlias = tuple[list[Array], dict[str, Any]]
