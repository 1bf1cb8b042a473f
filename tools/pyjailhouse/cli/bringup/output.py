# SPDX-License-Identifier: GPL-2.0-only
"""Drafts as files: C to edit, and beside it the compiled form, for a board with no compiler."""

import os
import string
from itertools import count

from ...source import to_c
from .. import terminal
from ..failure import About, Failure
from ..files import is_among, write_file
from .draft import CellDraft, SystemDraft
from .linux_state import read_file

LICENCE = "// SPDX-License-Identifier: BSD-2-Clause\n"
CONFIG_MARK = b"__attribute__((packed)) config = {"
PLAIN = f"{string.ascii_letters}{string.digits}-_"


def file_name(name: str) -> str:
    """One that a shell and make take as it is."""
    return "".join(c if c in PLAIN else "_" for c in name).lstrip("-") or "_"


def write_config(path: str, draft: CellDraft | SystemDraft, inputs: list[str]) -> None:
    config = draft.config()
    text = (LICENCE + to_c(config, draft.notes())).encode()
    if os.path.isfile(path) and not is_among(path, inputs) and read_file(path) not in (text, b""):
        _back_up(path)
    write_file(path, text, inputs)
    if path.endswith(".c"):
        write_file(f"{path}ell", config.data, inputs)


def _back_up(path: str) -> None:
    """The user may have edited it."""
    backup = next(name for n in count(1) if not os.path.lexists(name := f"{path}.~{n}~"))
    write_file(backup, read_file(path), [])
    terminal.warn(f"{path} was different, and is kept as {backup}")


def make_directory(path: str) -> None:
    with About(path):
        try:
            os.makedirs(path, exist_ok=True)
        except OSError as error:
            raise Failure(
                f"cannot make it a directory ({error.strerror}); choose another"
            ) from None


def save(directory: str, name: str, draft: CellDraft | SystemDraft) -> None:
    """The user did not choose the file's name, and it may be that of the program's source."""
    make_directory(directory)
    path = os.path.join(directory, f"{file_name(name)}.c")
    if os.path.isfile(path) and (old := read_file(path)) and CONFIG_MARK not in old:
        raise Failure(f"{path} exists and is no config; give --save another directory")
    write_config(path, draft, [])
