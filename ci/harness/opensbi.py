# SPDX-License-Identifier: GPL-2.0-only
"""Debian's source of OpenSBI, into which the monitor is built."""

import sys
from pathlib import Path

from . import debian
from .cache import cached
from .report import HarnessError, progress

PACKAGE = "opensbi"


def source() -> Path:
    def fill(entry: Path) -> None:
        progress(f"fetching the source of {PACKAGE} from Debian {debian.SUITE}")
        with debian.archive(debian.SUITE, debian.host_architecture(), sources=True) as archive:
            archive.unpack_source(PACKAGE, entry)

    return cached("opensbi-source", (debian.SUITE, PACKAGE), fill)


if __name__ == "__main__":
    try:
        print(source())
    except HarnessError as error:
        sys.exit(f"error: {error}")
