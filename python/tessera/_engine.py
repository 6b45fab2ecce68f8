"""The one thread on which all jobs run.

Kokkos and MPI want to be called from one thread, and OpenMP's settings belong to a thread, so there they disturb no
other library. The caller waits, takes Ctrl-C, and draws the progress.
"""

import atexit
import os
import queue
import sys
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._errors import Error, native_call, refuse_from_now_on, reworded, warn
from ._library import native

T = TypeVar("T")

_POLL_SECONDS = 0.1
# After Ctrl-C the caller waits this long for the work to clean up. What is left then ends in the background.
_STOP_SECONDS = 0.7
_EXIT_SECONDS = 30


class _Call(Generic[T]):
    value: T

    def __init__(self, work: Callable[[], T], about: str = "") -> None:
        self.work: Callable[[], T] | None = work
        self.about = about
        self.error: BaseException | None = None
        self.messages: list[tuple[str, str]] = []
        self.is_cancelled = False
        self.ended = threading.Event()


class _ProgressLine:
    """A bar on a terminal or in a notebook. A log gets none."""

    def __init__(self) -> None:
        self._width = 0

    def draw(self, progress: tuple[str, float, float] | None) -> None:
        line = ""
        if progress is not None and sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            label, share, seconds_left = progress
            line = f"{label:<12} [{'#' * int(30 * share):<30}] {share:4.0%}, {seconds_left:.0f} s left"
        if line or self._width:
            print(f"\r{line:<{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)


class Engine:
    def __init__(self) -> None:
        self.monitor = native.Monitor()
        self._sessions: dict[object, native.Session] = {}
        self._calls: queue.SimpleQueue[_Call[Any]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._current: _Call[Any] | None = None
        threading.Thread(target=self._serve, name="tessera", daemon=True).start()

    def session(self, key: object) -> native.Session:
        """On the engine's thread."""
        if key not in self._sessions:
            self._sessions[key] = native.Session(self.monitor, None)
        return self._sessions[key]

    def close_later(self, key: object) -> None:
        """Takes no lock, since the garbage collector may call it at any time."""
        self._calls.put(_Call(lambda: self._sessions.pop(key).close() if key in self._sessions else None))

    def run(self, work: Callable[[], T], about: str, quiet: bool) -> T:
        """Waits for `work`, after the calls of other threads."""
        call = _Call(work, about)
        line = _ProgressLine()
        try:
            self._calls.put(call)
            while not call.ended.wait(_POLL_SECONDS):
                with self._lock:
                    if self._current is not call:
                        continue
                    progress, messages = self.monitor.progress(), self.monitor.take_messages()
                line.draw(None if messages or quiet else progress)
                _pass_on(messages, about, quiet)
        except BaseException:
            self._cancel(call)
            call.ended.wait(_STOP_SECONDS)
            raise
        finally:
            line.draw(None)
        _pass_on(call.messages, about, quiet)
        if call.error is not None:
            raise call.error
        return call.value

    def shut_down(self) -> None:
        """The sessions' threads and buffers must be gone before Kokkos ends."""
        if (current := self._current) is not None:
            self._cancel(current)
        for key in list(self._sessions):
            self.close_later(key)
        last = _Call(lambda: None)
        self._calls.put(last)
        last.ended.wait(_EXIT_SECONDS)

    def _cancel(self, call: _Call[Any]) -> None:
        with self._lock:
            call.is_cancelled = True
            if self._current is call:
                self.monitor.ask_to_stop(True)

    def _serve(self) -> None:
        while True:
            self._perform(self._calls.get())

    def _perform(self, call: _Call[Any]) -> None:
        with self._lock:
            self._current = call
            # A call that was cancelled in the queue still starts, and stops at once: other ranks may expect it.
            self.monitor.ask_to_stop(call.is_cancelled)
        try:
            with native_call(call.about):
                assert call.work is not None
                call.value = call.work()
        except BaseException as error:
            call.error = error
        with self._lock:
            self._current = call.work = None
            self.monitor.clear()
            call.messages = self.monitor.take_messages()
        call.ended.set()


def _pass_on(messages: list[tuple[str, str]], about: str, quiet: bool) -> None:
    for level, text in messages:
        if level == "stuck":
            refuse_from_now_on(reason := f"{text}; the work is stuck, so end this process to free its task")
            raise Error(reason)
        if level == "error" or (level == "warning" and not quiet):
            warn(text.rstrip(), about)
        elif not quiet:
            print(reworded(text.rstrip(), about), file=sys.stderr)


_engine: Engine | None = None
_starting = threading.Lock()


def engine() -> Engine:
    global _engine
    with native_call(), _starting:
        if _engine is None:
            _engine = Engine()
        return _engine


def close_later(key: object) -> None:
    if _engine is not None:
        _engine.close_later(key)


def _after_fork() -> None:
    """The child has none of the parent's threads, so it starts an engine of its own."""
    global _engine, _starting
    if _engine is not None and native.is_gpu:
        refuse_from_now_on("CUDA does not work after a fork; start this process with the method 'spawn'")
    _engine, _starting = None, threading.Lock()


def _at_exit() -> None:
    if _engine is not None:
        _engine.shut_down()


os.register_at_fork(after_in_child=_after_fork)
atexit.register(_at_exit)
