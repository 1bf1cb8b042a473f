# SPDX-License-Identifier: GPL-2.0-only
"""FreeRTOS runs a control loop in a cell, and takes its orders from Linux over ivshmem."""

import re

from ci.harness import CELLS, Machine, progress
from ci.harness.freertos import build_freertos

from . import expect, say, show

CELL = "freertos"
IMAGE = "/tmp/freertos-demo.bin"
RPM = 1200
PROGRAM = f"""\
import time
from pyjailhouse.ivshmem import Link

with Link() as link:
    link.wait_for_peer(timeout=60)

    def ask(command):
        link.send(command.encode())
        answer = link.receive(timeout=60).decode()
        print(command, "->", answer)
        return answer

    ask("status")
    ask("speed {RPM}")
    for _ in range(300):
        if ask("status").startswith("{RPM} of"):
            break
        time.sleep(0.1)
"""


def main(arch: str) -> None:
    images = build_freertos(arch)
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch) as machine:
        machine.put(IMAGE, images / "freertos-demo.bin")

        say("Start FreeRTOS in a cell. One of its tasks controls a simulated motor.")
        show(machine, f"jailhouse enable {CELLS}/qemu-{arch}.cell")
        show(machine, "modprobe uio_ivshmem")
        show(machine, f"jailhouse cell create {CELLS}/qemu-{arch}-{CELL}.cell")
        show(machine, f"jailhouse cell load {CELL} {IMAGE} -s uart-irq=145 -a 0x1000")
        show(machine, f"jailhouse cell start {CELL}")

        say("Another sleeps until Linux rings its doorbell. Ask it to speed the motor up.")
        machine.put("/tmp/motor.py", PROGRAM)
        show(machine, "cat /tmp/motor.py")
        speeds = re.findall(r"-> (\d+) of", show(machine, "python3 /tmp/motor.py").stdout)
        expect(speeds[:1] + speeds[-1:] == ["0", str(RPM)], "the motor did not come up to speed")

        say("A third reads the emulated UART.")
        console = machine.start(f"jailhouse cell console {CELL} --attach")
        print(f"$ {console.command}", flush=True)
        console.write(b"status\r")
        answer = console.stdout.wait_for(rf"^\d+ of {RPM} rpm at tick \d+\r*\n")
        print(answer.string[: answer.end()].replace("\r", ""), end="", flush=True)
        console.close_input()
        console.wait().check()

        say("Give everything back.")
        show(machine, f"jailhouse cell destroy {CELL}")
        show(machine, "jailhouse disable")
