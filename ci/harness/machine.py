# SPDX-License-Identifier: GPL-2.0-only
"""Debian's kernel with the product installed, booted once to run many commands."""

import enum
import gzip
import itertools
import os
import re
import shlex
import shutil
import threading
import time
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import BinaryIO

from . import bochs, debian_root, product, qemu, userland
from .arch import DEFAULT_ARCH, DEFAULT_KERNEL, Arch, find_arch, find_board
from .board import Board
from .emulator import POLL_SECONDS, POWER_OFF, RESET, LinuxBoot, split_arguments
from .guest import protocol
from .kernel import Kernel, fetch_kernel
from .kernel_log import KernelLog
from .process import Process, Result
from .report import HarnessError, MachineEnded, Timeout, tail
from .shared_uart import SharedUart
from .transcript import Sink, Transcript, after_banner
from .tree import adapt_tree

EMULATORS = {"QEMU": qemu.for_linux, "Bochs": bochs.for_linux}
SHARE = "/mnt/share"
# The self-tests only slow the boot, and so does the measuring of the CPU's jitter.
KERNEL_PARAMETERS = "panic=-1 cryptomgr.notests initcall_blacklist=jent_mod_init"
LAST_WORDS_SECONDS = 2
"""How long a kernel that has panicked or halted gets to finish its log."""


class Exit(enum.Enum):
    """How a machine ended. The values complete the sentence "the machine ..."."""

    POWER_OFF = "powered off"
    RESET = "was reset"
    PANIC = "stopped in a kernel panic"
    HALT = "halted"
    TIMEOUT = "ran out of time"
    CLOSED = "was closed"
    EMULATOR_FAILED = "failed in its emulator"


