# SPDX-License-Identifier: GPL-2.0-only
"""Writing the archive format of an initramfs ("newc"). Linux unpacks several in a row."""

import os
import stat
from pathlib import Path, PurePosixPath


class Cpio:
    """An archive whose entries belong to root, and whose directories appear as needed."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}

    def _add(self, name: str, mode: int, data: bytes) -> None:
        path = PurePosixPath(name.lstrip("/"))
        for parent in reversed(path.parents[:-1]):
            self._entries.setdefault(str(parent), (stat.S_IFDIR | 0o755, b""))
        self._entries[str(path)] = (mode, data)

    def directory(self, name: str) -> None:
        self._add(name, stat.S_IFDIR | 0o755, b"")

    def file(self, name: str, data: bytes, executable: bool = False) -> None:
        self._add(name, stat.S_IFREG | (0o755 if executable else 0o644), data)

    def symlink(self, name: str, target: str) -> None:
        self._add(name, stat.S_IFLNK | 0o777, os.fsencode(target))

    def copy(self, name: str, source: Path) -> None:
        """Add a file, a link as such, or a directory with all that is in it."""
        if source.is_symlink():
            self.symlink(name, os.readlink(source))
        elif source.is_dir():
            self.directory(name)
            for child in sorted(source.iterdir()):
                self.copy(f"{name}/{child.name}", child)
        else:
            self.file(name, source.read_bytes(), bool(source.stat().st_mode & stat.S_IXUSR))

    def __bytes__(self) -> bytes:
        parts = []
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        for inode, (name, (mode, data)) in enumerate(entries, 1):
            path = os.fsencode(name) + b"\0"
            fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
            header = b"070701" + b"".join(b"%08x" % field for field in fields) + path
            parts += [header, bytes(-len(header) % 4), data, bytes(-len(data) % 4)]
        return b"".join(parts)
