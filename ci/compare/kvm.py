# SPDX-License-Identifier: GPL-2.0-only
"""Linux as a guest of KVM, under Debian's QEMU inside the emulated machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import programs, subject
from .subject import CPUS, MEMORY_MIB, PATIENCE, Guest, Host, Subject
from .workloads import Clock

# Its virtual CPUs have the host's to themselves, so they may sleep there, as ours and Xen's do.
HOST_PARAMETERS = "kvm-arm.mode=nvhe kvm-arm.wfi_trap_policy=notrap mem=2G"
# A CPU that polls instead of sleeping would be charged to the one that works.
COUNTED_PARAMETERS = "kvm.halt_poll_ns=0"

QEMU = (
    f"/{programs.qemu_path()} -nodefaults -no-user-config -no-reboot -display none -nic none "
    "-name guest,debug-threads=on -machine virt,gic-version=3,its=off -accel kvm -cpu host "
    f"-smp {CPUS} -m {MEMORY_MIB} -mem-prealloc -serial stdio -kernel /boot/vmlinuz "
    f"-initrd {subject.GUEST_INITRD} -append '{subject.GUEST_PARAMETERS}'"
)
# Each virtual CPU gets one of the host's. The first, which takes the devices' interrupts, and the
# last, which is the neighbour's, stay free.
PIN = f"""set -e
for cpu in $(seq 0 {CPUS - 1}); do
    thread=$(grep -l "^CPU $cpu/KVM" /proc/[0-9]*/task/*/comm | cut -d/ -f5)
    taskset -pc $((cpu + 1)) "$thread"
done"""
SETUP = "\n".join([HOST_PARAMETERS, COUNTED_PARAMETERS, QEMU, PIN])


@contextmanager
def boot(clock: Clock) -> Iterator[Subject]:
    append = f"{HOST_PARAMETERS} {COUNTED_PARAMETERS * (clock is Clock.COUNTED)}"
    with subject.machine(clock, append, programs.qemu()) as machine:
        qemu = machine.start(f"exec {QEMU} 2>&1")
        guest = Guest(qemu.stdout, qemu.write).wait_for_boot()
        machine.run(PIN, PATIENCE).check()
        yield Subject(guest, lambda: Host(machine))
