# SPDX-License-Identifier: GPL-2.0-only
"""Opening what stands behind a device. It stays open while back ends come and go."""

import errno
import fcntl
import os
import socket
import stat
import struct
import subprocess
from contextlib import suppress

from ..failure import About, Failure
from .wishes import Device

SECTOR = 512
TUNSETIFF, SIOCGIFFLAGS, SIOCSIFFLAGS = 0x400454CA, 0x8913, 0x8914
IFF_UP, IFF_TAP, IFF_NO_PI, IFF_VNET_HDR = 0x1, 0x2, 0x1000, 0x4000
INTERFACE_REQUEST = struct.Struct("16sH22x")
LONGEST_SOCKET_PATH = 107
ABSENT = {
    "disk": 'there is no such file; make an image, as with "truncate -s 64M"',
    "share": "there is no such directory; make it first",
    "vhost-user": "there is no such socket; start the vhost-user back end first",
}


def require_present(device: Device) -> None:
    if device.kind in ABSENT and not os.path.lexists(device.source):
        with About(device.source):
            raise Failure(ABSENT[device.kind])


def open_source(device: Device) -> int | None:
    if device.kind == "vhost-user":
        return None
    require_present(device)
    with About(device.source):
        if device.kind == "disk":
            return _disk(device.source, device.is_read_only)
        if device.kind == "share":
            if os.path.isfile(device.source):
                raise Failure("this is a file; share its directory, or use --disk")
            return os.open(device.source, os.O_RDONLY | os.O_DIRECTORY)
        if device.kind == "net":
            return _tap(device.source)
    return None


def check_source(device: Device) -> None:
    """This changes nothing. Opening a TAP would make it."""
    if device.kind == "vhost-user":
        require_present(device)
        with About(device.source):
            _check_socket(device.source)
    elif device.kind != "net" and (fd := open_source(device)) is not None:
        os.close(fd)


def open_driver(path: str, module: str) -> int:
    """A device file of the kernel's, whose module is loaded if need be."""
    if not os.path.exists(path):
        with suppress(OSError):
            subprocess.run(["modprobe", module], capture_output=True, check=False)
    try:
        return os.open(path, os.O_RDWR | os.O_NONBLOCK)
    except OSError as error:
        raise Failure(
            f'cannot open {path} ({error.strerror}); as root, run "modprobe {module}"'
        ) from None


def _disk(path: str, is_read_only: bool) -> int:
    mode = os.stat(path).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISBLK(mode)):
        raise Failure("this is neither a file nor a block device; name a raw disk image")
    # By its name: its contents are the guest's, which could make them look like anything.
    if path.lower().endswith(".qcow2"):
        raise Failure(
            "this is named as a qcow2 image; convert it to raw, or serve it with "
            "qemu-storage-daemon and --vhost-user"
        )
    # On a block device, O_EXCL fails if root has it mounted.
    exclusive = os.O_EXCL if stat.S_ISBLK(mode) and not is_read_only else 0
    try:
        fd = os.open(path, (os.O_RDONLY if is_read_only else os.O_RDWR) | exclusive)
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise Failure("it is mounted or in use; free it first") from None
        if error.errno == errno.EROFS:
            raise Failure("it cannot be written; use --ro-disk") from None
        raise
    try:
        _check_disk(fd, is_read_only)
    except BaseException:
        os.close(fd)
        raise
    return fd


def _check_disk(fd: int, is_read_only: bool) -> None:
    try:
        fcntl.flock(fd, (fcntl.LOCK_SH if is_read_only else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Failure("another cell or program uses this disk; end that, or use a copy") from None
    if os.lseek(fd, 0, os.SEEK_END) < SECTOR:
        raise Failure('the disk is empty; give it a size, as with "truncate -s 64M"')


def _tap(name: str) -> int:
    """One that does not exist is made, and goes with its last user."""
    is_new = not os.path.exists(f"/sys/class/net/{name}")
    fd = open_driver("/dev/net/tun", "tun")
    request = INTERFACE_REQUEST.pack(os.fsencode(name), IFF_TAP | IFF_NO_PI | IFF_VNET_HDR)
    try:
        fcntl.ioctl(fd, TUNSETIFF, request)
    except OSError as error:
        os.close(fd)
        if error.errno == errno.EBUSY:
            raise Failure("another cell or program uses this TAP; name another") from None
        if error.errno == errno.EINVAL:
            raise Failure(
                "this interface is no TAP with one queue; name a new one, and bridge the two"
            ) from None
        raise
    if is_new:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as any_socket:
            label, flags = INTERFACE_REQUEST.unpack(fcntl.ioctl(any_socket, SIOCGIFFLAGS, request))
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, INTERFACE_REQUEST.pack(label, flags | IFF_UP))
    return fd


def _check_socket(path: str) -> None:
    """Without connecting: some back ends exit when their first client leaves."""
    if len(os.fsencode(path)) > LONGEST_SOCKET_PATH:
        raise Failure(f"a socket's path can have {LONGEST_SOCKET_PATH} bytes; move it")
    if not stat.S_ISSOCK(os.stat(path).st_mode):
        raise Failure("this is no socket; name the one that the vhost-user back end listens on")
