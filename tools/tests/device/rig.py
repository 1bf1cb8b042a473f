# SPDX-License-Identifier: GPL-2.0-only
"""jailhouse-device with a memfd for the cell's memory, and the driver's side of its queues."""

import mmap
import os
import select
import struct
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..compiler import SOURCE

NEXT, WRITE, INDIRECT = 1, 2, 4
F_FLUSH, F_INDIRECT, F_EVENT_IDX, F_VERSION_1 = (1 << bit for bit in (9, 28, 29, 32))
FEATURES = F_FLUSH | F_INDIRECT | F_EVENT_IDX | F_VERSION_1
DESCRIPTOR = struct.Struct("<QIHH")

RINGS, BUFFERS = 0x10000, 0x30000
RINGS_SIZE = 0x10000
QUEUE_SIZE = 16
PATIENCE = 60
"""Seconds; only a failing test takes them."""

SANITIZERS = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def build(directory, flags, stepped=()):
    """The files that are `stepped` burn the fuse of hooks.c."""
    device = SOURCE / "tools/device"
    gcc = ["gcc", "-D_GNU_SOURCE", f"-I{SOURCE}/hypervisor/include", f"-iquote{device}", *flags]

    def compile_one(file):
        steps = ["-fsanitize-coverage=trace-pc"] * (file.name in stepped)
        subprocess.run([*gcc, *steps, "-c", file], cwd=directory, check=True)
        return f"{file.stem}.o"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(
            pool.map(compile_one, [*device.glob("*.c"), Path(__file__).with_name("hooks.c")])
        )
    wraps = [f"-Wl,--wrap={name}" for name in ("ioctl", "fdatasync", "syscall", "queue_serve")]
    subprocess.run([*gcc, *wraps, *objects, "-o", "device"], cwd=directory, check=True)
    return directory / "device"


class Ended(Exception):
    """The process has, with that status and log."""


