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
        return f"{error.message}; {_other_cells(error.cell) or error.fix}"
    if isinstance(error, OSError) and error.strerror:
        if error.filename:
            return f"cannot read {os.fsdecode(error.filename)} ({error.strerror})"
        return error.strerror
    if isinstance(error, ModuleNotFoundError):
        if error.name == "elftools":
            return "this needs the Python package pyelftools; install it"
        return f"this needs the Python module {error.name}; install it"
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"internal error at {_origin(error)}: {error!r}; please report it"


def _other_cells(typed: str) -> str:
    import unicodedata

    def looks(name: str) -> str:
        return unicodedata.normalize("NFKC", name).strip()

    names = {cell.id: decode(cell.name) for cell in sysfs.cells()}
    for cell_id, name in names.items():
        if typed and typed != name and looks(typed) == looks(name):
            return f"cell {cell_id} only looks the same ({name!a}, not {typed!a}), so use its ID"
    listed = ", ".join(f'"{name}" (ID {cell_id})' for cell_id, name in names.items())
    return listed and f"the cells are {listed}"


def _origin(error: Exception) -> str:
    place, traceback = "an unknown place", error.__traceback__
    while traceback:
        place = f"{os.path.basename(traceback.tb_frame.f_code.co_filename)}:{traceback.tb_lineno}"
        traceback = traceback.tb_next
    return place
