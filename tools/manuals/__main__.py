# SPDX-License-Identifier: GPL-2.0-only
"""python3 -m manuals VERSION DIRECTORY, as `make docs` calls it."""

import sys
from pathlib import Path

from . import completion, man

version, directory = sys.argv[1], Path(sys.argv[2])
directory.mkdir(parents=True, exist_ok=True)
for name, text in {**man.pages(version), "jailhouse": completion.bash()}.items():
    (directory / name).write_text(text, encoding="utf-8")