class Queue:
    def __init__(self, device, number):
        self.device, self.memory, self.number = device, device.memory, number
        self.table = RINGS + 0x1000 * number
        self.available, self.used = self.table + 0x400, self.table + 0x800
        self.kick_fd = os.eventfd(0, os.EFD_NONBLOCK)
        self.offered = self.taken = self.free = 0

    def u16(self, address):
        return struct.unpack_from("<H", self.memory, address)[0]

    def set_u16(self, address, value):
        # One store, which struct.pack_into does not promise.
        with memoryview(self.memory).cast("H") as words:
            words[address // 2] = value & 0xFFFF

    def start_at(self, index):
        self.offered = self.taken = index
        self.set_u16(self.available + 2, index)
        self.set_u16(self.used + 2, index)

    def describe(self, index, address, size, flags=0, following=0, table=None):
        place = (self.table if table is None else table) + 16 * index
        DESCRIPTOR.pack_into(self.memory, place, address, size, flags, following)

    def chain(self, buffers, indirect=False):
        """Of (address, size, flags). Returns the head."""
        if indirect:
            table = self.device.allocate(16 * len(buffers))
            for n, (address, size, flags) in enumerate(buffers):
                self.describe(n, address, size, flags | NEXT * (n + 1 < len(buffers)), n + 1, table)
            buffers = [(table, 16 * len(buffers), INDIRECT)]
        head = self.free
        for n, (address, size, flags) in enumerate(buffers):
            index, self.free = self.free, (self.free + 1) % QUEUE_SIZE
            self.describe(index, address, size, flags | NEXT * (n + 1 < len(buffers)), self.free)
        return head

    def offer(self, head):
        self.set_u16(self.available + 4 + 2 * (self.offered % QUEUE_SIZE), head)
        self.offered += 1
        self.set_u16(self.available + 2, self.offered)

    def kick(self):
        os.eventfd_write(self.kick_fd, 1)

    def submit(self, readable=(), writable=(), indirect=False):
        """Offers bytes to read and sizes to write. Returns where the latter are."""
        out = [(self.device.allocate(size), size, WRITE) for size in writable]
        given = [(self.device.place(data), len(data), 0) for data in readable]
        self.offer(self.chain(given + out, indirect))
        self.kick()
        return out

    def finished(self):
        return (self.u16(self.used + 2) - self.taken) & 0xFFFF

    def want_call_for(self, index):
        self.set_u16(self.available + 4 + 2 * QUEUE_SIZE, index)

    def take(self):
        """Waits for the next used entry, as a driver would: for the call. Returns head and size."""
        self.want_call_for(self.taken)
        os.eventfd_write(self.device.call_fd, 0)  # a barrier
        while not self.finished():
            self.device.wait_for_call(self.finished)
        entry = struct.unpack_from(
            "<II", self.memory, self.used + 4 + 8 * (self.taken % QUEUE_SIZE)
        )
        self.taken += 1
        return entry

    def result(self, out):
        _, size = self.take()
        return self.device.gather(out)[:size]

    def ask(self, readable=(), writable=(), indirect=False):
        return self.result(self.submit(readable, writable, indirect))


class Device:
    def __init__(self, program, kind, fds=None, *words, queues=(0,), size=0x140000, **options):
        self.program, self.kind, self.words = program, kind, list(words)
        self.features = options.pop("features", FEATURES)
        self.options = options
        self.regions = [(RINGS, RINGS_SIZE), (BUFFERS, size)]
        self.fds = {"memory": os.memfd_create("cell"), "call": os.eventfd(0, os.EFD_NONBLOCK)}
        self.fds |= fds or {}
        self.call_fd = self.fds["call"]
        os.ftruncate(self.fds["memory"], BUFFERS + size + 0x1000)
        self.memory = mmap.mmap(self.fds["memory"], 0)
        self.queues = {number: Queue(self, number) for number in queues}
        self.queue = self.queues.get(0)
        self._next, self._end = BUFFERS, BUFFERS + size
        self._log, self._output = (tempfile.TemporaryFile(buffering=0) for _ in range(2))  # noqa: SIM115
        self.process = None

    def command(self):
        words = [self.kind, *self.words, f"--features={self.features:#x}"]
        words += [f"--{name}-fd={fd}" for name, fd in self.fds.items()]
        words += [f"--region={start:#x}:{size:#x}" for start, size in self.regions]
        for q in self.queues.values():
            words += [
                f"--queue={q.number}:{QUEUE_SIZE}:{q.table}:{q.available}:{q.used}:{q.kick_fd}"
            ]
        return [self.program, *words]

    def all_fds(self):
        return [*self.fds.values(), *(queue.kick_fd for queue in self.queues.values())]

    def start(self):
        self.kill()
        self._log.seek(0)
        self._log.truncate()
        self.process = subprocess.Popen(
            self.command(),
            stdout=self._output,
            stderr=self._log,
            pass_fds=self.all_fds(),
            **self.options,
        )
        self._pidfd = os.pidfd_open(self.process.pid)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            os.close(self._pidfd)
        self.process = None

    def close(self):
        self.kill()
        log = self.log
        for fd in self.all_fds():
            os.close(fd)
        for file in (self._log, self._output, self.memory):
            file.close()
        assert "Sanitizer" not in log and "runtime error" not in log, log

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    @property
    def output(self):
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()

    def wait_for_call(self, is_done):
        ready, _, _ = select.select([self.call_fd, self._pidfd], [], [], PATIENCE)
        assert ready, "the device neither calls nor ends"
        if self.call_fd in ready:
            os.eventfd_read(self.call_fd)
        elif not is_done():
            raise Ended(self.process.wait(), self.log)

    def wait_until_asleep(self):
        """Call it after the kick, which makes the process runnable before it returns."""
        deadline = time.monotonic() + PATIENCE
        while (
            Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[0] != "S"
        ):
            assert self.process.poll() is None, self.log
            assert time.monotonic() < deadline
            time.sleep(0.001)

    def complaint(self):
        assert self.process.wait(PATIENCE) == 2, self.log
        last = self.log.splitlines()[-1]
        assert last.startswith(f"virtio: {self.kind}: ")
        return last

    def allocate(self, size):
        """With a gap before it, so that no two buffers join, and few are aligned."""
        if self._next + size + 3 > self._end:
            self._next = BUFFERS
        address, self._next = self._next + 3, self._next + size + 3
        return address

    def place(self, data):
        address = self.allocate(len(data))
        self.memory[address : address + len(data)] = data
        return address

    def gather(self, buffers):
        return b"".join(self.memory[address : address + size] for address, size, _ in buffers)


IN, OUT, FLUSH, GET_ID = 0, 1, 4, 8
SECTORS = 64


def block_header(kind, sector=0):
    return struct.pack("<IIQ", kind, 0, sector)
