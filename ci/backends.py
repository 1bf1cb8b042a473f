# SPDX-License-Identifier: GPL-2.0-only
"""Debian's vhost-user back ends, socat and gdb, for tests and benchmarks."""

from pathlib import Path

from ci.harness.arch import Arch
from ci.harness.cpio import Cpio
from ci.harness.debian_programs import add_programs, fetch

STORAGE_DAEMON, VIRTIOFSD = "usr/bin/qemu-storage-daemon", "usr/libexec/virtiofsd"
SOCAT, GDB = "usr/bin/socat1", "usr/bin/gdb"
PROGRAMS = (STORAGE_DAEMON, VIRTIOFSD, SOCAT, GDB)
PACKAGES = ("qemu-utils", "virtiofsd", "socat", "gdb")


def packages(arch: Arch) -> Path:
    return fetch(arch, "backends", "qemu-storage-daemon, virtiofsd, socat and gdb", PACKAGES, ())


def archive(arch: Arch, *paths: str) -> bytes:
    files = Cpio()
    add_programs(files, arch, packages(arch), paths)
    if GDB in paths:
        files.copy("usr/share/gdb/python", packages(arch) / "usr/share/gdb/python")
    return bytes(files)


def storage_daemon(image: str, socket: str) -> str:
    """The command that serves a raw image."""
    address = f"addr.type=unix,addr.path={socket}"
    return (
        f"/{STORAGE_DAEMON} --blockdev file,node-name=disk,filename={image} "
        f"--export vhost-user-blk,id=disk,node-name=disk,writable=on,{address}"
    )
