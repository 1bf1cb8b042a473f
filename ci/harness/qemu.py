# SPDX-License-Identifier: GPL-2.0-only
"""QEMU: its command line for a board and for Linux on it, and its monitor."""

import json
import os
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from . import product, toolbox
from .arch import Arch, find_board
from .board import CELLS_UART
from .emulator import Emulator, LinuxBoot
from .transcript import Sink
from .tree import adapt_tree

# With -icount, QEMU aborts ("Bad icount read") if RDMSR reads the x2APIC's timer, unless that ends
# a block of translated code. Linux does so only while it calibrates the timer, between these lines
# of its log. The guest cannot outrun us there: its UART stalls when our socket is a few lines full.
SINGLE_STEPS = ((b"LSM: initializing", "on"), (b"LSM: Security", "on"), (b"smpboot: CPU0", "off"))


class Qemu(Emulator):
    """Each stream is a character device of its name."""

    _monitor_text = b""
    _reason: str | None = None

    @property
    def shutdown_reason(self) -> str | None:
        return self._reason

    def execute(self, command: str, arguments: Mapping[str, str]) -> None:
        """Give the monitor a command, without waiting for its result."""
        self.send("monitor", json.dumps({"execute": command, "arguments": arguments}).encode())

    @contextmanager
    def _connecting(self) -> Iterator[tuple[Sequence[str], Sequence[int]]]:
        self._sinks["monitor"] = self._read_monitor
        devices, files = ["-mon", "chardev=monitor,mode=control"], []
        with ExitStack() as theirs:
            for name in self._sinks:
                self._sockets[name], other = socket.socketpair()
                files.append(theirs.enter_context(other).fileno())
                devices += ["-chardev", f"socket,id={name},fd={other.fileno()}"]
            yield [self._command[0], *devices, *self._command[1:]], files
        self.execute("qmp_capabilities", {})

    def _read_monitor(self, data: bytes) -> None:
        *lines, self._monitor_text = (self._monitor_text + data).split(b"\n")
        for message in map(json.loads, lines):
            if message.get("event") == "SHUTDOWN":
                self._reason = message["data"]["reason"]


def board_command(
    arch: Arch,
    cpus: int,
    icount: bool,
    options: Sequence[str] = (),
    *,
    name: str = "",
    console: str = "",
) -> list[str]:
    """Return the command line for a board, with the cells' UART on the stream "uart".

    `console` is what QEMU connects to the UART of Linux's console.
    """
    board = find_board(arch, name)
    board.check(cpus, icount)
    ports = [
        "chardev:uart" if use == CELLS_UART else console if use else "null" for use in board.uarts
    ]
    return [
        *toolbox.emulator(arch),
        *("-nodefaults", "-no-user-config", "-no-reboot"),
        *("-display", "none", "-audio", "none", "-nic", "none"),
        *("-machine", ",".join([board.machine, *filter(None, options)])),
        *(("-cpu", board.cpu) if board.cpu else ()),
        *(("-bios", str(product.monitor(arch))) if board.has_monitor else ()),
        *("-smp", str(cpus), "-m", board.memory, *board.arguments),
        *(word for port in ports if port for word in ("-serial", port)),
        *(("-icount", "shift=0,sleep=off", *arch.icount_arguments) if icount else ()),
    ]


def _own_core() -> int:
    """Each of pytest's workers gets another, as far as there are enough."""
    cores = sorted(os.sched_getaffinity(0))
    number = os.environ.get("PYTEST_XDIST_WORKER", "").removeprefix("gw")
    return cores[(int(number) if number.isdigit() else os.getpid()) % len(cores)]


def for_linux(
    boot: LinuxBoot,
    sinks: Mapping[str, Sink],
    timeout: float | None,
    on_end: Callable[[], None],
    on_poll: Callable[[], None],
) -> Emulator:
    """The sinks are "uart" and "agent"."""
    unfinished = b""

    def read_console(data: bytes) -> None:
        nonlocal unfinished
        *lines, unfinished = (unfinished + data).split(b"\n")
        for state in (state for line in lines for text, state in SINGLE_STEPS if text in line):
            qemu.execute("human-monitor-command", {"command-line": f"one-insn-per-tb {state}"})
        boot.log.append(data)

    console = f"file:{boot.log.path}" if boot.board.virtio_suffix else "chardev:agent"
    if boot.icount and boot.board.x2apic:
        console, sinks = "chardev:console", {**sinks, "console": read_console}
    qemu = Qemu(
        _linux_command(boot, console),
        sinks,
        timeout=timeout,
        on_end=on_end,
        on_poll=on_poll,
        files=[boot.initramfs],
    )
    if boot.board.runs_on_one_core and not boot.icount:
        qemu.wrapper = ["taskset", "--cpu-list", str(_own_core())]
    return qemu


def _linux_command(boot: LinuxBoot, console: str) -> list[str]:
    board, virtio = boot.board, boot.board.virtio_suffix
    options = [board.with_hypervisor_mode, boot.options]
    command = [
        *board_command(
            boot.arch, boot.cpus, boot.icount, options, name=board.name, console=console
        ),
        *("-kernel", str(boot.kernel.image), "-initrd", f"/proc/self/fd/{boot.initramfs}"),
        *("-append", boot.parameters),
    ]
    if board.console_device:
        command += ["-chardev", f"file,id=log,path={str(boot.log.path).replace(',', ',,')}"]
        command += ["-device", f"{board.console_device},chardev=log"]
    if board.tree:
        command += ["-dtb", str(adapt_tree(board.tree, boot.kernel))]
    if virtio:
        command += [
            *("-device", f"virtio-serial-{virtio},max_ports=2"),
            *("-device", "virtserialport,chardev=agent,nr=1"),
        ]
    if boot.share is not None:
        path = os.path.abspath(boot.share).replace(",", ",,")
        command += [
            *("-fsdev", f"local,id=share,security_model=none,multidevs=remap,path={path}"),
            *("-device", f"virtio-9p-{virtio},fsdev=share,mount_tag=share"),
        ]
    if boot.disk is not None:
        path = os.path.abspath(boot.disk).replace(",", ",,")
        command += [
            *("-blockdev", f"file,node-name=disk,cache.no-flush=on,filename={path}"),
            *("-device", f"virtio-blk-{virtio},drive=disk"),
        ]
    return [*command, *boot.arguments]
