# SPDX-License-Identifier: GPL-2.0-only
"""The files of this machine, or of one that were copied to a directory."""

import glob
import io
import os
from collections.abc import Iterable
from typing import IO, Any

_root = "/"


def set_root_dir(directory: str) -> None:
    global _root
    _root = directory


def _path(name: str) -> str:
    return os.path.join(_root, name.lstrip("/"))


def input_open(name: str, mode: str = "r", optional: bool = False) -> IO[Any]:
    """An optional file that is missing reads as empty."""
    try:
        return open(_path(name), mode, errors=None if "b" in mode else "replace")
    except OSError as error:
        if optional and isinstance(error, FileNotFoundError):
            return io.BytesIO() if "b" in mode else io.StringIO()
        raise RuntimeError(f"cannot read {_path(name)} ({error.strerror})") from None


def input_listdir(directory: str, wildcards: Iterable[str] = ("*",)) -> list[str]:
    """The entries in which one of the patterns, such as "*/config", matches."""
    paths = (path for each in wildcards for path in glob.glob(each, root_dir=_path(directory)))
    return sorted({path.partition("/")[0] for path in paths})


def read(name: str) -> bytes:
    with input_open(name, "rb") as file:
        return bytes(file.read())


def lines(name: str) -> list[str]:
    return read(name).decode(errors="replace").splitlines()


def get_cpu_vendor() -> str | None:
    fields = (line.partition(":") for line in lines("/proc/cpuinfo"))
    return next((value.strip() for key, _, value in fields if key.strip() == "vendor_id"), None)
