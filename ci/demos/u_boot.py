# SPDX-License-Identifier: GPL-2.0-only
"""Debian's U-Boot reaches its prompt in a cell, and runs what is typed on the emulated UART."""

import zlib

from ci.harness import CELLS, Machine, Process, progress
from ci.harness.u_boot import (
    CELL,
    FREE_RAM,
    IMAGE,
    PROMPT,
    await_prompt,
    enter,
    fetch_u_boot,
    load_command,
)

from . import expect, say, show

PORTS = ("arm64", "riscv")
TEXT = "Hello from Linux"


def show_entered(console: Process, command: str) -> str:
    print(PROMPT + command, flush=True)
    output = enter(console, command)
    print(output, end="", flush=True)
    return output


def main(arch: str) -> None:
    image, address = fetch_u_boot(arch), FREE_RAM[arch]
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch) as machine:
        machine.put(IMAGE, image)

        say("Load Debian's U-Boot, a device tree, and some text.")
        show(machine, f"jailhouse enable {CELLS}/qemu-{arch}.cell")
        show(machine, f"jailhouse cell create {CELLS}/qemu-{arch}-{CELL}.cell")
        show(machine, f"{load_command(arch)} -s '{TEXT}' -a {address:#x}")
        show(machine, f"jailhouse cell start {CELL}")

        say("Attach to its emulated UART. It finds nothing to boot, and gives its prompt.")
        console = machine.start(f"jailhouse cell console {CELL} --attach")
        print(f"$ {console.command}", flush=True)
        banner = await_prompt(console)
        print(banner, end="", flush=True)
        expect("U-Boot 20" in banner, "there is no banner")
        show_entered(console, f"md.b {address:x} {len(TEXT):x}")
        answer = show_entered(console, f"crc32 {address:x} {len(TEXT):x}")
        expect(f"{zlib.crc32(TEXT.encode()):08x}" in answer, "the text's checksum is wrong")
        console.close_input()
        console.wait().check()

        say("Give everything back.")
        show(machine, f"jailhouse cell destroy {CELL}")
        show(machine, "jailhouse disable")
