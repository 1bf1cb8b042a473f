# SPDX-License-Identifier: GPL-2.0-only
"""The hypervisor's log on an 8250. The other boards' UARTs are in test_boards.py."""

import time

from ci.descriptors import COMM, Cell, Console, System, ram
from ci.harness import INMATES, Machine

PCI_PORTS = 0x3EFF0000
TYPE_8250, MMIO_BYTES = 2, 0x1


def test_the_log_goes_to_a_pci_card(tmp_path):
    log = tmp_path / "8250"
    with Machine(qemu=f"-device pci-serial,chardev=c -chardev file,id=c,path={log}") as machine:
        port = int(machine.run("cat /sys/class/tty/ttyS0/port").check().stdout, 16)
        console = Console(PCI_PORTS + port, 8, TYPE_8250, MMIO_BYTES)
        machine.put("system.cell", bytes(System(console=console)))
        machine.put("cell.cell", bytes(Cell(regions=[ram(), COMM])))
        machine.run(
            "jailhouse enable system.cell && jailhouse cell create cell.cell && "
            f"jailhouse cell load 1 {INMATES}/hello.bin && jailhouse cell start 1"
        ).check()
        deadline = time.monotonic() + 30
        while not log.read_bytes().endswith(b"\n") and time.monotonic() < deadline:
            time.sleep(0.1)
        assert log.read_text().startswith("Hello from")
        assert not machine.uart.text
