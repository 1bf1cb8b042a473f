# SPDX-License-Identifier: GPL-2.0-only
"""Runs in the guest, and uses the driver as a program written for Jailhouse would.

Numbers and layouts are spelled out here, so that a change in the product's headers shows.
Each line of input is a call of one of these functions, and is answered by a line with its result.
A call that fails returns the name of its errno.
"""

import ast
import errno
import fcntl
import mmap
import os
import random
import select
import signal
import socket
import struct
import sys
import threading
import time
import traceback
from array import array

DEVICE = "/dev/jailhouse"
SYSFS = "/sys/devices/jailhouse"
CPUS = "/sys/devices/system/cpu"

ENABLE = 0x40080000
DISABLE = 0x00000001
CELL_CREATE = 0x40100002
CELL_LOAD = 0x40300003
CELL_START = 0x40280004
CELL_DESTROY = 0x40280005
COMMAND = 0xC0500006

OK = "OK"
RESET_ADDRESS = 84  # its place in a descriptor
JUNK = 0xDEADBEEF  # for padding fields
NETLINK_KOBJECT_UEVENT = 15

files = {}


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def ioctl(number, argument=0):
    """`argument` is a raw pointer, or the bytes to point to."""
    fd = os.open(DEVICE, os.O_RDONLY)
    try:
        result = attempt(fcntl.ioctl, fd, number, in_place(argument))
    finally:
        os.close(fd)
    return OK if result == 0 else result


def in_place(argument):
    """Python passes the kernel a copy of a buffer, unless it is mutable and over 1024 bytes."""
    return bytearray(argument + bytes(1025)) if isinstance(argument, bytes) else argument


def address_of(buffer):
    return buffer.buffer_info()[0]


def cell_id(cell):
    number, name = (cell, b"") if isinstance(cell, int) else (-1, cell.encode())
    return struct.pack("<iI32s", number, JUNK, name)


def enable(config):
    return ioctl(ENABLE, config)


def disable():
    return ioctl(DISABLE)


def create(descriptor, size=None, address=None):
    buffer = array("B", descriptor)
    size = len(descriptor) if size is None else size
    address = address_of(buffer) if address is None else address
    return ioctl(CELL_CREATE, struct.pack("<QII", address, size, JUNK))


def load(cell, images=(), count=None):
    """Each image is (target, source), with bytes, [bytes, repeats] or (raw pointer, size)."""
    buffers, entries = [], b""
    for target, source in images:
        if isinstance(source, list):
            source = source[0] * source[1]
        if isinstance(source, bytes):
            buffers.append(array("B", source))
            source = buffers[-1].buffer_info()
        entries += struct.pack("<4Q", *source, target, JUNK)
    count = len(images) if count is None else count
    return ioctl(CELL_LOAD, cell_id(cell) + struct.pack("<II", count, JUNK) + entries)


def start(cell):
    return ioctl(CELL_START, cell_id(cell))


def destroy(cell):
    return ioctl(CELL_DESTROY, cell_id(cell))


def command(op, cell=0, flags=0, data=b"", position=0, diag_address=None):
    """JAILHOUSE_COMMAND. Returns its outcome, and all that it wrote back."""
    buffer, diag = array("B", data), array("B", b"\xff" * 80)
    pointers = (*buffer.buffer_info(), position, diag_address or address_of(diag))
    block = in_place(struct.pack("<II40s4Q", op, flags, cell_id(cell), *pointers))
    outcome = ioctl(COMMAND, block)
    number, size, position = struct.unpack_from("<8xi44xQQ", block)
    code = struct.unpack_from("<I", diag)[0]
    fields = {"id": number, "size": size, "position": position, "diag": code}
    return {"outcome": outcome, "data": buffer.tobytes(), **fields}


def read_file(path):
    def read():
        with open(path, encoding="latin-1", newline="") as file:
            return file.read()

    return attempt(read)


def write_file(path, text):
    def write():
        with open(path, "wb", buffering=0) as file:
            file.write(text.encode())
        return OK

    return attempt(write)


def set_online(cpu, online):
    return write_file(f"{CPUS}/cpu{cpu}/online", str(int(online)))


def tree(top=SYSFS):
    """Return {path: mode} of the driver's own files."""
    found = {}
    for directory, _, names in os.walk(top):
        for path in (f"{directory}/{name}" for name in names):
            found[os.path.relpath(path, top)] = os.stat(path).st_mode & 0o777
    return {path: mode for path, mode in found.items() if not path.startswith(("power", "uevent"))}


def snapshot():
    """All that a refused command must leave as it was."""
    cells = {
        number: [
            read_file(f"{SYSFS}/cells/{number}/{name}").strip()
            for name in ("name", "state", "cpus_assigned_list")
        ]
        for number in os.listdir(f"{SYSFS}/cells")
    }
    return {
        "enabled": read_file(f"{SYSFS}/enabled").strip(),
        "cells": cells,
        "online": read_file(f"{CPUS}/online").strip(),
        "pool": read_file(f"{SYSFS}/mem_pool_used").strip(),
        "iomem": [line for line in read_file("/proc/iomem").splitlines() if "Jailhouse" in line],
        "references": int(read_file("/sys/module/jailhouse/refcnt")) - len(files),
    }


