# SPDX-License-Identifier: GPL-2.0-only
"""The file that the guest kernel's console writes to."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from .cache import BUILD

KEEP_SECONDS = 24 * 60 * 60
PANIC = b"Kernel panic - not syncing"
HALT = b"reboot: System halted"


class KernelLog:
    def __init__(self) -> None:
        directory = BUILD / "logs"
        directory.mkdir(parents=True, exist_ok=True)
        for old in directory.glob("kernel-*.log"):
            with suppress(FileNotFoundError):  # another run may be tidying up too
                if old.stat().st_mtime < time.time() - KEEP_SECONDS:
                    old.unlink()
        fd, name = tempfile.mkstemp(".log", time.strftime("kernel-%H%M%S-"), directory)
        os.close(fd)
        self.path = Path(name)
        self.panicked = False
        self.halted = False
        self._scanned = 0

    @property
    def text(self) -> str:
        return self.path.read_text(errors="replace")

    def append(self, data: bytes) -> None:
        """For boards where QEMU cannot write the file itself."""
        if data:
            with self.path.open("ab") as file:
                file.write(data)

    def scan(self) -> None:
        """Update `panicked` and `halted` from the lines that are new."""
        with self.path.open("rb") as file:
            file.seek(self._scanned)
            new = file.read()
        self._scanned += new.rfind(b"\n") + 1
        self.panicked |= PANIC in new
        self.halted |= HALT in new
