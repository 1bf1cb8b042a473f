# SPDX-License-Identifier: GPL-2.0-only
"""The agent's event loop. It sleeps while nothing happens, so as not to disturb measurements."""

import fcntl
import os
import select
import time

from . import protocol

SIGNALS_TO_RESET = (2, 3, 13, 25)  # INT and QUIT, which init ignores; PIPE and XFSZ, as Python does
TIOCSWINSZ = 0x5414
PIPE_CAPACITY = 1 << 20  # the most that a pipe can be made to hold
ENVIRONMENT = {b"PATH": os.environb[b"PATH"], b"HOME": b"/root", b"LANG": b"C.UTF-8"}
ON_CONSOLE = protocol.ON_CONSOLE in os.environ


class Job:
    """One `sh -c`, on three pipes or on a terminal."""

    def __init__(self, request: bytes) -> None:
        directory, terminal, command = request.split(b"\0")
        self.pending_input = b""
        actions: list[tuple[int | str, ...]]
        if terminal:
            master, slave = os.openpty()
            self.input = os.dup(master)
            self.outputs = {master: protocol.STDOUT}
            theirs = [slave]
            # Opening it by name makes it the new session's controlling terminal.
            actions = [(os.POSIX_SPAWN_OPEN, 0, os.ttyname(slave), os.O_RDWR, 0)]
            actions += [(os.POSIX_SPAWN_DUP2, 0, 1), (os.POSIX_SPAWN_DUP2, 0, 2)]
        else:
            (stdin, self.input), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()
            self.outputs = {out: protocol.STDOUT, err: protocol.STDERR}
            theirs = [stdin, stdout, stderr]
            actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(theirs)]
        for fd in (self.input, *self.outputs):
            os.set_blocking(fd, False)
        os.chdir(directory)
        self.pid = os.posix_spawn(
            "/bin/sh",
            [b"sh", b"-c", command],
            {**ENVIRONMENT, b"TERM": terminal or b"vt100"},
            file_actions=actions,
            setsid=True,
            setsigdef=SIGNALS_TO_RESET,
        )
        os.chdir("/")
        self.exit = os.pidfd_open(self.pid)
        for fd in theirs:
            os.close(fd)

    def close_input(self) -> None:
        if self.input >= 0:
            os.close(self.input)
            self.input = -1


class Server:
    def __init__(self, port: int) -> None:
        self.port = port
        self.decoder = protocol.Decoder()
        self.jobs: dict[int, Job] = {}

    def send(self, kind: int, number: int, data: bytes = b"") -> None:
        frame = protocol.encode(kind, number, data)
        if ON_CONSOLE:
            frame = protocol.for_uart(frame)
        while frame:
            frame = frame[os.write(self.port, frame) :]

    def serve(self) -> None:
        self.send(protocol.READY, 0)
        while True:
            ready = self.wait()
            for number, job in list(self.jobs.items()):
                self.attend(number, job, ready)
            if self.port in ready:
                for frame in self.decoder.feed(os.read(self.port, protocol.CHUNK)):
                    self.obey(*frame)

    def wait(self) -> set[int]:
        poll = select.poll()
        poll.register(self.port, select.POLLIN)
        for job in self.jobs.values():
            for fd in (*job.outputs, job.exit):
                if fd >= 0:
                    poll.register(fd, select.POLLIN)
            if job.pending_input:
                poll.register(job.input, select.POLLOUT)
        return {fd for fd, _ in poll.poll()}

    def obey(self, kind: int, number: int, data: bytes) -> None:
        if kind == protocol.SPAWN:
            try:
                self.jobs[number] = Job(data)
            except OSError as error:
                self.send(protocol.STDERR, number, f"cannot start sh: {error}\n".encode())
                self.send(protocol.EXIT, number, bytes([126]))
            return
        job = self.jobs.get(number)
        if job is None or job.exit < 0:
            return
        if kind == protocol.SIGNAL:
            os.killpg(job.pid, data[0])
        elif kind == protocol.RESIZE:
            fcntl.ioctl(job.input, TIOCSWINSZ, data)
        elif data:
            job.pending_input = data
        else:
            job.close_input()

    def attend(self, number: int, job: Job, ready: set[int]) -> None:
        if job.input in ready:
            self.feed(number, job)
        for fd in ready.intersection(job.outputs):
            self.forward(number, job, fd)
        if job.exit in ready:
            self.finish(number, job)
        # What the job left in the background keeps its pipes, or it would die of SIGPIPE.
        if job.exit < 0 and not job.outputs:
            del self.jobs[number]

    def feed(self, number: int, job: Job) -> None:
        try:
            job.pending_input = job.pending_input[os.write(job.input, job.pending_input) :]
        except BlockingIOError:
            return
        except OSError:  # nobody reads any more
            job.pending_input = b""
        if not job.pending_input:
            self.send(protocol.INPUT_TAKEN, number)

    def forward(self, number: int, job: Job, fd: int) -> int:
        """Pass on some of what is waiting in `fd`, and return how much that was."""
        try:
            data = os.read(fd, protocol.CHUNK)
        except BlockingIOError:
            return 0
        except OSError:  # how a terminal ends
            data = b""
        if data:
            self.send(job.outputs[fd], number, data)
        else:
            os.close(fd)
            del job.outputs[fd]
        return len(data)

    def finish(self, number: int, job: Job) -> None:
        for fd in list(job.outputs):
            left = PIPE_CAPACITY  # a writer in the background may never pause
            while left > 0 and (count := self.forward(number, job, fd)):
                left -= count
        status = os.waitstatus_to_exitcode(os.waitpid(job.pid, 0)[1])
        os.close(job.exit)
        job.exit = -1
        job.pending_input = b""
        job.close_input()
        self.send(protocol.EXIT, number, bytes([status if status >= 0 else 128 - status]))


def open_port() -> int:
    """Wait for the first virtio port to appear; its driver is being loaded meanwhile."""
    while True:
        for name in os.listdir("/dev"):
            if name.startswith("vport") and name.endswith("p1"):
                try:
                    return os.open(f"/dev/{name}", os.O_RDWR)
                except OSError:  # the node comes a moment before the port
                    break
        time.sleep(0.01)


def open_console() -> int:
    import tty  # only where it is needed

    port = os.open("/dev/console", os.O_RDWR | os.O_NOCTTY)
    tty.setraw(port)
    return port


def main() -> None:
    port = open_console() if ON_CONSOLE else open_port()
    # Output has to leave the machine before the command's next step, which may be to power it off.
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    Server(port).serve()
