# SPDX-License-Identifier: GPL-2.0-only
"""An inmate on the board with no hypervisor under it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from .arch import DEFAULT_ARCH, find_arch
from .emulator import Emulator, board_command, split_arguments
from .report import HarnessError, MachineEnded, Timeout, tail
from .transcript import Transcript

CMDLINE_OFFSET = 0x1000


def run_bare(
    image: Path | str,
    *,
    cpus: int = 1,
    icount: bool = False,
    cmdline: str = "",
    load_address: int | None = None,
    until: str | None = None,
    timeout: float = 60,
    arch: str = DEFAULT_ARCH,
    qemu: str | Sequence[str] = (),
) -> str:
    """Run a flat image until it powers off or its output matches `until`; return that output.

    The first CPU starts at the image's first byte, in the mode that a cell's kernel runs in.
    The others wait to be powered on, and QEMU answers PSCI calls made with HVC.
    """
    board = find_arch(arch)
    address = board.bare_load_address if load_address is None else load_address
    contents = Path(image).read_bytes()
    uart = Transcript("the UART's output", drop_returns=True)
    with tempfile.TemporaryFile() as file:
        file.write(contents)
        if cmdline:
            file.seek(CMDLINE_OFFSET)
            file.write(cmdline.encode() + b"\0")
        file.flush()
        loader = f"loader,file=/proc/self/fd/{file.fileno()},addr={address:#x},force-raw=on"
        command = [*board_command(board, cpus, icount), "-device", f"{loader},cpu-num=0"]
        emulator = Emulator(
            [*command, *split_arguments(qemu)],
            {"uart": uart.feed},
            timeout=timeout,
            on_end=lambda: uart.close("the machine has ended"),
            files=[file.fileno()],
        )
        emulator.start()
    try:
        if until:
            uart.wait_for(until, timeout)
        else:
            emulator.join()
    except MachineEnded:
        if not (emulator.timed_out or emulator.status):
            raise
    finally:
        emulator.kill()
        emulator.join()
    if emulator.timed_out:
        raise Timeout(f"{image} still runs after {timeout:g} s:\n{tail(uart.text)}")
    if emulator.failure or emulator.status > 0:
        raise HarnessError(f"QEMU failed: {emulator.failure or emulator.messages}")
    return uart.text
