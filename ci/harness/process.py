# SPDX-License-Identifier: GPL-2.0-only
"""A command that runs in the guest."""

import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from .guest import protocol
from .report import HarnessError, Timeout, tail
from .transcript import Sink, Transcript


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    command: str = field(default="", compare=False)

    def check(self) -> "Result":
        """Return this result if the command succeeded, and raise an error otherwise."""
        if self.status:
            output = tail(self.stdout + self.stderr)
            raise HarnessError(f"`{self.command}` exited with status {self.status}:\n{output}")
        return self


class Process:
    """Made by Machine.start. Output goes to `stdout` and `stderr`, unless it has sinks."""

    def __init__(
        self,
        command: str,
        send: Callable[[int, bytes], None],
        on_stdout: Sink | None,
        on_stderr: Sink | None,
    ) -> None:
        self.command = command
        self.status: int | None = None
        self.stdout = Transcript(f"the output of `{command}`")
        self.stderr = Transcript(f"the errors of `{command}`")
        self._send = send
        self._sinks = {
            protocol.STDOUT: on_stdout or self.stdout.feed,
            protocol.STDERR: on_stderr or self.stderr.feed,
        }
        self._changed = threading.Condition()
        self._input_in_flight = False
        self._error: Exception | None = None

    @property
    def running(self) -> bool:
        return self.status is None and self._error is None

    def write(self, data: bytes) -> None:
        """Give the command input, waiting while it is not read. What it never reads is dropped."""
        for start in range(0, len(data), protocol.CHUNK):
            self._input_in_flight = True
            self._send(protocol.INPUT, data[start : start + protocol.CHUNK])
            with self._changed:
                self._changed.wait_for(lambda: not (self._input_in_flight and self.running))
            if not self.running:
                return

    def close_input(self) -> None:
        self._send(protocol.INPUT, b"")

    def resize(self, rows: int, columns: int) -> None:
        self._send(protocol.RESIZE, protocol.WINDOW_SIZE.pack(rows, columns))

    def kill(self, number: int = signal.SIGKILL) -> None:
        """Signal the command's process group."""
        self._send(protocol.SIGNAL, bytes([number]))

    def wait(self, timeout: float | None = 60) -> Result:
        with self._changed:
            self._changed.wait_for(lambda: not self.running, timeout)
        if self.status is not None:
            return Result(self.status, self.stdout.text, self.stderr.text, self.command)
        output = tail(self.stdout.text + self.stderr.text)
        raise self._error or Timeout(f"`{self.command}` still runs after {timeout:g} s:\n{output}")

    def receive(self, kind: int, data: bytes) -> None:
        """Take a frame from the agent."""
        if kind in self._sinks:
            self._sinks[kind](data)
            return
        with self._changed:
            self._input_in_flight = False
            if kind == protocol.EXIT:
                self.status = data[0]
                self._close(f"it exited with status {self.status}")
            self._changed.notify_all()

    def abandon(self, error: Exception) -> None:
        """Learn that the machine has ended."""
        with self._changed:
            self._error = error
            self._close(str(error))
            self._changed.notify_all()

    def _close(self, reason: str) -> None:
        self.stdout.close(reason)
        self.stderr.close(reason)
