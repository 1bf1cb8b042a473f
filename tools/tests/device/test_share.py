# SPDX-License-Identifier: GPL-2.0-only
"""9P2000.L: what works, and what must not."""

import ctypes
import os
import stat
import struct
from errno import (
    E2BIG,
    EACCES,
    EBADF,
    EBUSY,
    EEXIST,
    EINVAL,
    ELOOP,
    EMSGSIZE,
    ENAMETOOLONG,
    ENFILE,
    ENOENT,
    ENOSYS,
    ENOTDIR,
    ENOTEMPTY,
    EOPNOTSUPP,
    EPERM,
    EPROTO,
    EROFS,
    ESTALE,
    EXDEV,
)
from pathlib import Path

import pytest

from .nine_p import (
    EXCL,
    MSIZE,
    NOBODY,
    RDONLY,
    RDWR,
    REMOVEDIR,
    TOP,
    TRUNC,
    WRONLY,
    field,
    frame,
    message,
    snapshot,
)
from .rig import QUEUE_SIZE

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can set this up")


@pytest.fixture
def client(share):
    return share().mount()


@pytest.fixture
def bare(share):
    """Without Landlock, which would hide a gap in the program's own checks."""
    return share(landlock=False).mount()


def test_a_session_starts_with_a_version(share):
    client = share()
    assert client.error("attach", TOP, NOBODY, "", "", 0) == EPROTO
    assert client.version(8192, "9P2000.u")[4:] == field("s", "unknown")
    assert client.error("attach", TOP, NOBODY, "", "", 0) == EPROTO
    assert client.error("version", 255, "9P2000.L") == EMSGSIZE
    assert client.version(2**32 - 1, "9P2000.L")[:4] == field("I", MSIZE)
    fid = client.mount().open("file")
    assert client.mount().error("read", fid, 0, 1) == EBADF
    client.device.start()
    assert client.error("read", fid, 0, 1) == EBADF


def test_a_small_client_gets_small_replies(share, top):
    (top / "file").write_bytes(bytes(1000))
    (top / "link").symlink_to("x" * 300)
    client = share()
    client.version(256, "9P2000.L")
    client.attach(TOP, NOBODY, "", "", 0)
    fid = client.open("file", flags=RDWR)
    assert len(client.contents(fid)) == 256 - 11
    assert client.error("write", fid, 0, bytes(256)) == EMSGSIZE
    assert client.error("readlink", client.find("link")) == ENAMETOOLONG


def test_large_transfers_go_by_scatter_lists(client, top):
    fid, data, queue = client.create("new"), os.urandom(125 * 4096), client.device.queue
    request = message("write", fid, 5, data)
    pages = [request[at : at + 4096] for at in range(23, len(request), 4096)]
    assert queue.ask([request[:23], *pages], [11], True)[7:] == field("I", len(data))
    assert (top / "new").read_bytes() == bytes(5) + data
    reply = queue.ask([message("read", fid, 5, len(data))], [11, *[4096] * 125], True)
    assert reply == frame(117, field("d", data))


def test_files_are_made_changed_and_removed(client, top):
    client.mkdir(TOP, "new", 0o751, NOBODY)
    client.lcreate(fid := client.find("new"), "a", WRONLY, 0o666, NOBODY)
    client.write(fid, 0, b"abcdef")
    client.fsync(fid, 0)
    client.symlink(TOP, "soft", "new/a", NOBODY)
    client.link(TOP, fid, "hard")
    client.change(client.find("hard"), mode=0o640, size=3, mtime=(1234, 5678))
    assert client.readlink(client.find("soft")) == field("s", "new/a")
    assert (top / "soft").read_text() == "abc"
    assert stat.S_IMODE((top / "new").stat().st_mode) == 0o751
    s = (top / "hard").stat()
    assert client.stat(fid) == (0, s.st_ino, 0o100640, s.st_uid, s.st_gid, 2, 3, 1234, 5678)
    assert client.error("read", fid, 0, 1) == EBADF
    assert client.error("lcreate", client.find(), "hard", RDWR | EXCL, 0o644, 0) == EEXIST
    client.lcreate(client.find(), "hard", RDWR | TRUNC, 0o644, 0)
    assert client.stat(fid).size == 0

    assert client.error("unlinkat", TOP, "new", REMOVEDIR) == ENOTEMPTY
    client.remove(fid)
    client.remove(client.find("new"))
    client.unlinkat(TOP, "soft", 0)
    assert sorted(os.listdir(top)) == ["directory", "file", "hard"]
    assert client.error("remove", client.find()) == EBUSY


