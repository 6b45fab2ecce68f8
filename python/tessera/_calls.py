"""What the generated functions, objects and campaign methods do."""

import json
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from . import _results
from ._engine import close_later, engine
from ._errors import InputError, reworded, warn
from ._inputs import Inputs
from ._library import CARRIES_LIBRARIES, PROGRAM, TABLES, native
from ._types import Communicator, FilePath

T = TypeVar("T")

# The key of the session that all functions share, so that a second call finds the buffers of the first.
_SHARED = "shared"
# A warning may hold a frame's own figures, so the set of those already shown could grow without end.
_MAX_REMEMBERED_WARNINGS = 1000


def release_buffers() -> None:
    """Frees the models and buffers that the last function kept for the next call, on the GPU too."""
    close_later(_SHARED)
    engine().run(lambda: None, "", quiet=True)


def _in_session(
    work: Callable[[native.Session], T], about: str, quiet: bool, comm: Communicator | None, key: object = _SHARED
) -> T:
    worker = engine()
    if comm is None:
        return worker.run(lambda: work(worker.session(key)), about, quiet)
    handle = comm.py2f()

    def on_ranks() -> T:
        session = native.Session(worker.monitor, handle)
        try:
            return work(session)
        finally:
            session.close()

    return worker.run(on_ranks, about, quiet or comm.Get_rank() > 0)


def _check_communicator(comm: Communicator) -> None:
    if not hasattr(comm, "py2f") or not comm or getattr(comm, "is_inter", False):
        raise InputError("comm: needs an intracommunicator of mpi4py, such as MPI.COMM_WORLD")
    if CARRIES_LIBRARIES:
        raise InputError(
            "comm: this wheel carries an MPI of its own, which cannot join mpi4py's ranks; "
            "build against the system's with pip install . in Tessera's source"
        )


def _check_device_output(device_output: bool) -> None:
    if device_output and not native.is_gpu:
        raise InputError("device_output: this build is for the CPU; install the CUDA build")


def _prepared(
    about: Mapping[str, Any], sources: Sequence[Any], keywords: Mapping[str, Any], comm: Communicator | None
) -> tuple[Inputs, list[str], dict[str, list[str]]]:
    if comm is None:
        inputs = Inputs(about)
        return inputs, inputs.paths(sources), inputs.words(keywords)
    _check_communicator(comm)
    inputs = Inputs(about, comm.bcast(int.from_bytes(os.urandom(7))))
    # A rank that left with an error of its own would leave the others waiting.
    try:
        prepared = inputs, inputs.paths(sources), inputs.words(keywords)
    except Exception as error:
        comm.allreduce([str(error)])
        raise
    if errors := comm.allreduce([]):
        raise InputError(errors[0])
    return prepared


def _with_coordinates_of(source: Any, result: xr.Dataset) -> xr.Dataset:
    """Gives the maps exactly the coordinates of an input DataArray of their size, so that xarray aligns the two."""
    axes = ("y", "x")
    if not isinstance(source, xr.DataArray) or any(
        axis not in source.indexes or source.sizes[axis] != result.sizes.get(axis) for axis in axes
    ):
        return result
    coordinates = {axis: source[axis].variable.to_base_variable() for axis in axes}
    for axis, variable in coordinates.items():
        if np.issubdtype(variable.dtype, np.number) and np.allclose(variable, result[axis], rtol=1e-6):
            variable.attrs = {**result[axis].attrs, **variable.attrs}
    return result.assign_coords(coordinates)


def _warn_of(summary: Mapping[str, Any], job: str, quiet: bool) -> None:
    for warning in [] if quiet else summary["warnings"]:
        warn(warning, job)


def run_job(
    name: str,
    sources: Sequence[Any],
    keywords: Mapping[str, Any],
    output: FilePath | None,
    comm: Communicator | None,
    device_output: bool,
) -> xr.Dataset:
    _check_device_output(device_output)
    if device_output and (output is not None or comm is not None):
        raise InputError("device_output: leaves the maps on this process's GPU, so it takes no output= and no comm=")
    if output is not None and not os.fspath(output):
        raise InputError("output: is empty")
    inputs, paths, words = _prepared(TABLES["jobs"][name], sources, keywords, comm)

    # The default argument keeps the inputs alive, since after Ctrl-C the work may outlast this call.
    def work(session: native.Session, _inputs: Inputs = inputs) -> Any:
        return session.run(name, paths, output, words, device_output)

    arrays, text = _in_session(work, name, keywords["quiet"], comm)
    summary = json.loads(text)
    is_first = comm is None or comm.Get_rank() == 0
    _warn_of(summary, name, keywords["quiet"] or not is_first)
    if arrays is None:
        result = _results.open(summary["result"])
    elif comm is None:
        result = _results.to_dataset(arrays)
    else:
        without_maps = comm.bcast(([array for array in arrays[0] if array[1][-2:] != ["y", "x"]], arrays[1]))
        result = _results.to_dataset(arrays if is_first else without_maps)
    return _with_coordinates_of(sources[0] if sources else None, result)


