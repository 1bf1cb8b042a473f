# SPDX-License-Identifier: GPL-2.0-only
"""A network driver is corrupted, and comes back in its own cell or in another."""

import json
import re
from itertools import pairwise

from ci import pci, rt_cells
from ci.harness import INMATES, Machine, progress

from . import _timeline, expect, say, show

PORTS = ("arm64", "x86", "riscv")
BOARDS = {"arm64": pci.OPTIONS, "x86": pci.PC_OPTIONS, "riscv": pci.RISCV_OPTIONS}
CELLS = ("server", "spare", "first", "second", "third")
PARTNERS = {
    "server": f"--device {pci.CARD} --partner spare",
    "spare": f"--device {pci.CARD} --partner server",
}
LINKS = ("first,second", "first,third", "second,third", "spare,first")
RECOVERIES = {
    (64, 65): "It has faulted, and was restarted",
    (65, 66): "It has hung, and was restarted",
    (66, 128): "It has hung again, and the other cell took over",
}
"""By the TTL of the replies before and after."""
LIMIT_MS, ROUND_MS = 10, 2

PING = """
import gc, json, select, socket, time
gc.disable()
wire = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
replies = []
for _ in range(700):
    wire.sendto(b"\\x08\\0\\xf7\\xff" + bytes(36), ("10.8.0.2", 0))
    due = time.monotonic() + (0.001 if replies else 0.2)
    while select.select([wire], [], [], max(0, due - time.monotonic()))[0]:
        replies.append((time.monotonic() * 1000, wire.recv(100)[8]))
print(json.dumps(replies))
"""


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel, on a clock that counts instructions")
    board = BOARDS[arch] | {"qemu": f"{pci.OPEN_IOMMU if arch == 'riscv' else ''} {pci.CARDS}"}
    with rt_cells.counted(arch, cpus=len(CELLS) + 1, **board) as machine:
        say("Two cells are partners for a network card. Three others pass a message round.")
        rt_cells.create(machine, CELLS, LINKS, show, PARTNERS)
        show(machine, "modprobe e1000e")
        card = pci.interface(machine, pci.ROOTS_CARD)
        show(machine, f"ip address add 10.8.0.1/24 dev {card}; ip link set {card} up")
        cmdlines = {name: f"role={name} {rt_cells.SETTLE}" for name in CELLS}
        rt_cells.start(machine, f"{INMATES}/rt-driver-fault.bin", cmdlines, show)
        say("Linux pings every millisecond, from a second card. Thrice, a bit of the driver flips.")
        replies = _ping(machine)
        logs = {name: rt_cells.await_log(machine, name, "done", 1) for name in CELLS[:3]}
        show(machine, "jailhouse events")
        show(machine, "jailhouse disable")

    gaps = {(old, new): end - start for (start, old), (end, new) in pairwise(replies) if old != new}
    expect(gaps.keys() == RECOVERIES.keys(), f"the replies have changed their TTL so: {list(gaps)}")
    for change, what in RECOVERIES.items():
        print(f"{what}: {gaps[change]:.1f} ms between two replies.")
    ends = [int(time) / 1e6 for time in re.findall(r"(?m)^round: (\d+)", logs.pop("first"))]
    marks = [int(time) / 1e6 for time in re.findall(r"(?m)^mark: (\d+)", "".join(logs.values()))]
    slots = [end // ROUND_MS for end in ends]
    kept = sum(later - earlier == 1 for earlier, later in pairwise(slots)) + 1
    print(f"Of the other cells' {len(ends)} rounds meanwhile, {kept} kept their {ROUND_MS} ms.")
    _timeline.draw(arch, "driver-fault", "A driver is corrupted three times", logs)
    expect(max(gaps.values()) <= LIMIT_MS, f"a recovery took over {LIMIT_MS} ms")
    expect(ends[0] < min(marks) and max(marks) < ends[-1], "those rounds do not cover the faults")
    expect(kept == len(ends), "the other cells have lost their rate")


def _ping(machine: Machine) -> list[tuple[float, int]]:
    """Each reply's time in milliseconds, and its TTL."""
    output = machine.run("python3 -", rt_cells.PATIENCE, input=PING.encode()).check().stdout
    return [(time, ttl) for time, ttl in json.loads(output)]
