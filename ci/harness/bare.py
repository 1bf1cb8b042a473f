# SPDX-License-Identifier: GPL-2.0-only
"""An inmate on the board with no hypervisor under it."""

import struct
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from .arch import DEFAULT_ARCH, find_arch
from .emulator import split_arguments
from .qemu import Qemu, board_command
from .report import HarnessError, MachineEnded, Timeout, tail
from .transcript import Transcript, after_banner

CMDLINE_OFFSET = 0x1000
BIOS_SIZE, RESET_VECTOR, FAR_JUMP = 0x10000, 0xFFF0, b"\xea"
JUMP_TO_NEXT_WORD = struct.pack("<4I", 0x00000297, 0x0102B283, 0x00028067, 0)
"""auipc t0, 0; ld t0, 16(t0); jr t0"""
REPEATABLE = ("-icount", "rr=record,rrfile=/dev/null")
"""A CPU that halts looks idle to QEMU's main thread before its last instructions are on the clock.
If that thread skips to the next timer just then, the interrupt is late by as many. While QEMU
records a run, the two threads take turns; but it records no machine with several CPUs."""


def _start_directly(loader: str, _address: int, _spare: IO[bytes]) -> list[str]:
    return ["-device", f"{loader},cpu-num=0"]


def _start_from_bios(loader: str, address: int, bios: IO[bytes]) -> list[str]:
    bios.truncate(BIOS_SIZE)
    bios.seek(RESET_VECTOR)
    bios.write(FAR_JUMP + struct.pack("<HH", 0, address >> 4))
    bios.flush()
    return ["-device", loader, "-bios", f"/proc/self/fd/{bios.fileno()}"]


def _start_from_sbi(loader: str, address: int, jump: IO[bytes]) -> list[str]:
    """OpenSBI goes on in S-mode where a kernel would be."""
    jump.write(JUMP_TO_NEXT_WORD + struct.pack("<Q", address))
    jump.flush()
    return ["-device", loader, "-kernel", f"/proc/self/fd/{jump.fileno()}"]


STARTS = {"arm64": _start_directly, "x86": _start_from_bios, "riscv": _start_from_sbi}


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
    The others wait to be powered on: by PSCI calls made with HVC, by SIPI, or by the SBI.
    """
    board = find_arch(arch)
    address = board.bare_load_address if load_address is None else load_address
    contents = Path(image).read_bytes()
    uart = Transcript("the UART's output", drop_returns=True)
    with tempfile.TemporaryFile() as file, tempfile.TemporaryFile() as spare:
        file.write(contents)
        if cmdline:
            file.seek(CMDLINE_OFFSET)
            file.write(cmdline.encode() + b"\0")
        file.flush()
        loader = f"loader,file=/proc/self/fd/{file.fileno()},addr={address:#x},force-raw=on"
        command = [*board_command(board, cpus, icount), *STARTS[arch](loader, address, spare)]
        if icount and cpus == 1:
            command += REPEATABLE
        emulator = Qemu(
            [*command, *split_arguments(qemu)],
            {"uart": after_banner(board.boards[0].banner_end, uart.feed)},
            timeout=timeout,
            on_end=lambda: uart.close("the machine has ended"),
            files=[file.fileno(), spare.fileno()],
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
