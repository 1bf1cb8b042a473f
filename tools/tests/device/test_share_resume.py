# SPDX-License-Identifier: GPL-2.0-only
"""The process dies at each step of each request in turn, and the client notices nothing."""

import itertools
import mmap
import os
import shutil
import stat
import struct

import pytest

from .nine_p import EXCL, NOBODY, RDWR, REMOVEDIR, TOP, TRUNC, message, snapshot
from .rig import Ended, build

STEPPED = ("9p.c", "9p-state.c", "9p-names.c", "queue.c")
DIRECTORY, INNER, FILE, OPENED, NEW = range(1, 6)
REQUESTS = [
    ("attach", NEW, NOBODY, "", "", NOBODY),
    ("walk", TOP, NEW, ["directory", "inner"]),
    ("walk", DIRECTORY, DIRECTORY, ["inner"]),
    ("clunk", OPENED),
    ("lopen", INNER, RDWR | TRUNC),
    ("write", OPENED, 2, b"more"),
    ("lcreate", DIRECTORY, "new", RDWR | EXCL, 0o644, NOBODY),
    ("lcreate", DIRECTORY, "inner", RDWR | EXCL, 0o644, NOBODY),
    ("mkdir", TOP, "new", 0o755, NOBODY),
    ("mkdir", TOP, "directory", 0o755, NOBODY),
    ("mknod", TOP, "new", stat.S_IFIFO | 0o600, 0, 0, NOBODY),
    ("symlink", TOP, "new", "target", NOBODY),
    ("link", TOP, INNER, "new"),
    ("unlinkat", DIRECTORY, "inner", 0),
    ("unlinkat", TOP, "nothing", 0),
    ("unlinkat", TOP, "directory", REMOVEDIR),
    ("remove", INNER),
    ("renameat", TOP, "directory", TOP, "new"),
    ("renameat", TOP, "file", DIRECTORY, "inner"),
    ("rename", OPENED, DIRECTORY, "inner"),
]


@pytest.fixture(scope="module")
def stepped(tmp_path_factory):
    return build(tmp_path_factory.mktemp("stepped"), ["-O1", "-DCOUNT_STEPS"], STEPPED)


def view(client, fid):
    """What the client can find out through a fid."""
    if error := client.error("stat", fid):
        return error
    return client.stat(fid).mode, client.error("contents", fid) or client.contents(fid)


@pytest.mark.parametrize("words", REQUESTS, ids=lambda words: words[0])
def test_death_at_any_step_changes_nothing(share, stepped, top, tmp_path, words):
    with open(tmp_path / "fuse", "w+b") as file:
        file.truncate(4)
        fuse = mmap.mmap(file.fileno(), 4)
        client = share(program=stepped, stdin=file)
        device, original, outcomes = client.device, shutil.copytree(top, tmp_path / "original"), []

        for steps in itertools.count(0):
            for entry in top.iterdir():
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)
            shutil.copytree(original, top, dirs_exist_ok=True)
            client.mount()
            client.walk(TOP, DIRECTORY, ["directory"])
            client.walk(DIRECTORY, INNER, ["inner"])
            client.walk(TOP, FILE, ["file"])
            client.walk(FILE, OPENED, [])
            client.lopen(OPENED, RDWR)
            device.wait_until_asleep()

            fuse[:] = struct.pack("i", steps)
            out = device.queue.submit([message(*words)], [256])
            try:
                reply, has_died = device.queue.result(out), False
            except Ended as end:
                assert end.args == (9, "")
                fuse[:] = bytes(4)
                reply, has_died = device.start().queue.result(out), True
            if not has_died:
                device.kill()
                fuse[:] = bytes(4)
                device.start()
            # A qid differs from one copy of the tree to the next.
            answer = reply if len(reply) <= 11 else reply[:7]
            fids = [view(client, fid) for fid in range(NEW + 1)]
            outcomes.append((answer, fids, snapshot(top, times=False)))
            assert outcomes[-1] == outcomes[0], f"after {steps} steps"
            if steps and not has_died:
                break
    assert steps > 20
