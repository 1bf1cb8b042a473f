# SPDX-License-Identifier: GPL-2.0-only
"""The systems that are compared."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache

from ci.compare import kvm, parsers, programs
from ci.compare.subject import (
    CPUS,
    GUEST_PARAMETERS,
    LIFETIME,
    MACHINE_CPUS,
    PARAMETERS,
    PATIENCE,
    Guest,
    Host,
    Subject,
)
from ci.compare.workloads import Clock
from ci.harness import Machine
from ci.harness import kvm as kvm_module
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.cpio import Cpio
from ci.harness.kernel import Kernel, fetch_kernel

from .workloads import DISK, JOBS, RESTART_BOOT_HART

ARCH = find_arch("riscv")
MEMORY_MIB = 768
"""QEMU puts the initramfs above the first 512."""
MAKE_DISK = f"dd if=/dev/zero of={DISK} bs=1M count=64"
MAKE_INITRD = "cat /boot/initrd-cell /compare/additions >/tmp/initrd && rm /compare/additions"

# It has the board's UART: through an emulated one, root would have to run in order to listen.
CELL = f"""set -e
modprobe jailhouse
jailhouse enable --auto
jailhouse cell linux /boot/vmlinuz -i /tmp/initrd -c '{GUEST_PARAMETERS} console=ttyS1' --detach \
    --cpus 2-3 --memory {MEMORY_MIB}M --device serial0 --disk {DISK}
"""
EXITS = "grep . /sys/devices/jailhouse/cells/1/statistics/vmexits_*"

QEMU = (
    f"/{programs.qemu_path(ARCH)} -nodefaults -no-user-config -no-reboot -display none -nic none "
    f"-name guest,debug-threads=on -machine virt,acpi=off -accel kvm -cpu host -smp {CPUS} "
    f"-m {MEMORY_MIB} -mem-prealloc -serial stdio -kernel /boot/vmlinuz -initrd /tmp/initrd "
    f"-append '{GUEST_PARAMETERS} console=ttyS0' -object iothread,id=io "
    f"-drive if=none,id=disk,format=raw,file={DISK} "
    "-device virtio-blk-device,drive=disk,iothread=io,num-queues=1"
)


def kernel() -> Kernel:
    return fetch_kernel(ARCH, DEFAULT_KERNEL)


@cache
def _workloads() -> bytes:
    return bytes(programs.with_jobs(ARCH, JOBS, "usr/bin/fio"))


@contextmanager
def _machine(board: str, clock: Clock, append: str, files: bytes) -> Iterator[Machine]:
    with Machine(
        arch=ARCH.name,
        board=board,
        hardened=True,
        cpus=MACHINE_CPUS,
        icount=clock is Clock.COUNTED,
        append=f"{PARAMETERS} {append}",
        files=files,
        load_module=False,
        timeout=LIFETIME,
    ) as machine:
        machine.run(MAKE_DISK, PATIENCE).check()
        yield machine


@contextmanager
def _host(board: str, clock: Clock, append: str = "", files: bytes = b"") -> Iterator[Machine]:
    archive = Cpio()
    archive.file("compare/additions", _workloads())
    with _machine(board, clock, append, files + bytes(archive)) as machine:
        machine.run(MAKE_INITRD, PATIENCE).check()
        yield machine


@contextmanager
def _native(board: str, clock: Clock) -> Iterator[Subject]:
    with _machine(board, clock, f"mem={MEMORY_MIB}M nr_cpus={CPUS}", _workloads()) as machine:
        yield Subject(Host(machine), lambda: Host(machine))


@contextmanager
def _cell(board: str, clock: Clock) -> Iterator[Subject]:
    def exits() -> Counter[str]:
        return parsers.exit_counters(machine.run(EXITS, PATIENCE).check().stdout)

    with _host(board, clock) as machine:
        machine.run(CELL, PATIENCE).check()
        guest = Guest(machine.uart, machine.write_uart).wait_for_boot()
        yield Subject(guest, lambda: Host(machine), exits)


@contextmanager
def _kvm(board: str, clock: Clock) -> Iterator[Subject]:
    files = programs.qemu(ARCH) + bytes(kvm_module.files(kernel(), "kvm"))
    with _host(board, clock, "mem=2G", files) as machine:
        polling = "echo 0 >/sys/module/kvm/parameters/halt_poll_ns"
        machine.run(f"{kvm_module.LOAD} && {polling if clock is Clock.COUNTED else ':'}").check()
        qemu = machine.start(f"exec {QEMU} 2>&1")
        guest = Guest(qemu.stdout, qemu.write).wait_for_boot()
        machine.run(kvm.PIN, PATIENCE).check()
        # QEMU 10.0 clears the boot hart's scounteren, so programs that read the time die there.
        # KVM sets it in a hart that it starts. The counted rows keep to the other hart.
        if clock is Clock.WALL:
            guest.run(RESTART_BOOT_HART)
        yield Subject(guest, lambda: Host(machine))


@dataclass(frozen=True)
class System:
    name: str
    title: str
    board: str
    boot: Callable[[str, Clock], AbstractContextManager[Subject]]
    native: "System | None" = None
    """The same board with no hypervisor."""
    has_target: bool = False
    quick: bool = False

    @property
    def is_ours(self) -> bool:
        return self.boot is _cell


# The harts with H and those without run the same instructions for a Linux that has no guests.
PLIC = System("native", "No hypervisor", "virt", _native, quick=True)
AIA = System("native-aia", "No hypervisor, AIA", "virt-aia", _native)
SYSTEMS = {
    system.name: system
    for system in (
        PLIC,
        System("pmp", "Behind PMP", "virt-pmp", _cell, PLIC, has_target=True, quick=True),
        System("h", "Under H", "virt", _cell, PLIC),
        System("kvm", "KVM", "virt", _kvm, PLIC),
        AIA,
        System("aia", "Under H, AIA", "virt-aia", _cell, AIA, has_target=True),
    )
}
