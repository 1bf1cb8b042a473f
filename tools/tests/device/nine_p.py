# SPDX-License-Identifier: GPL-2.0-only
"""A client of 9P2000.L."""

import os
import struct
from typing import NamedTuple

TYPES = {
    "statfs": (8, "I"),
    "lopen": (12, "II"),
    "lcreate": (14, "IsIII"),
    "symlink": (16, "IssI"),
    "mknod": (18, "IsIIII"),
    "rename": (20, "IIs"),
    "readlink": (22, "I"),
    "getattr": (24, "IQ"),
    "setattr": (26, "IIIIIQQQQQ"),
    "xattrwalk": (30, "IIs"),
    "xattrcreate": (32, "IsQI"),
    "readdir": (40, "IQI"),
    "fsync": (50, "II"),
    "lock": (52, "IBIQQIs"),
    "getlock": (54, "IBQQIs"),
    "link": (70, "IIs"),
    "mkdir": (72, "IsII"),
    "renameat": (74, "IsIs"),
    "unlinkat": (76, "IsI"),
    "version": (100, "Is"),
    "attach": (104, "IIssI"),
    "flush": (108, "H"),
    "walk": (110, "IIw"),
    "read": (116, "IQI"),
    "write": (118, "IQd"),
    "clunk": (120, "I"),
    "remove": (122, "I"),
}
RLERROR, TOP, NOBODY, TAG = 7, 0, 0xFFFFFFFF, 0x1234
RDONLY, WRONLY, RDWR, EXCL, TRUNC, REMOVEDIR = 0, 1, 2, 0o200, 0o1000, 0x200
MSIZE = 512 * 1024


class Attributes(NamedTuple):
    qid_type: int
    inode: int
    mode: int
    uid: int
    gid: int
    links: int
    size: int
    mtime: int
    mtime_ns: int


def field(letter, value):
    if letter == "s":
        return struct.pack("<H", len(os.fsencode(value))) + os.fsencode(value)
    if letter == "w":
        return struct.pack("<H", len(value)) + b"".join(field("s", name) for name in value)
    if letter == "d":
        return struct.pack("<I", len(value)) + value
    return struct.pack(f"<{letter}", value)


def frame(number, body):
    return struct.pack("<IBH", 7 + len(body), number, TAG) + body


def message(name, *values):
    number, letters = TYPES[name]
    return frame(number, b"".join(field(*pair) for pair in zip(letters, values, strict=True)))


class Client:
    """Each request is a method, which returns the reply's fields or raises OSError."""

    def __init__(self, device):
        self.device, self._last_fid = device, TOP

    def exchange(self, request):
        return self.device.queue.ask([request], [8192])

    def __getattr__(self, name):
        def call(*values):
            reply = self.exchange(message(name, *values))
            size, number, tag = struct.unpack_from("<IBH", reply)
            assert (size, tag) == (len(reply), TAG)
            if number == RLERROR:
                raise OSError(struct.unpack("<I", reply[7:])[0], name)
            assert number == TYPES[name][0] + 1
            return reply[7:]

        return call

    def error(self, name, *values):
        try:
            getattr(self, name)(*values)
        except OSError as error:
            return error.errno
        return 0

    def mount(self, user=NOBODY):
        assert self.version(MSIZE, "9P2000.L") == field("I", MSIZE) + field("s", "9P2000.L")
        self.attach(TOP, NOBODY, "", "", user)
        return self

    def find(self, *names):
        self._last_fid += 1
        assert self.walk(TOP, self._last_fid, names)[0] == len(names)
        return self._last_fid

    def open(self, *names, flags=RDONLY):
        self.lopen(fid := self.find(*names), flags)
        return fid

    def create(self, name, mode=0o644):
        self.lcreate(fid := self.find(), name, RDWR | EXCL, mode, NOBODY)
        return fid

    def contents(self, fid):
        return self.read(fid, 0, 4096)[4:]

    def stat(self, fid):
        return Attributes(*struct.unpack("<8xB4xQIIIQ8xQ32xQQ48x", self.getattr(fid, 0x7FF)))

    def change(self, fid, mode=None, uid=None, gid=None, size=None, mtime=None):
        values = (mode, uid, gid, size, mtime)
        which = sum(
            bit for bit, v in zip((1, 2, 4, 8, 0x120), values, strict=True) if v is not None
        )
        self.setattr(fid, which, *(value or 0 for value in values[:4]), 0, 0, *(mtime or (0, 0)))

    def entries(self, fid, offset=0, count=4096):
        """Name, inode and the offset of the next."""
        data, found = self.readdir(fid, offset, count)[4:], []
        assert len(data) <= count
        while data:
            inode, offset, size = struct.unpack_from("<5xQQxH", data)
            found.append((data[24 : 24 + size].decode(), inode, offset))
            data = data[24 + size :]
        return found


def snapshot(top, times=True):
    """All that can be seen below a directory, but for when it was read."""
    found = {}
    for directory, names, files in os.walk(top):
        for path in (os.path.join(directory, name) for name in [".", *names, *files]):
            s = os.lstat(path)
            facts = [s.st_mode, s.st_uid, s.st_gid, s.st_nlink, *[s.st_ctime_ns] * times]
            if os.path.islink(path):
                facts.append(os.readlink(path))
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    facts.append(file.read())
            found[os.path.relpath(path, top)] = facts
    return found
