# SPDX-License-Identifier: GPL-2.0-only
"""The line that stands for an exception."""

import os

from .. import sysfs
from ..diag import Refusal
from .failure import Failure
from .terminal import decode


def describe(error: Exception) -> str:
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, Refusal) and error.name in ("NO_SUCH_CELL", "NO_SUCH_NAME"):
        cells = ", ".join(f'"{decode(cell.name)}" (ID {cell.id})' for cell in sysfs.cells())
        return f"{error.message}; {f'the cells are {cells}' if cells else error.fix}"
    if isinstance(error, OSError) and error.strerror:
        if error.filename:
            return f"cannot read {os.fsdecode(error.filename)} ({error.strerror})"
        return error.strerror
    if isinstance(error, ModuleNotFoundError):
        return f"this needs the Python module {error.name}; install it"
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"internal error at {_origin(error)}: {error!r}; please report it"


def _origin(error: Exception) -> str:
    place, traceback = "an unknown place", error.__traceback__
    while traceback:
        place = f"{os.path.basename(traceback.tb_frame.f_code.co_filename)}:{traceback.tb_lineno}"
        traceback = traceback.tb_next
    return place
