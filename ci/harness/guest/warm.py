# SPDX-License-Identifier: GPL-2.0-only
"""Runs the command in forks of a Python that has imported it, for warm-client.c.

In an emulator, starting and importing are most of a command's time. A fork takes its client's
arguments, environment, files, directory and CPUs, and is killed if the client goes.
"""

import contextlib
import ctypes
import fcntl
import gc
import importlib
import os
import select
import signal
import socket
import struct
import sys
from typing import NoReturn

ADDRESS = "/run/warm"
COMMAND = "/usr/sbin/jailhouse"
PIDFD_GETFD = 438
LIBC = ctypes.CDLL(None)


def _words(path: str) -> list[str]:
    with open(path, "rb") as file:
        return [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]


def _become(client: socket.socket) -> None:
    fcntl.fcntl(client, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(client, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(client, fcntl.F_SETFL, os.O_ASYNC)
    (pid,) = struct.unpack("i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
    sys.argv[1:] = _words(f"/proc/{pid}/cmdline")[1:]
    os.environ.clear()
    os.environ.update(word.partition("=")[::2] for word in _words(f"/proc/{pid}/environ"))
    os.chdir(f"/proc/{pid}/cwd")
    os.sched_setaffinity(0, os.sched_getaffinity(pid))
    process = os.pidfd_open(pid)
    for number in range(3):
        theirs = LIBC.syscall(PIDFD_GETFD, process, number, 0)
        if theirs >= 0:
            os.dup2(theirs, number)
        os.close(theirs if theirs >= 0 else number)
    os.close(process)


def _run(client: socket.socket, imports: int) -> NoReturn:
    from pyjailhouse.cli import main

    known = set(sys.modules)
    _become(client)
    status = main()
    os.write(imports, " ".join(name for name in sys.modules if name not in known).encode() + b" ")
    os._exit(status)


def _learn(names: bytes) -> None:
    """What one fork has imported, the next finds."""
    for name in names.decode().split():
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()


def main() -> None:
    sys.argv[0] = COMMAND
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(ADDRESS)
    listener.listen()
    _learn(b"pyjailhouse.cli.dispatch")
    reports, imports = os.pipe()
    running: dict[int, tuple[int, socket.socket]] = {}
    while True:
        for ready in select.select([*running, reports, listener.fileno()], [], [])[0]:
            if ready == reports:
                _learn(os.read(reports, 1 << 16))
            elif ready in running:
                pid, client = running.pop(ready)
                os.close(ready)
                with client, contextlib.suppress(OSError):
                    client.send(struct.pack("i", os.waitpid(pid, 0)[1]))
            else:
                client = listener.accept()[0]
                if not (pid := os.fork()):
                    for other in (listener, *(other for _, other in running.values())):
                        other.close()
                    _run(client, imports)
                running[os.pidfd_open(pid)] = pid, client
