# SPDX-License-Identifier: GPL-2.0-only
"""Linux as the root cell on a PC: its kernels and paging modes, KVM, and its end."""

from dataclasses import replace

import pytest

from ci.descriptors import IOAPIC, PC_SYSTEMS, ioapic
from ci.harness import CELLS, Exit, Machine, kvm
from ci.harness.arch import ARCHES
from ci.harness.kernel import fetch_kernel
from ci.system.puppet import Stage
from ci.system.x86 import root_checks

pytestmark = pytest.mark.once

LONG = pytest.mark.long
KERNELS = [
    ("6.12", 5),
    ("6.1", 4),
    pytest.param("6.12", 4, marks=LONG),
    pytest.param("6.1", 5, marks=LONG),
    pytest.param("6.12-rt", 4, marks=LONG),
]


def make_vm(machine):
    return machine.run(
        "exec python3 -c \"import fcntl; vm = fcntl.ioctl(open('/dev/kvm'), 0xAE01)\""
    )


def takes_turns_with_kvm(machine, kernel):
    """KVM finds SVM taken, and works once it is free."""
    with Stage(machine):
        machine.run(kvm.LOAD)
        assert make_vm(machine).status
    machine.run(kvm.LOAD)
    make_vm(machine).check()
    if kernel != "6.1":  # which takes SVM only while it has a guest
        refusal = machine.run(f"jailhouse enable {CELLS}/qemu-x86.cell").stderr
        assert "modprobe -r kvm_intel kvm_amd" in refusal
    machine.run("rmmod kvm_amd").check()


@pytest.mark.parametrize(("kernel", "levels"), KERNELS)
def test_kernel(kernel, levels):
    cpu = "max" if levels == 5 else "max,la57=off"
    modules = kvm.files(fetch_kernel(ARCHES["x86"], kernel), "kvm_amd")
    options = {"append": "pti=on", "qemu": f"-cpu {cpu}", "files": bytes(modules)}
    with Machine(arch="x86", kernel=kernel, timeout=1200, **options) as machine:
        flags = machine.run("grep -m1 ^flags /proc/cpuinfo").stdout.split()
        assert ("pti" in flags, "la57" in flags) == (True, levels == 5)
        root_checks.comes_and_goes(machine)

        if kernel == "6.12-rt":  # whose KVM does not run on QEMU's CPUs
            assert (
                "RT requires X86_FEATURE_CONSTANT_TSC" in machine.run(f"{kvm.LOAD}; dmesg").stdout
            )
        else:
            takes_turns_with_kvm(machine, kernel)

        # With the hypervisor enabled, root can still reset the machine.
        Stage(machine).enable()
        machine.start("echo b >/proc/sysrq-trigger")
        assert machine.wait_exit(240) is Exit.RESET


def test_a_wrong_system_config_is_refused(boot):
    machine, system = boot(), PC_SYSTEMS["q35"]
    stage = Stage(machine)
    nowhere = replace(system.root, irqchips=[ioapic(range(24), IOAPIC + 0x1000)])
    for text, wrong in {
        "there is no IOAPIC at 0xfec01000": replace(system, root=nowhere),
        "apic_mode is 1, and Linux runs in mode 2": replace(system, apic_mode=1),
        "is not reserved": replace(system, hypervisor_start=0x20000000),
        "is not RAM": replace(system, hypervisor_start=0xD0000000),
    }.items():
        machine.put("/tmp/wrong.cell", bytes(wrong))
        assert text in stage.refusal("enable /tmp/wrong.cell")
