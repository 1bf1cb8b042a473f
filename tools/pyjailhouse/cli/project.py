# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse inmate new`."""

import os
import re
import shutil
from pathlib import Path

from .. import abi
from .commands import RTOS
from .failure import About, Failure
from .grammar import Arguments

TEMPLATES = Path(__file__).parents[1] / "templates"
FILES = {"Makefile": "Makefile", "main.c": "main.c", ".gitignore": "gitignore"}
RTOS_FILES = FILES | {"main.c": "rt-main.c", "rt.mk": "rt.mk", "programs/report.c": "rt-report.c"}
"""Each has its template."""


def new(arguments: Arguments) -> None:
    path = arguments.files[0]
    name = os.path.basename(os.path.abspath(path)) if path else ""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) or len(name) > abi.CELL_ID_NAMELEN:
        raise Failure(
            f'"{name}" cannot name both a cell and a file for make; begin with a letter, '
            f'and use up to {abi.CELL_ID_NAMELEN} of A-Z, a-z, 0-9, "-" and "_"'
        )
    has_rtos = RTOS in arguments.options
    texts = {
        file: (TEMPLATES / template)
        .read_text()
        .replace("@NAME@", name)
        .replace("@RTOS@", "include rt.mk\n\n" if has_rtos else "")
        for file, template in (RTOS_FILES if has_rtos else FILES).items()
    }
    entries = {file.partition("/")[0] for file in texts}
    with About(path):
        existed = os.path.lexists(path)
        if existed and not (os.path.isdir(path) and set(os.listdir(path)).isdisjoint(entries)):
            raise Failure("a file or a project is there already; choose another name")
        try:
            for file, text in texts.items():
                Path(path, file).parent.mkdir(parents=True, exist_ok=True)
                Path(path, file).write_text(text)
        except OSError as error:
            if not existed:
                shutil.rmtree(path, ignore_errors=True)
            raise Failure(f"cannot write there ({error.strerror}); choose another path") from None