@dataclass(eq=False)
class Machine:
    """Use in a `with` block. The options up to `timeout` are those of ci/vm."""

    _: KW_ONLY
    arch: str = DEFAULT_ARCH
    board: str = ""
    """By default, the first of the architecture's."""
    kernel: str = DEFAULT_KERNEL
    cpus: int | None = None
    """By default, the board's number."""
    icount: bool = False
    share: Path | str | None = None
    debian: Path | str | None = None
    """A disk to boot systemd from, without the product. It is made if it does not exist."""
    append: str = ""
    qemu: str | Sequence[str] = ()
    timeout: float | None = 300
    """Seconds from boot until the machine is killed, whatever it is doing."""
    load_module: bool = True
    hardened: bool = False
    """Whether Linux keeps the defences that Debian turns on. They take up to half of its time."""
    warm: bool = False
    """Whether `jailhouse`, in what run() runs, is a fork of a Python that has imported it."""
    installed: Path | None = None
    """A DESTDIR, which stands in for the product. No module is loaded."""
    files: bytes = b""
    """A cpio archive, which is unpacked over the guest's file system."""
    machine: str = ""
    """Further options of the board, such as "virtualization=off"."""
    outlives_kernel: bool = False
    """Whether it runs on after a panic, for the cells' sake."""
    on_uart: Sink | None = None
    """Also gets the UART's output, on the harness's thread."""

    def __post_init__(self) -> None:
        self.board = self.hardware.name
        self.cpus = self._cpus = self.hardware.default_cpus if self.cpus is None else self.cpus
        self.uart = Transcript("the UART's output", drop_returns=True)
        self.exit: Exit | None = None
        self._directory = "/root"
        self._decoder = protocol.Decoder()
        self._numbers = itertools.count(1)
        self._processes: dict[int, Process] = {}
        self._changed = threading.Condition()
        self._ready = False
        self._next_scan = 0.0
        self._dead_since: float | None = None

    def __enter__(self) -> "Machine":
        if self.share is not None and not os.path.isdir(self.share):
            raise HarnessError(f"cannot share {self.share}: it is not a directory")
        self.qemu = split_arguments(self.qemu)
        arch = find_arch(self.arch)
        self.hardware.check(self._cpus, self.icount, self.share is not None)
        kernel = fetch_kernel(arch, self.kernel)
        if self.debian is not None:
            if not self.hardware.virtio_suffix:
                raise HarnessError(f"the board {self.board} has no --debian: it takes no disk")
            if not os.path.exists(self.debian):
                debian_root.create_disk(arch, kernel, Path(self.debian))
        self._log = KernelLog()
        agent: Sink = self._read_agent
        if not self.hardware.virtio_suffix:
            agent = SharedUart(agent, self._log.append).feed
        with self._initramfs(arch, kernel) as initramfs:
            self._emulator = EMULATORS[self.hardware.emulator](
                self._boot(arch, kernel, initramfs.fileno()),
                {"uart": after_banner(self.hardware.banner_end, self._read_uart), "agent": agent},
                self.timeout,
                self._end,
                self._watch_log,
            )
            self._emulator.start()
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Pull the plug."""
        self._emulator.kill()
        self._emulator.join(LAST_WORDS_SECONDS)

    def reset(self) -> None:
        """Press the button, which leaves the RAM as it is. QEMU needs "-action reboot=reset"."""
        assert isinstance(self._emulator, qemu.Qemu)
        with self._changed:
            self._ready = False
        self._emulator.execute("system_reset", {})
        self._set_up()

    def start(
        self,
        command: str,
        *,
        terminal: str = "",
        on_stdout: Sink | None = None,
        on_stderr: Sink | None = None,
    ) -> Process:
        """Start `sh -c command` in the background, on a terminal of that type if one is given."""
        if "\0" in command:
            raise HarnessError("a command cannot hold a NUL; pass such data as input")
        number = next(self._numbers)

        def send(kind: int, data: bytes) -> None:
            self._emulator.send("agent", protocol.encode(kind, number, data))

        process = Process(command, send, on_stdout, on_stderr)
        with self._changed:
            if self.exit:
                raise self._error()
            self._processes[number] = process
        send(protocol.SPAWN, os.fsencode(f"{self._directory}\0{terminal}\0{command}"))
        return process

    def run(self, command: str, timeout: float | None = 60, *, input: bytes = b"") -> Result:
        """Run `sh -c command` to its end. At the timeout, kill it and raise Timeout."""
        prefix = f"PATH={product.WARM}:$PATH; " if self.warm else ""
        return self._complete(prefix + command, timeout, input).wait()

    def put(self, path: str, data: bytes | str | Path, executable: bool = False) -> None:
        """Write a file in the guest, from bytes, text or a file of this machine."""
        if isinstance(data, Path):
            data = data.read_bytes()
        data, reader = data.encode() if isinstance(data, str) else data, "cat"
        if not self.hardware.virtio_suffix:  # a UART is slower than gunzip
            data, reader = gzip.compress(data), "gunzip"
        name, directory = shlex.quote(path), shlex.quote(os.path.dirname(path) or ".")
        command = f"mkdir -p -- {directory} && {reader} >{name}"
        if executable:
            command += f" && chmod +x -- {name}"
        self.run(command, input=data).check()

    def get(self, path: str) -> bytes:
        """Read a file of the guest."""
        process = self._complete(f"cat <{shlex.quote(path)}", 60, b"")
        process.wait().check()
        return process.stdout.data

    def write_uart(self, data: bytes) -> None:
        self._emulator.send("uart", data)

    @property
    def hardware(self) -> Board:
        return find_board(find_arch(self.arch), self.board)

    @property
    def device_tree(self) -> Path | None:
        """The file that QEMU is given, unless it makes the tree itself."""
        tree = self.hardware.tree
        return adapt_tree(tree, fetch_kernel(find_arch(self.arch), self.kernel)) if tree else None

    @property
    def kernel_log(self) -> str:
        """All that the kernel has written to its console. It can be read after the end, too."""
        return self._log.text

    def wait_exit(self, timeout: float = 60) -> Exit:
        with self._changed:
            self._changed.wait_for(lambda: self.exit, timeout)
        if not self.exit:
            raise Timeout(f"the machine still runs after {timeout:g} s\n{self._log_excerpt()}")
        return self.exit

    def _initramfs(self, arch: Arch, kernel: Kernel) -> BinaryIO:
        """Return the guest's file system, in a file that leaves nothing behind."""
        fetched = [userland.programs(arch), userland.kernel_files(arch, kernel)]
        if self.debian is not None:
            fetched, built = [], debian_root.initramfs(arch, kernel)
        elif self.installed:
            built = product.installed(self.installed)
        else:
            built = product.payload(arch) + product.driver(arch, kernel)
        initramfs = os.fdopen(os.memfd_create("initramfs"), "wb")
        for archive in fetched:
            with archive.open("rb") as source:
                shutil.copyfileobj(source, initramfs, 1 << 20)
        initramfs.write(built + self.files)
        initramfs.flush()
        return initramfs

    def _boot(self, arch: Arch, kernel: Kernel, initramfs: int) -> LinuxBoot:
        board = self.hardware
        # Of two, RISC-V would take the lower.
        usual = re.sub(r"mem=\w+", "", arch.kernel_parameters)
        usual = usual if re.search(r"\bmem=", self.append) else arch.kernel_parameters
        parameters = [
            f"console={board.console_with(self.machine)} {KERNEL_PARAMETERS}",
            *(usual, board.kernel_parameters),
            "" if self.hardened else arch.without_hardening,
            board.icount_parameters if self.icount else "",
            "" if board.virtio_suffix else f"{protocol.ON_CONSOLE}=1",
            self.append,
        ]
        return LinuxBoot(
            arch=arch,
            board=board,
            cpus=self._cpus,
            icount=self.icount,
            kernel=kernel,
            initramfs=initramfs,
            parameters=" ".join(filter(None, parameters)),
            log=self._log,
            options=self.machine,
            arguments=split_arguments(self.qemu),
            share=self.share,
            disk=self.debian,
        )

    def _set_up(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or self.exit)
        self.warm &= self.debian is None and not self.installed
        if self.warm:
            self.start("exec /usr/libexec/vm-agent -c 'import vm_agent.warm as w; w.main()'")
        if self.load_module and self.debian is None and not self.installed:
            self.run("modprobe jailhouse || { dmesg | tail >&2; exit 1; }", None).check()
        if self.share is not None:
            mount = f"mount -t 9p -o trans=virtio,version=9p2000.L,msize=262144 share {SHARE}"
            self.run(f"modprobe -a 9pnet_virtio 9p && {mount}", None).check()
            self._directory = SHARE
        if self.exit:
            raise self._error()

    def _complete(self, command: str, timeout: float | None, data: bytes) -> Process:
        process = self.start(command)

        def feed() -> None:
            process.write(data)
            process.close_input()

        threading.Thread(target=feed, daemon=True).start()
        try:
            process.wait(timeout)
        except Timeout as error:
            if self.exit:
                raise
            process.kill()
            raise Timeout(f"{error}\n{self._log_excerpt()}") from None
        return process

    def _log_excerpt(self) -> str:
        lines = 80 if self._log.panicked else 15
        return f"--- the end of {self._log.path}\n{tail(self.kernel_log, lines)}"

    def _error(self) -> Exception:
        """Say why nothing can run any more."""
        assert self.exit
        if self._emulator.failure:
            return self._emulator.failure
        if self.exit is Exit.EMULATOR_FAILED:
            messages = self._emulator.messages or "it was killed"
            return MachineEnded(f"{self.hardware.emulator} failed: {messages}")
        if self.exit is Exit.TIMEOUT:
            return Timeout(f"timed out after {self.timeout:g} s\n{self._log_excerpt()}")
        return MachineEnded(f"the machine {self.exit.value}\n{self._log_excerpt()}")

    # The rest runs on the emulator's thread.

    def _read_uart(self, data: bytes) -> None:
        if self.on_uart:
            self.on_uart(data)
        self.uart.feed(data)

    def _read_agent(self, data: bytes) -> None:
        for kind, number, payload in self._decoder.feed(data):
            if kind == protocol.READY:
                with self._changed:
                    self._ready = True
                    self._changed.notify_all()
            elif process := self._processes.get(number):
                process.receive(kind, payload)
                if not process.running:
                    del self._processes[number]

    def _watch_log(self) -> None:
        """End a machine whose kernel is dead: its reset may be refused, or may hang."""
        now = time.monotonic()
        if self._dead_since is not None:
            if now > self._dead_since + LAST_WORDS_SECONDS:
                self._emulator.kill()
        elif now > self._next_scan:
            self._next_scan = now + POLL_SECONDS
            self._log.scan()
            if (self._log.panicked or self._log.halted) and not self.outlives_kernel:
                self._dead_since = now

    def _how_it_ended(self) -> Exit:
        self._log.scan()
        causes = (
            (self._log.panicked, Exit.PANIC),
            (self._emulator.shutdown_reason == POWER_OFF, Exit.POWER_OFF),
            (self._emulator.shutdown_reason == RESET, Exit.RESET),
            (self._log.halted, Exit.HALT),
            (self._emulator.timed_out, Exit.TIMEOUT),
            (self._emulator.killed, Exit.CLOSED),
        )
        return next((cause for happened, cause in causes if happened), Exit.EMULATOR_FAILED)

    def _end(self) -> None:
        with self._changed:
            self.exit = self._how_it_ended()
            error = self._error()
            self.uart.close(str(error))
            for process in self._processes.values():
                process.abandon(error)
            self._changed.notify_all()