def test_the_rest_that_linux_asks(client, top):
    s = os.statvfs(top)
    assert struct.unpack_from("<4xIQ", client.statfs(TOP)) == (s.f_frsize, s.f_blocks)
    fid = client.open("file")
    assert client.lock(fid, 1, 0, 0, 0, 1, "me") == b"\0"
    assert client.getlock(fid, 1, 0, 0, 1, "me")[0] == 2
    assert client.flush(1) == b""
    assert client.error("xattrwalk", fid, 99, "security.capability") == EOPNOTSUPP
    assert client.error("xattrcreate", fid, "security.capability", 20, 0) == EOPNOTSUPP


def test_walks(client):
    assert client.error("walk", TOP, 50, ["nothing"]) == ENOENT
    assert client.walk(TOP, 50, ["directory", "nothing"])[:3] == b"\1\0\x80"
    assert client.error("clunk", 50) == EBADF
    assert client.error("walk", TOP, 50, ["."] * 17) == E2BIG
    fid = client.find("directory")
    assert client.error("walk", TOP, fid, []) == EBADF
    client.walk(fid, fid, ["..", "file"])
    assert client.stat(fid).size == 4
    assert client.error("walk", fid, 50, [".."]) == ENOTDIR


def test_a_listing_goes_on_in_the_next_process(client, top):
    for n in range(100):
        (top / f"{n:0{n + 1}}").touch()
    fid, names, offset = client.open(), [], 0
    assert client.error("readdir", fid, 0, 24) == EINVAL
    while entries := client.entries(fid, offset, 1000):
        names += [name for name, _, _ in entries]
        offset = entries[-1][2]
        client.device.start()
    assert sorted(names) == sorted([".", "..", *os.listdir(top)])


def test_fids_follow_their_files(client, top):
    inner, replaced, opened = (
        client.find("directory", "inner"),
        client.find("file"),
        client.open("file"),
    )
    (top / "directory2").mkdir()
    namesake = client.find("directory2")
    client.renameat(TOP, "directory", TOP, "moved")
    assert client.stat(inner).size == 5
    assert client.stat(namesake).qid_type == 0x80
    client.rename(inner, TOP, "file")
    assert (client.stat(inner).size, client.stat(replaced).size) == (5, 4)
    assert client.contents(opened) == b"text"
    assert client.error("remove", replaced) == ENOENT
    client.device.start()
    assert client.error("read", opened, 0, 9) == ESTALE


def test_an_open_fid_does_not_turn_into_another_file(client, top):
    fid = client.open("file", flags=RDWR)
    (top / "directory/inner").rename(top / "file")
    client.device.start()
    assert client.error("write", fid, 0, b"x") == ESTALE


def test_paths_are_bounded(client):
    fid, name = client.find(), "x" * 255
    for _ in range(3):
        client.mkdir(fid, name, 0o755, NOBODY)
        client.walk(fid, fid, [name])
    assert client.error("mkdir", fid, name, 0o755, NOBODY) == ENAMETOOLONG
    assert client.error("mkdir", TOP, name + "x", 0o755, NOBODY) == ENAMETOOLONG
    client.mkdir(TOP, "y" * 255, 0o755, NOBODY)
    assert client.error("renameat", TOP, name, client.find("y" * 255), name) == ENAMETOOLONG