class FrameJob:
    """A job with a session of its own, which keeps its model and buffers from frame to frame."""

    def __init__(self, job: str, keywords: Mapping[str, Any], device_output: bool) -> None:
        _check_device_output(device_output)
        self._job = TABLES["jobs"][job]
        self._device_output = device_output
        self._quiet = keywords["quiet"]
        self._models = Inputs(self._job)
        self._words = self._models.words(keywords)
        self._key = object()
        self._warned: set[str] = set()
        weakref.finalize(self, close_later, self._key).atexit = False
        if "model" in keywords:
            # The model is read now, so that a bad one is refused here and the first frame is on time.
            self._quiet = True
            FrameJob._run(self, np.zeros((128, 128), np.uint8))
            self._quiet, self._warned = keywords["quiet"], set()

    def close(self) -> None:
        """Frees the model and the buffers. A later frame loads them again."""
        close_later(self._key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _run(self, *frames: Any, continues_video: bool = False) -> xr.Dataset:
        inputs, name = Inputs(self._job), self._job["name"]
        paths = inputs.paths(frames)

        def work(session: native.Session, _inputs: Inputs = inputs) -> Any:
            session.continue_video(continues_video)
            return session.run(name, paths, None, self._words, self._device_output)

        arrays, text = _in_session(work, name, self._quiet, None, self._key)
        # Each warning is shown once, or a camera would repeat it thirty times a second.
        fresh = [warning for warning in json.loads(text)["warnings"] if warning not in self._warned]
        self._warned = {*fresh, *self._warned} if len(self._warned) < _MAX_REMEMBERED_WARNINGS else set(fresh)
        _warn_of({"warnings": fresh}, name, self._quiet)
        return _results.to_dataset(arrays)


class VideoJob(FrameJob):
    """A FrameJob that carries state from one frame to the next."""

    def __init__(self, job: str, keywords: Mapping[str, Any], device_output: bool) -> None:
        super().__init__(job, {**keywords, "sequence": True}, device_output)
        self._frames = 0
        self._lock = threading.Lock()

    def reset(self) -> None:
        """The next frame starts a new video."""
        self._frames = 0

    def close(self) -> None:
        self.reset()
        super().close()

    def _run(self, *frames: Any, continues_video: bool = False) -> xr.Dataset:
        with self._lock:
            result = super()._run(*frames, continues_video=self._frames > 0)
            result["faces_frame"].data += self._frames
            self._frames += _results.summary(result)["images"]
        return result


class Findings(dict[str, Any]):
    """The fields that the command prints under --json. Its repr is the command's usual text."""

    def __init__(self, fields: Mapping[str, Any], text: str, campaign: str) -> None:
        super().__init__(fields)
        self.text = text
        self._campaign = campaign

    def __repr__(self) -> str:
        return self.text.rstrip() or super().__repr__()

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each task: those that `plan` lists, or else the campaign's summary.csv."""
        if isinstance(self.get("tasks"), list):
            return pd.DataFrame(self["tasks"])
        path = self.get("summary") or run_command("summarize", [self._campaign], {"quiet": True})["summary"]
        return pd.read_csv(path, float_precision="round_trip")


def run_command(
    name: str,
    sources: Sequence[Any],
    keywords: Mapping[str, Any],
    output: FilePath | None = None,
    comm: Communicator | None = None,
) -> Findings:
    inputs, paths, words = _prepared(TABLES["commands"][name], sources, keywords, comm)

    def work(session: native.Session, _inputs: Inputs = inputs) -> tuple[str, str]:
        return session.call(name, paths, output, words, PROGRAM)

    fields, text = _in_session(work, name, keywords["quiet"], comm)
    return Findings(json.loads(fields), reworded(text, name), paths[0])


class CampaignFile:
    def __init__(self, path: FilePath) -> None:
        self.path = os.path.abspath(path)

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"tessera.campaign({self.path!r})"

    def to_dataframe(self) -> pd.DataFrame:
        """The summary as things stand: a row for each task, with its status, parameters and figures."""
        return run_command("summarize", [self.path], {"quiet": True}).to_dataframe()
