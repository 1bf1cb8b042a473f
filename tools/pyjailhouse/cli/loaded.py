# SPDX-License-Identifier: GPL-2.0-only
"""A note of which files the command last loaded into each cell. It lasts until the next boot."""

import os

from ..driver import CellInfo

DIRECTORY = "/run/jailhouse"


def version(status: os.stat_result) -> str:
    """Changes when a file is built again."""
    return f"{status.st_size} {status.st_mtime_ns}"


def store(name: str, data: bytes) -> None:
    path = os.path.join(DIRECTORY, name)
    os.makedirs(DIRECTORY, 0o700, exist_ok=True)
    with open(f"{path}.{os.getpid()}", "wb") as file:
        file.write(data)
    os.replace(file.name, path)


def fetch(name: str) -> bytes:
    try:
        with open(os.path.join(DIRECTORY, name), "rb") as file:
            return file.read()
    except OSError:
        return b""


def note(cell: CellInfo, files: dict[str, str]) -> None:
    """`files` has the version of each path. A cell can do without its note."""
    words = [str(cell.instance), os.urandom(8).hex(), str(cell.num_faults)]
    words += [word for item in files.items() for word in item]
    try:
        store(f"{cell.id}.loaded", os.fsencode("\0".join(words)))
    except OSError:
        return


def _words(cell: CellInfo) -> list[str]:
    instance, *words = os.fsdecode(fetch(f"{cell.id}.loaded")).split("\0")
    return words if instance == str(cell.instance) else []


def stamp(cell: CellInfo) -> str:
    """Differs after each load."""
    return "".join(_words(cell)[:1])


def files_at_fault(cell: CellInfo) -> list[str]:
    """Those that it had at its last fault and that have not changed since, the last one first."""
    if not (words := _words(cell)) or words[1] == str(cell.num_faults):
        return []
    return [
        path
        for path, then in reversed(list(zip(words[2::2], words[3::2], strict=False)))
        if os.path.isfile(path) and version(os.stat(path)) == then
    ]
