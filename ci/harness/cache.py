# SPDX-License-Identifier: GPL-2.0-only
"""Where things are kept: downloads in a cache that checkouts share, outputs in build/."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .report import HarnessError, progress

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"


def cache_root() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = Path(os.environ.get("CELLBLOCK_CACHE") or Path(base, "cellblock")).absolute()
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HarnessError(
            f"cannot keep a cache in {root}: {error.strerror}; set CELLBLOCK_CACHE"
        ) from None
    return root


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Exclude other processes and threads from `path`. The lock dies with its holder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"waiting for another run to finish with {path}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """Return a directory that `fill` has filled, once, and that never changes afterwards.

    `recipe` stands for all that decides the contents: change it whenever `fill` changes.
    An entry counts only once it is marked complete, so an interrupted one is made afresh.
    """
    root = cache_root()
    # Entries hold absolute paths, so those of a cache that was moved are of no use.
    entry = root / f"{name}-{digest(recipe, str(root))}"
    complete = entry / ".complete"
    if complete.exists():
        return entry
    with locked(entry):
        if not complete.exists():
            shutil.rmtree(entry, ignore_errors=True)
            entry.mkdir()
            fill(entry)
            complete.touch()
    return entry


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` so that readers see all of the old or all of the new. Needs a lock."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)
