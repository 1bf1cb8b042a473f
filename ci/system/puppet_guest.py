# SPDX-License-Identifier: GPL-2.0-only
"""Root's hands for puppet.py. It stays in the guest, where starting Python takes long.

Each line of input names a function and its arguments in JSON, and gets one line back.
"""

import ctypes
import fcntl
import functools
import json
import mmap
import os
import select
import sys
import time
import traceback

from pyjailhouse.cli.dispatch import run

PATIENCE = 120
POSTED, TAKEN, DONE = 1, 2, 3
RTC_UIE_ON = 0x7003


@functools.cache
def _page(address):
    with open("/dev/mem", "r+b", buffering=0) as memory:
        return memoryview(mmap.mmap(memory.fileno(), mmap.PAGESIZE, offset=address)).cast("Q")


def _words(address):
    """From the address to the end of its page. Device memory takes only aligned accesses."""
    offset = address % mmap.PAGESIZE
    return _page(address - offset)[offset // 8 :]


def _wait(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.002)


def jailhouse(*words):
    """The command, in this process. Returns its status and all that it printed."""
    with open(os.memfd_create("output"), "r+") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        status = run(list(words))
        output.seek(0)
        return status, output.read()


def read_file(path):
    with open(path) as file:
        return file.read().strip()


def write_file(path, digits):
    with open(path, "wb") as file:
        file.write(bytes.fromhex(digits))


def peek(address, count):
    return [_words(address + 8 * index)[0] for index in range(count)]


def poke(address, values):
    for index, value in enumerate(values):
        _words(address + 8 * index)[0] = value


def access(address, size, value=None):
    """One of 2 or 4 bytes."""
    place = _words(address - address % 8).cast("B")[address % 8 :][:size].cast("_BH_I"[size])
    if value is not None:
        place[0] = value % 256**size
    return place[0] if value is None else None


def fill(address, size, value):
    for page in range(address, address + size, mmap.PAGESIZE):
        ctypes.memset(ctypes.byref(ctypes.c_char.from_buffer(_page(page))), value, mmap.PAGESIZE)


def bytes_in(address, size):
    """The byte values that occur in these pages."""
    words = set()
    for page in range(address, address + size, mmap.PAGESIZE):
        words.update(_page(page))
    return sorted({byte for word in words for byte in word.to_bytes(8, "little")})


def wait_for_change(address, value):
    _wait(lambda: _words(address)[0] != value)


def await_rtc():
    """Linux gets an interrupt from the real-time clock."""
    with open("/dev/rtc0", "rb", buffering=0) as clock:
        fcntl.ioctl(clock, RTC_UIE_ON)
        if not select.select([clock], [], [], PATIENCE)[0]:
            raise TimeoutError


def post(mailbox, function, args):
    poke(mailbox + 8, [0, function, *args])
    poke(mailbox, [POSTED])


def perform(mailbox, function, args, failed_cpus, cpu):
    """Return the function's result, or None if the CPU fails."""
    words = _words(mailbox)
    post(mailbox, function, args)
    _wait(lambda: words[0] == DONE or int(read_file(failed_cpus), 16) >> cpu & 1)
    return words[1] if words[0] == DONE else None


def _fork(cpu, function):
    """Run the function in a child on that CPU. Returns a function that waits for its status."""
    if child := os.fork():
        return lambda: os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        os.sched_setaffinity(0, [cpu])
        function()
        os._exit(0)
    finally:
        os._exit(1)


def touch(cpu, address, how):
    """Return the exit status of a process that makes this access."""
    words = _words(address)
    pointer = ctypes.addressof(ctypes.c_char.from_buffer(words))
    accesses = {
        "read": lambda: words[0],
        "write": lambda: words.__setitem__(0, 1),
        "kernel": lambda: ctypes.CDLL(None).access(ctypes.c_void_p(pointer), 0),
    }
    return _fork(cpu, accesses[how])()


def watch_during(cpu, address, *command):
    """Return the exit status of a process that reads the word until it is no longer 0."""
    words = _words(address)
    reader, writer = os.pipe()

    def watch():
        os.write(writer, b"%d" % words[0])
        while not words[0]:
            pass

    wait = _fork(cpu, watch)
    os.close(writer)
    assert os.read(reader, 1) == b"0"
    os.close(reader)
    assert jailhouse(*command) == (0, "")
    return wait()


def main():
    with open(os.dup(1), "w") as replies:
        for line in sys.stdin:
            name, *args = json.loads(line)
            try:
                reply = {"result": globals()[name](*args)}
            except Exception:
                reply = {"error": traceback.format_exc()}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
