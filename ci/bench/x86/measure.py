# SPDX-License-Identifier: GPL-2.0-only
"""Running the benchmark inmate on the bare board, under KVM and in a cell."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ci import descriptors as d
from ci.bench.measure import LAST_LINE, TIMEOUT, Counts, inmate_counts
from ci.harness import CELLS, INMATES, Machine, build, kvm, progress, run_bare
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.kernel import fetch_kernel

ARCH = find_arch("x86")
IMAGE = f"{INMATES}/tests/bench.bin"
IOAPIC_PIN, ROOT_PIN = 20, 15
VIRTIO_SLOT = 0xFEB00000
SETTLE_MS = 1000
SYSTEMS = {"q35": "qemu-x86", "q35-xapic": "qemu-x86-xapic", "bochs": "bochs"}
KVM_MODULES = {"q35": "kvm_amd", "bochs": "kvm_intel"}


@dataclass(frozen=True)
class Effort:
    samples: int
    repeats: int = 0
    interrupts: int = 0

    def __str__(self) -> str:
        return f"samples={self.samples} repeats={self.repeats} interrupts={self.interrupts}"


Measurements = Mapping[str, Counts]
"""By the names below."""

BARE, CELL, XAPIC, KVM, UNMITIGATED = "bare", "cell", "xapic", "kvm", "kvm-unmitigated"
VT_X, VT_X_KVM = "vt-x", "vt-x-kvm-unmitigated"


def boot(board: str = "q35", append: str = "", cpus: int = 4, with_kvm: bool = False) -> Machine:
    return Machine(
        arch=ARCH.name,
        board=board,
        cpus=cpus,
        icount=True,
        append=append,
        files=_kvm_files(KVM_MODULES[board]) if with_kvm else b"",
        hardened=True,
        timeout=3 * TIMEOUT,
    )


def on_bare_board(effort: Effort) -> Counts:
    image = build(ARCH.name) / "inmates/tests/x86/bare/bench.bin"
    return inmate_counts(
        run_bare(image, arch=ARCH.name, cpus=2, icount=True, cmdline=str(effort), timeout=TIMEOUT)
    )


def _kvm_files(module: str) -> bytes:
    archive = kvm.files(fetch_kernel(ARCH, DEFAULT_KERNEL), module)
    archive.file("kvm/vmm", kvm.vmm(ARCH, Path(__file__).with_name("vmm.c")), executable=True)
    return bytes(archive)


def under_kvm(machine: Machine, effort: Effort) -> Counts:
    assert machine.cpus
    machine.run(kvm.LOAD, TIMEOUT).check()
    command = (
        f"taskset -c {machine.cpus // 2} /kvm/vmm {IMAGE} '{effort} settle-ms={SETTLE_MS} kvm=1'"
    )
    printed = machine.run(f"{command} && rmmod {KVM_MODULES[machine.board]}", TIMEOUT)
    return inmate_counts(printed.check().stdout)


def in_cell(machine: Machine, effort: Effort) -> Counts:
    assert machine.cpus
    cell = d.pc_cell(
        [IOAPIC_PIN],
        name="bench",
        flags=d.PASSIVE_COMMREG,
        cpus=range(machine.cpus // 2, machine.cpus),
        regions=[*d.PC_LINK.regions(1), d.ram(d.PC_CELL_RAM), d.PC_COMM],
        ports=[(d.COM1, 8)],
        pci_devices=[d.PC_LINK.device(1, vectors=16)],
        console=d.SERIAL,
        records=[d.virtio(VIRTIO_SLOT, 1, 0, ROOT_PIN)],
    )
    machine.put("/tmp/bench.cell", bytes(cell))
    machine.uart.clear()
    machine.run(
        f"jailhouse enable {CELLS}/{SYSTEMS[machine.board]}.cell && "
        "jailhouse cell create /tmp/bench.cell && "
        f"jailhouse cell load bench {IMAGE} -s '{effort} settle-ms={SETTLE_MS}' -a 0x1000 && "
        "jailhouse cell start bench",
        TIMEOUT,
    ).check()
    # Nothing is asked of root from here to the last line: its instructions would be counted too.
    machine.uart.wait_for(LAST_LINE, TIMEOUT)
    return inmate_counts(machine.uart.text)


def measure(effort: Effort) -> Measurements:
    progress("counting on the bare board")
    found = {BARE: on_bare_board(effort)}
    with boot(with_kvm=True) as machine:
        progress("counting under KVM")
        found[KVM] = under_kvm(machine, Effort(effort.samples))
        progress("counting in a cell")
        found[CELL] = in_cell(machine, effort)
    progress("counting under KVM without mitigations")
    with boot(append="mitigations=off", with_kvm=True) as machine:
        found[UNMITIGATED] = under_kvm(machine, effort)
    progress("counting in xAPIC mode")
    with boot("q35-xapic") as machine:
        found[XAPIC] = in_cell(machine, Effort(effort.samples))
    without_timer = replace(effort, interrupts=0)
    progress("counting under VT-x")
    with boot("bochs") as machine:
        found[VT_X] = in_cell(machine, without_timer)
    progress("counting under KVM and VT-x")
    with boot("bochs", "mitigations=off", cpus=1, with_kvm=True) as machine:
        found[VT_X_KVM] = under_kvm(machine, without_timer)
    return found
