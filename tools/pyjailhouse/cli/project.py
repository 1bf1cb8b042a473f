# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse inmate new`."""

import os
import re
import shutil
from pathlib import Path

from .. import abi
from .failure import About, Failure
from .grammar import Arguments

TEMPLATES = Path(__file__).parents[1] / "templates"
FILES = {"Makefile": "Makefile", "main.c": "main.c", "gitignore": ".gitignore"}


def new(arguments: Arguments) -> None:
    path = arguments.files[0]
    name = os.path.basename(os.path.abspath(path)) if path else ""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) or len(name) > abi.CELL_ID_NAMELEN:
        raise Failure(
            f'"{name}" cannot name both a cell and a file for make; begin with a letter, '
            f'and use up to {abi.CELL_ID_NAMELEN} of A-Z, a-z, 0-9, "-" and "_"'
        )
    texts = {
        file: (TEMPLATES / template).read_text().replace("@NAME@", name)
        for template, file in FILES.items()
    }
    with About(path):
        existed = os.path.lexists(path)
        if existed and not (os.path.isdir(path) and set(os.listdir(path)).isdisjoint(texts)):
            raise Failure("a file or a project is there already; choose another name")
        try:
            os.makedirs(path, exist_ok=True)
            for file, text in texts.items():
                Path(path, file).write_text(text)
        except OSError as error:
            if not existed:
                shutil.rmtree(path, ignore_errors=True)
            raise Failure(f"cannot write there ({error.strerror}); choose another path") from None