def peek(address, size):
    """Read physical memory that is not Linux's."""
    offset = address % mmap.PAGESIZE
    length = -(-(offset + size) // mmap.PAGESIZE) * mmap.PAGESIZE
    with (
        open("/dev/mem", "rb") as memory,
        mmap.mmap(memory.fileno(), length, prot=mmap.PROT_READ, offset=address - offset) as view,
    ):
        return view[:][offset : offset + size]  # it is device memory, so read it aligned


def poke(address, byte):
    with (
        open("/dev/mem", "r+b") as memory,
        mmap.mmap(memory.fileno(), mmap.PAGESIZE, offset=address) as view,
    ):
        view[0] = byte


def kernel_messages():
    """Return what the kernel has logged since the last call."""
    lines = []
    while isinstance(record := attempt(os.read, kernel_log, 8192), bytes) or record == "EPIPE":
        if record != "EPIPE":
            text = record.partition(b";")[2].partition(b"\n")[0]
            lines.append(text.decode("unicode_escape"))
    return "\n".join(lines)


def uevents():
    """Return "action@path subsystem" for the driver's uevents since the last call."""
    events = []
    while select.select([uevent_socket], [], [], 0)[0]:
        if isinstance(message := attempt(uevent_socket.recv, 8192), bytes):
            head, *fields = message.decode().rstrip("\0").split("\0")
            if "/jailhouse/" in head:
                events.append(f"{head} {dict(f.split('=', 1) for f in fields)['SUBSYSTEM']}")
    return events


def open_console(name, blocking=False):
    files[name] = os.open(DEVICE, os.O_RDONLY | (0 if blocking else os.O_NONBLOCK))


def read_console(name, size=4096, alarm=0):
    """With `alarm`, a signal arrives after that many seconds, and the result is "EINTR"."""

    def interrupt(*_):
        raise OSError(errno.EINTR, "")

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, alarm)
    try:
        return attempt(os.read, files[name], size)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def close_consoles():
    while files:
        os.close(files.popitem()[1])


def spawn(*call):
    """Make a call in a new process, and return its ID. Its exit status is the errno."""
    pid = os.fork()
    if pid == 0:
        status = 255
        try:
            outcome = globals()[call[0]](*call[1:])
            status = 0 if outcome == OK else getattr(errno, outcome)
        finally:
            os._exit(status)
    return pid


def read_blocking(text):
    """Read the console until that text has come."""
    seen = b""
    with open(DEVICE, "rb", buffering=0) as console:
        while text not in seen:
            seen += console.read(4096)
    return OK


def sleeps_in(pid, function):
    return function in read_file(f"/proc/{pid}/stack")


def kill(pid):
    os.kill(pid, signal.SIGKILL)


def reap(pid):
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return "killed" if status < 0 else errno.errorcode.get(status, OK if status == 0 else status)


def live(name, descriptor, image):
    """Take a cell through one life, and return each step's outcome."""
    (entry,) = struct.unpack_from("<Q", descriptor, RESET_ADDRESS)
    return [create(descriptor), load(name, [(entry, image)]), start(name), destroy(name)]


def live_for_ever(*arguments):
    while True:
        live(*arguments)


def kill_after(seconds, *call):
    pid = spawn(*call)
    time.sleep(seconds)
    kill(pid)
    return reap(pid)


def toggle(cpu):
    time.sleep(random.random() / 50)
    return [set_online(cpu, False), set_online(cpu, True)]


def enable_and_disable(config):
    return [enable(config), disable()]


def read_everything():
    """Read each kind of file in sysfs, and return the outcomes."""
    paths = [f"{SYSFS}/{name}" for name in ("enabled", "console", "mem_pool_used")]
    for cell in os.listdir(f"{SYSFS}/cells"):
        names = ("state", "cpus_assigned", "statistics/vmexits_total")
        paths += [f"{SYSFS}/cells/{cell}/{name}" for name in names]
    return [text if text in errno.errorcode.values() else OK for text in map(read_file, paths)]


def race(rounds, workers, bystanders):
    """Repeat each worker's call, and the bystanders' until those are done, all at once.

    Returns the set of outcomes of each call, in that order.
    """
    done = threading.Event()
    outcomes = [set() for _ in (*workers, *bystanders)]

    def work(seen, call):
        for _ in range(rounds):
            seen.update(globals()[call[0]](*call[1:]))

    def stand_by(seen, call):
        while not done.is_set():
            seen.update(globals()[call[0]](*call[1:]))

    threading.excepthook = lambda failure: outcomes[0].add(repr(failure.exc_value))
    roles = [work] * len(workers) + [stand_by] * len(bystanders)
    threads = [
        threading.Thread(target=role, args=(seen, call))
        for role, seen, call in zip(roles, outcomes, (*workers, *bystanders), strict=True)
    ]
    for thread in threads:
        thread.start()
    for thread in threads[: len(workers)]:
        thread.join()
    done.set()
    for thread in threads:
        thread.join()
    return [sorted(seen) for seen in outcomes]


if __name__ == "__main__":
    kernel_log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(kernel_log, 0, os.SEEK_END)
    uevent_socket = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_KOBJECT_UEVENT)
    uevent_socket.bind((0, 1))
    for line in sys.stdin:
        name, arguments, keywords = ast.literal_eval(line)
        try:
            answer = (True, globals()[name](*arguments, **keywords))
        except Exception:
            answer = (False, traceback.format_exc())
        print(ascii(answer), flush=True)
