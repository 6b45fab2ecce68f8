"""Exceptions and warnings, and the place where the engine's failures are turned into them."""

import contextlib
import os
import re
import sys
import types
import warnings
from collections.abc import Iterator

from ._keywords import with_keywords
from ._library import TABLES, native

_BAD_INPUT = 2  # the command's exit code
MEMORY_FOLDER = re.compile(r"/<memory>/\d+/")


class Error(RuntimeError):
    """A failure of the machine, of a library or of Tessera."""


class InputError(ValueError):
    """Something that the caller can put right: a keyword, a file or an array."""


class TesseraWarning(UserWarning):
    """Something about an input or a result that only the caller can judge."""


for _class in (Error, InputError, TesseraWarning):
    _class.__module__ = "tessera"


def reworded(text: str, about: str) -> str:
    """Puts keywords for flags and for the paths of inputs in memory. The options of `about` take precedence."""
    entries = {**TABLES["jobs"], **TABLES["commands"]}
    ordered = sorted(entries.values(), key=lambda entry: entry["name"] == about)
    return with_keywords(MEMORY_FOLDER.sub("", text), (option for entry in ordered for option in entry["options"]))


def warn(text: str, about: str) -> None:
    """The warning points at the first line outside this package."""
    frame: types.FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(reworded(text, about), TesseraWarning, stacklevel=level)


_under_way: set[object] = set()
_refusal = ""


def refuse_from_now_on(reason: str) -> None:
    global _refusal
    _refusal = reason


def _after_fork() -> None:
    # The thread that was at work is gone, and so are the locks that it held.
    if _under_way:
        refuse_from_now_on("this process was forked during a call of Tessera; start it with the method 'spawn'")


os.register_at_fork(after_in_child=_after_fork)


@contextlib.contextmanager
def native_call(about: str = "") -> Iterator[None]:
    """Goes around every use of the extension that may fail or let go of the GIL."""
    if _refusal:
        raise Error(_refusal)
    token = object()
    try:
        _under_way.add(token)
        yield
    except native.Failure as failure:
        code, message = failure.args
        raise (InputError if code == _BAD_INPUT else Error)(reworded(message, about)) from None
    finally:
        _under_way.discard(token)
