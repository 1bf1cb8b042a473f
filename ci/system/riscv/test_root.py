# SPDX-License-Identifier: GPL-2.0-only
"""Linux as the root cell: what it has keeps working, KVM, and wrong system configs."""

from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.harness.arch import ARCHES, DEFAULT_KERNEL
from ci.harness.kernel import fetch_kernel
from ci.linux_cell import system_config
from ci.system.remote import Python

from .rig import AIA_BOARD, FENCED, MODELS, HartStage

CPU = "/sys/devices/system/cpu/cpu"
TAINTED_BY_OOPS_OR_WARNING = 1 << 7 | 1 << 9

PRELUDE = """
import ctypes, os, struct, threading, time

def on_each_cpu(function):
    results = []
    for cpu in range(4):
        os.sched_setaffinity(0, [cpu])
        results.append(function())
    return results

def open_counter(cpu):
    instructions = struct.pack("<IIQ", 0, 128, 1).ljust(128, b"\\0")
    return ctypes.CDLL(None).syscall(241, instructions, -1, cpu, -1, 0)

def counts():
    return [struct.unpack("Q", os.read(counter, 8))[0] for counter in counters]

def sleep_on(cpu):
    os.sched_setaffinity(0, [cpu])
    time.sleep(3)

def start_sleepers():
    threads = [threading.Thread(target=sleep_on, args=[cpu]) for cpu in range(4)]
    for thread in threads:
        thread.start()
    return threads

def wake(threads):
    for thread in threads:
        thread.join(60)
    return not any(thread.is_alive() for thread in threads)

counters = [open_counter(cpu) for cpu in range(4)]
"""


def assert_kernel_is_well(machine):
    taint = int(machine.run("cat /proc/sys/kernel/tainted").stdout)
    assert not taint & TAINTED_BY_OOPS_OR_WARNING, machine.kernel_log[-4000:]


@pytest.mark.parametrize("options", [*MODELS, *FENCED])
def test_timers_devices_and_counters_across_enable_and_disable(boot, options):
    machine = boot(**options)
    stage, python = HartStage(machine), Python(machine)
    python(PRELUDE)

    def check(before):
        assert python("wake(sleepers)"), "a timer that was set before has not rung"
        python("on_each_cpu(lambda: time.sleep(0.01))")
        stage.root.await_rtc()
        now = python("counts()")
        assert all(count > earlier for count, earlier in zip(now, before, strict=True))
        return now

    counts = python("sleepers = start_sleepers(); counts()")
    with stage:
        counts = check(counts)
        assert stage.show("0")["num_faults"] == 0
        python("sleepers = start_sleepers()")
    check(counts)
    python.kill()
    assert_kernel_is_well(machine)


@pytest.mark.once
@pytest.mark.parametrize("options", [*MODELS, *FENCED])
def test_harts_come_and_go(boot, options):
    """Linux moves the devices' interrupts away from each CPU that goes offline."""
    machine = boot(**options)
    with HartStage(machine) as stage:
        for cpu in range(4):
            machine.run(f"echo 0 >{CPU}{cpu}/online && echo 1 >{CPU}{cpu}/online").check()
        stage.start("cell", [0, 1, 2])
        stage.root.await_rtc()
        stage.do("cell destroy cell")
        machine.run(f"echo 0 >{CPU}3/online").check()
        stage.root.await_rtc()
        machine.run(f"echo 1 >{CPU}3/online").check()
        assert stage.show("0")["num_faults"] == 0
    machine.run(f"echo 0 >{CPU}0/online && echo 1 >{CPU}0/online").check()
    machine.run("for n in 0 1 2 3; do taskset -c $n sleep 0.01 || exit; done").check()
    stage.root.await_rtc()
    assert_kernel_is_well(machine)


@pytest.mark.once
def test_kvm_and_the_hypervisor_refuse_each_other(boot, options):
    machine = boot(**options)
    stage = HartStage(machine)
    machine.put(
        "/tmp/kvm.ko", fetch_kernel(ARCHES["riscv"], DEFAULT_KERNEL).modules(["kvm"])["kvm"].data
    )
    with stage:
        assert machine.run("insmod /tmp/kvm.ko").status
        assert "KVM cannot start while the hypervisor" in machine.run("dmesg | tail").stdout
    machine.run("insmod /tmp/kvm.ko").check()
    machine.run("exec python3 -c \"import fcntl; fcntl.ioctl(open('/dev/kvm'), 0xAE01)\"").check()
    assert "modprobe -r kvm" in stage.refusal(f"enable {system_config(machine)}")
    machine.run("rmmod kvm").check()
    with stage:
        stage.start("cell", [3])
    assert_kernel_is_well(machine)


def test_wrong_platform_info_is_refused_by_name(boot, options):
    stage = HartStage(boot(**options))
    system, is_aia = stage.port.system(), options is AIA_BOARD
    (base, size), (files, files_size) = system.irqchip, system.imsic
    chips = [replace(chip, address=0x8000000) for chip in system.root.irqchips]
    has = f"and the device tree has {base:#x} and {size:#x}"
    wrong = {
        f"irqchip_base 0x8000000 and irqchip_size {size:#x}, {has}": replace(
            system, irqchip=(0x8000000, size), root=replace(system.root, irqchips=chips)
        ),
        f"irqchip_size {size // 2:#x}, {has}": replace(system, irqchip=(base, size // 2)),
        f"imsic_base 0x24000000 and imsic_size 0x8000, and the device tree has {files:#x}": replace(
            system, imsic=(0x24000000, 0x8000)
        ),
        f"there is no RISC-V IOMMU at {rv.IOMMU:#x}": replace(
            system, iommus=[d.Iommu(d.RISCV_IOMMU, rv.IOMMU)]
        ),
    }
    if is_aia:
        wrong[f"imsic_size 0x4000, and the device tree has {files:#x} and {files_size:#x}"] = (
            replace(system, imsic=(files, 0x4000))
        )
    for words, config in wrong.items():
        stage.root.write_file("/tmp/wrong.cell", bytes(config).hex())
        assert words in stage.refusal("enable /tmp/wrong.cell")
        assert stage.root.read_file("/sys/devices/jailhouse/enabled") == "0"


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"qemu": "-cpu rv64,h=false"}, "lack the H extension"),
        ({"board": "virt-pmp", "qemu": "-cpu rv64,h=false,smepmp=true"}, "locked entries of PMP"),
        ({"board": "virt-aia", "machine": "aia-guests=0"}, "has no guest interrupt file"),
    ],
    ids=["no-h", "smepmp", "no-guest-file"],
)
def test_hardware_that_cannot_run_it(boot, options, words):
    machine = boot(cpus=1, **options)
    try:
        stage = HartStage(machine)
        machine.put("/tmp/system.cell", bytes(stage.port.with_root(cpus=[0])))
        assert words in stage.refusal("enable /tmp/system.cell")
        assert_kernel_is_well(machine)
    finally:
        machine.close()
