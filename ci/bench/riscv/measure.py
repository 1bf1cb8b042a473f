# SPDX-License-Identifier: GPL-2.0-only
"""Running the benchmark inmate on each kind of hardware, in each way."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.bench.measure import LAST_LINE, TIMEOUT, Counts, inmate_counts
from ci.harness import INMATES, Machine, build, kvm, progress, run_bare
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.kernel import fetch_kernel
from ci.ports import port_for

ARCH = find_arch("riscv")
RTC, RTC_SOURCE = 0x101000, 11
IMAGE = f"{INMATES}/tests/bench.bin"
SETTLE = "settle-ms=1000"
NATIVE, UNDER_H, BEHIND_PMP, KVM = "No hypervisor", "Under H", "Behind PMP", "KVM"


@dataclass(frozen=True)
class Hardware:
    heading: str
    board: str = "virt"
    machine: str = ""
    """What the bare board needs to be the same."""
    has_sstc: bool = True

    def cpu(self, has_h: bool = True) -> list[str]:
        return ["-cpu", f"rv64,h={has_h},sstc={self.has_sstc}".lower()]


PLIC = Hardware("RISC-V with a PLIC and Sstc")
AIA = Hardware("RISC-V with the AIA and Sstc", "virt-aia", "aia=aplic-imsic,aia-guests=1")
WITHOUT_SSTC = Hardware("RISC-V with a PLIC, without Sstc", has_sstc=False)

Measurements = Mapping[Hardware, Mapping[str, Counts]]


def on_bare_board(hardware: Hardware) -> Counts:
    qemu = [*hardware.cpu(), *("-machine", hardware.machine) * bool(hardware.machine)]
    image = build(ARCH.name) / "inmates/tests/riscv/bare/bench.bin"
    text = run_bare(image, arch=ARCH.name, cpus=2, icount=True, qemu=qemu, timeout=TIMEOUT)
    return inmate_counts(text)


def _boot(board: str, cpu: list[str], with_kvm: bool = False) -> Machine:
    files = b""
    if with_kvm:
        archive = kvm.files(fetch_kernel(ARCH, DEFAULT_KERNEL), "kvm")
        archive.file("kvm/vmm", kvm.vmm(ARCH, Path(__file__).with_name("vmm.c")), executable=True)
        files = bytes(archive)
    return Machine(
        arch=ARCH.name, board=board, qemu=cpu, icount=True, files=files, timeout=3 * TIMEOUT
    )


def under_kvm(machine: Machine) -> Counts:
    run = f"taskset -c 2 /kvm/vmm {IMAGE} '{SETTLE} kvm=1'"
    return inmate_counts(machine.run(f"{kvm.LOAD} && {run} && rmmod kvm", TIMEOUT).check().stdout)


def in_cell(machine: Machine) -> Counts:
    port = port_for(machine)
    cell = port.cell(
        [RTC_SOURCE],
        name="bench",
        flags=d.PASSIVE_COMMREG,
        cpus=[2, 3],
        regions=[*port.regions, d.device(RTC)],
        console=rv.UART,
    )
    machine.put("/tmp/bench.cell", bytes(cell))
    machine.uart.clear()
    machine.run(
        f"jailhouse enable {port.config()} && jailhouse cell create /tmp/bench.cell && "
        f"jailhouse cell load bench {IMAGE} -s {SETTLE} -a {port.origin + 0x1000} && "
        "jailhouse cell start bench",
        TIMEOUT,
    ).check()
    # Nothing is asked of root from here to the last line: its instructions would be counted too.
    machine.uart.wait_for(LAST_LINE, TIMEOUT)
    return inmate_counts(machine.uart.text)


def measure(hardware: Hardware) -> Mapping[str, Counts]:
    """The monitor needs a PLIC, and the VMM has no AIA."""
    progress(f"counting on {hardware.heading}")
    found, has_plic = {NATIVE: on_bare_board(hardware)}, hardware != AIA
    with _boot(hardware.board, hardware.cpu(), with_kvm=has_plic) as machine:
        if has_plic:
            found[KVM] = under_kvm(machine)
        found[UNDER_H] = in_cell(machine)
    if has_plic:
        with _boot("virt-pmp", hardware.cpu(has_h=False)) as machine:
            found[BEHIND_PMP] = in_cell(machine)
    return found
