# SPDX-License-Identifier: GPL-2.0-only
"""Further programs of Debian's for a guest, with just the libraries that they link."""

from collections.abc import Iterable
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from . import debian
from .arch import Arch
from .cache import cached
from .cpio import Cpio
from .report import HarnessError, progress


def fetch(
    arch: Arch, name: str, title: str, with_dependencies: tuple[str, ...], alone: tuple[str, ...]
) -> Path:
    """Return a directory into which those packages are unpacked."""

    def fill(entry: Path) -> None:
        progress(f"fetching {title} from Debian {debian.SUITE}")
        with debian.archive(debian.SUITE, arch.debian, non_free=True) as archive:
            archive.unpack([*archive.closure(with_dependencies), *alone], entry / "root")

    return cached(f"{name}-{arch.name}", (debian.SUITE, with_dependencies, alone), fill) / "root"


def _needed(file: Path) -> list[str]:
    with file.open("rb") as stream:
        segments = ELFFile(stream).iter_segments()
        return [
            tag.needed  # type: ignore[attr-defined]
            for segment in segments
            if isinstance(segment, DynamicSegment)
            for tag in segment.iter_tags("DT_NEEDED")
        ]


def _library(arch: Arch, root: Path, name: str) -> str:
    """A package may keep its own in a directory below the usual one."""
    usual = root / "usr/lib" / arch.triplet / name
    found = usual if usual.exists() else next(usual.parent.glob(f"*/{name}"), usual)
    return str(found.relative_to(root))


def add_programs(archive: Cpio, arch: Arch, root: Path, paths: Iterable[str]) -> None:
    """Not whole packages: each megabyte is unpacked at each boot."""
    wanted, added = list(paths), set()
    while wanted:
        path = wanted.pop()
        if path not in added:
            if not (root / path).exists():
                raise HarnessError(f"Debian's packages no longer hold {path}")
            added.add(path)
            archive.file(path, (root / path).read_bytes(), executable=True)
            wanted += [_library(arch, root, name) for name in _needed(root / path)]