def test_fids_are_bounded(client):
    queue = client.device.queue
    for first in range(1, 32769, QUEUE_SIZE // 2):
        fids = range(first, first + QUEUE_SIZE // 2)
        pending = [queue.submit([message("walk", TOP, fid, [])], [11]) for fid in fids]
        *others, last = map(queue.result, pending)
        assert {reply[4] for reply in others} == {111}
    assert last == frame(7, field("I", ENFILE))
    client.clunk(77)
    client.walk(TOP, 2**32 - 2, [])


def test_malformed_messages(client):
    assert client.exchange(frame(120, b"\0\0")) == frame(7, field("I", EPROTO))
    short = frame(118, message("write", client.create("new"), 0, b"abc")[7:-1])
    assert client.exchange(short + b"beyond its size") == frame(7, field("I", EPROTO))
    request = message("getattr", TOP, 0)
    for readable, room, cause in [
        (request[:-1], 200, "whole message"),
        (b"\6\0\0\0" + request[4:], 200, "whole message"),
        (request, 10, "no room for an error"),
        (request, 159, "no room for its reply"),
    ]:
        client.device.kill()
        client.device.queue.start_at(0)
        client.device.queue.submit([readable], [room])
        assert cause in client.device.start().complaint()


def test_dot_dot_stops_at_the_top(bare, top):
    assert bare.stat(bare.find("directory", "..", "..", "..")).inode == top.stat().st_ino
    assert {n: inode for n, inode, _ in bare.entries(bare.open())}[".."] == top.stat().st_ino


def changes(client, directory, name):
    """Each request that takes a name, with its error."""
    file = client.find("file")
    client.walk(directory, copy := client.find() + 1000, [])
    return {
        client.error(*request)
        for request in [
            ("lcreate", copy, name, RDWR | TRUNC, 0o644, 0),
            ("mkdir", directory, name, 0o755, 0),
            ("mknod", directory, name, stat.S_IFIFO, 0, 0, 0),
            ("symlink", directory, name, "target", 0),
            ("link", directory, file, name),
            ("rename", file, directory, name),
            ("renameat", TOP, "file", directory, name),
            ("renameat", directory, name, TOP, "taken"),
            ("unlinkat", directory, name, 0),
        ]
    }


def test_a_name_is_one_name(bare, outside, tmp_path):
    before = snapshot(tmp_path)
    for name in [
        "../outside/secret",
        f"{outside}/secret",
        "directory/inner",
        "file\0",
        "",
        ".",
        "..",
    ]:
        assert changes(bare, TOP, name) == {EINVAL}
        if name not in (".", ".."):
            assert bare.error("walk", TOP, 500, [name]) == EINVAL
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "target", ["../outside", "{outside}", "/proc/self/root{outside}", "directory"]
)
def test_symlinks_are_never_followed(bare, top, outside, target):
    target, before = target.format(outside=outside), snapshot(outside)
    bare.symlink(TOP, "to-directory", target, NOBODY)
    (top / "to-file").symlink_to(f"{target}/secret")
    directory, file = bare.find("to-directory"), bare.find("to-file")
    assert bare.error("walk", directory, 500, ["secret"]) == ELOOP
    assert changes(bare, directory, "secret") == {ENOTDIR}
    assert bare.error("lopen", file, RDONLY) == ELOOP
    assert bare.error("lcreate", bare.find(), "to-file", RDWR | TRUNC, 0o644, 0) == ELOOP
    assert bare.error("change", file, 0o777) == EOPNOTSUPP
    assert bare.error("change", file, None, None, None, 0) == ELOOP
    bare.change(file, uid=os.geteuid(), mtime=(1, 0))
    bare.link(TOP, file, "second")
    assert (top / "second").is_symlink() and (top / "second").lstat().st_mtime == 1
    assert snapshot(outside) == before


def test_what_root_moves_out_is_out_of_reach(bare, top, outside):
    (top / "directory/deep").mkdir()
    deep, inner = bare.find("directory", "deep"), bare.find("directory", "inner")
    opened = bare.open("directory", "inner")
    (top / "directory").rename(outside / "directory")
    (top / "directory").symlink_to(outside / "directory")
    before = snapshot(outside)
    assert changes(bare, deep, "new") == {ELOOP}
    assert bare.error("lopen", inner, RDONLY) == ELOOP
    assert bare.error("walk", deep, 500, ["..", "..", "secret"]) == ELOOP
    assert bare.error("link", TOP, opened, "back") == ELOOP
    assert snapshot(outside) == before


def test_mount_points_are_not_crossed(share):
    client = share("--read-only", top="/", landlock=False).mount()
    assert client.error("walk", TOP, 1, ["proc"]) == EXDEV


def test_no_device_is_made_and_no_fifo_is_opened(bare, top):
    # 0:0 is the one device that takes no capability.
    for kind in (stat.S_IFCHR, stat.S_IFBLK):
        assert bare.error("mknod", TOP, "node", kind | 0o666, 0, 0, 0) == EPERM
    bare.mknod(TOP, "fifo", stat.S_IFIFO | 0o600, 0, 0, NOBODY)
    assert (top / "fifo").is_fifo()
    assert bare.error("lopen", bare.find("fifo"), RDONLY) == EPERM
    assert bare.error("lcreate", bare.find(), "fifo", WRONLY, 0o600, 0) == EPERM


@as_root
def test_roots_device_nodes_are_left_alone(bare, top):
    os.mknod(top / "null", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    fid = bare.find("null")
    assert bare.error("lopen", fid, RDONLY) == EPERM
    assert bare.error("change", fid, 0o666) == EPERM
    assert bare.error("link", TOP, fid, "second") == EPERM


def test_nothing_becomes_set_user_id(bare, top):
    bare.create("created", 0o6755)
    bare.mknod(TOP, "made", stat.S_IFREG | 0o6755, 0, 0, NOBODY)
    bare.change(bare.find("file"), mode=0o6755)
    (top / "roots").write_text("a program")
    (top / "roots").chmod(0o6755)
    assert bare.error("link", TOP, bare.find("roots"), "kept") == EPERM
    bare.write(bare.open("roots", flags=WRONLY), 0, b"another")
    for name in ("created", "made", "file", "roots"):
        assert stat.S_IMODE((top / name).stat().st_mode) == 0o755


@as_root
def test_files_belong_to_the_cells_user(share, top):
    client = share().mount(user=1234)
    client.mkdir(TOP, "home", 0o700, 56)
    client.lcreate(fid := client.find("home"), "mine", RDWR, 0o400, 78)
    assert (client.stat(client.find("home"))[3:5], client.stat(fid)[3:5]) == (
        (1234, 56),
        (1234, 78),
    )
    client.change(fid, gid=9)
    assert (top / "home/mine").stat()[4:6] == (1234, 9)
    assert share("--read-only").mount().open("home", "mine")


@as_root
def test_it_runs_without_privileges(share, top, program):
    os.chown(top, 65534, 65534)
    with program.open("rb") as file:
        client = share(program="/proc/self/fd/0", stdin=file, user=65534).mount(user=0)
    client.create("new")
    assert (top / "new").stat().st_uid == 65534
    assert client.error("lopen", client.find("file"), WRONLY) == EACCES


def test_read_only_is_everywhere(share, top):
    client, before = share("--read-only", landlock=False).mount(), snapshot(top)
    assert changes(client, client.find("directory"), "inner") == {EROFS}
    for flags in (WRONLY, RDWR, RDONLY | TRUNC):
        assert client.error("lopen", client.find("file"), flags) == EROFS
    fid = client.open("file")
    assert client.contents(fid) == b"text"
    assert client.error("write", fid, 0, b"x") == EROFS
    assert client.error("change", fid, 0o600) == EROFS
    assert client.error("remove", fid) == EROFS
    assert client.error("clunk", fid) == EBADF
    assert snapshot(top) == before


def test_the_kernel_confines_it_too(share, outside):
    client = share(env={"PROBE": str(outside / "secret")}).mount()
    has_landlock = ctypes.CDLL(None).syscall(444, None, 0, 1) >= 2
    errors = [int(word) for word in client.device.output.split()[1::2]]
    assert errors == [EACCES if has_landlock else 0, ENOSYS, ENOSYS]
    status = Path(f"/proc/{client.device.process.pid}/status").read_text()
    assert int(status.partition("CapPrm:")[2].split()[0], 16) & ~0b1011 == 0
