# SPDX-License-Identifier: GPL-2.0-only
"""A cell that hangs is restarted by its watchdog, and then another takes over from one."""

from ci.harness import INMATES, Machine, progress

from . import expect, say, show

PORTS = ("arm64", "x86", "riscv")
RUN = f"jailhouse cell run {INMATES}/watchdog-demo.bin --detach --watchdog 1s"
SHARED = {
    "arm64": ("/pl031@9010000", "0x9010000-0x9010fff"),
    "x86": ("port:0x378-0x37f", "0x378"),
    "riscv": ("/soc/rtc@101000", "0x101000-0x101fff"),
}
"""A device for both partners, and how "cell show" names it."""


def _wait_for(machine: Machine, cell: str, text: str) -> None:
    follower = machine.start(f"jailhouse cell console {cell} --follow")
    follower.stdout.wait_for(text)
    follower.kill()


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch, timeout=900) as machine:
        show(machine, "jailhouse enable --auto")
        say(
            "The program hangs twice. Each time, the hypervisor restores its image and restarts it."
        )
        show(machine, f"{RUN} --name motor --restart on-failure")
        _wait_for(machine, "motor", "All is well")
        log = show(machine, "jailhouse cell console motor").stdout
        expect("Run 3 begins with 20 steps left" in log, "the image was not restored")
        show(machine, "jailhouse cell destroy motor")

        say("Two partners list the same device. When the first hangs, the second gets it.")
        device, shown = SHARED[arch]
        pair = f"--device {device} --partner"
        show(machine, f"{RUN} --name main {pair} spare -c hangs=0")
        show(machine, f"{RUN} --name spare {pair} main -c hangs=0")
        _wait_for(machine, "spare", "Standing by")
        show(machine, "jailhouse cell load main -s hangs=1 -a 0x1000; jailhouse cell start main")
        _wait_for(machine, "spare", "All is well")
        show(machine, "jailhouse cell console spare")
        held = show(machine, "jailhouse cell show spare | grep partner").stdout
        expect(shown in held, "the spare has not got the device")

        say("All of it is on record.")
        events = show(machine, "jailhouse events").stdout
        expect(events.count("was stopped by its watchdog") == 3, "an event is missing")
        show(machine, "jailhouse disable")
