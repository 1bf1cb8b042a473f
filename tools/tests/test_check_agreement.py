# SPDX-License-Identifier: GPL-2.0-only
"""`config check` refuses what the firmware's model does."""

import random
import re
from collections import Counter
from functools import partial

import pytest

from pyjailhouse.check.ports import KEPT_MSRS

from .check_rig import findings
from .check_samples import random_configs, random_pc_configs, random_riscv_configs
from .compiler import SOURCE

BEYOND_THE_MODEL = {"WATCHDOG_ON_DEVICE", "WATCHDOG_NO_KEEPER"} | {
    *("IVSHMEM_ID_TAKEN", "IVSHMEM_TABLE_TAKEN", "UART_ON_DEVICE"),
    *("VIRTIO_ON_DEVICE", "VIRTIO_IRQ_TAKEN", "POOL_MISMATCH"),
}
BEYOND_IT_ON_RISCV = BEYOND_THE_MODEL | {"BUDGET_PMU", "HYPERVISOR_UNCOLORED"}
RECOVERY_REFUSALS = {
    *("RECOVERY_ROOT", "RECOVERY_ACTIONS", "RECOVERY_NO_PARTNER", "SNAPSHOT_UNUSED"),
    *("SNAPSHOT_RANGE", "SNAPSHOT_ON_REGION", "SNAPSHOT_TAKEN", "WATCHDOG_USELESS"),
    *("WATCHDOG_ADDRESS", "WATCHDOG_ON_REGION", "PARTNER_NAME", "PARTNER_IRQ", "PARTNER_REGION"),
}
DMA_REFUSALS = {
    *("FUNCTIONS_TOO_MANY", "FUNCTION_UNSEEN", "FUNCTION_NOWHERE", "FUNCTION_RECORD"),
    *("FUNCTION_ADDRESS", "FUNCTION_TWICE", "FUNCTION_CAPS", "FUNCTION_MSIX", "FUNCTION_TAKEN"),
    *("FUNCTION_MISPLACED", "MSI_IRQS", "MSI_USELESS", "STREAM_TAKEN", "STREAM_RANGE"),
    *("STREAMS_TOO_MANY", "MEM_IOMMU", "PCI_DEVICE"),
}
SHARING_REFUSALS = {
    *("SHARING_ROOT", "SHARING_KIND", "VIRTIO_SLOTS", "VIRTIO_ADDRESS", "VIRTIO_IRQ"),
    *("VIRTIO_ROOT_IRQ", "VIRTIO_ON_REGION", "VIRTIO_WITHOUT_SLOTS", "POOLED_FORM", "POOL_SIZES"),
    *("POOL_OVERLAP", "MEM_POOLED", "SPARE_UNLISTED", "SPARE_ALL", "SPARE_REAL_TIME", "CPU_SPARE"),
}
PC_REFUSALS = {
    *("CPU_FIRST", "PORT_RANGE", "PORT_TAKEN", "PORT_GUARDED", "MSR_RANGE", "UART_PORT"),
    *("PC_PROFILE_ROOT", "MEM_APIC", "MEM_IOMMU", "IRQ_PIN_BASE", "IRQ_TAKEN", "COLORS_COUNT"),
    *("STREAM_TAKEN", "STREAM_RANGE", "MSI_USELESS"),
    *("WAYS_FORM", "WAYS_RANGE", "WAYS_TAKEN", "WAYS_SHARED", "WAYS_LAST", "BANDWIDTH_PERCENT"),
}
RISCV_REFUSALS = {
    *("ARCHITECTURE", "NO_AARCH32", "MEM_HART_IRQCHIP", "MEM_IOMMU", "MEM_RANGE", "IRQ_TAKEN"),
    *("IRQ_PIN_BASE", "MSI_USELESS", "STREAM_RANGE", "STREAM_TAKEN", "FUNCTION_ADDRESS"),
    *("FUNCTION_MISPLACED", "UART_ADDRESS", "SNAPSHOT_RANGE", "VIRTIO_ADDRESS"),
}
TIMING_REFUSALS = {
    *("TRUST_FLAGS_ALONE", "AARCH32_FLAGS", "NO_DIRECT_IRQ", "DIRECT_LOCAL_TLBI", "DIRECT_BUDGET"),
    *("RECORD_FORM", "COLORS_COUNT", "COLORS_MASK", "COLORED_KIND", "COLORED_WITHOUT_COLORS"),
    *("COLORED_OVERLAP", "COLORED_ROOT", "MEM_COLORED", "HYPERVISOR_COLORS", "BUDGET_RANGE"),
}


def compare(first_refusal, make, seed, count, beyond=BEYOND_THE_MODEL):
    """Returns how often each refusal came first."""
    rng, seen = random.Random(seed), Counter()
    for _ in range(count):
        configs = make(rng)
        errors = [
            (found.config, found.rule, found.item)
            for found in findings(*configs)
            if found.is_error and found.rule not in beyond
        ]
        refusal = first_refusal(configs)
        seen[refusal and refusal[1]] += 1
        if refusal:
            assert refusal in errors and errors[0][0] == refusal[0], configs
        else:
            assert errors == [], configs
    return seen


def test_it_agrees_with_the_firmware_of_a_pc(first_refusal):
    seen = compare(first_refusal, random_pc_configs, 0, 3000)
    assert seen[None] > 250 and seen.keys() >= PC_REFUSALS, (seen, PC_REFUSALS - seen.keys())


@pytest.mark.parametrize("board", ["virt", "virt-aia"])
def test_it_agrees_with_the_firmware_for_risc_v(first_refusal, board):
    make = partial(random_riscv_configs, board=board)
    seen = compare(first_refusal, make, 0, 4000, BEYOND_IT_ON_RISCV)
    assert seen[None] > 250 and seen.keys() >= RISCV_REFUSALS, RISCV_REFUSALS - seen.keys()
    assert ("NO_DIRECT_IRQ" in seen) == (board == "virt")


def test_it_keeps_the_firmwares_msrs():
    port = SOURCE / "hypervisor/arch/x86"
    text = "".join(file.read_text() for file in sorted(port.glob("*.[ch]")))
    names = {name: int(n, 16) for name, n in re.findall(r"#define (MSR_\w+)\s+(0x\w+)", text)}

    def value(expression):
        return sum(names.get(word) or int(word, 16) for word in expression.split(" + "))

    table = (port / "msr.c").read_text().partition("} rules[] = {")[2].partition("};")[0]
    is_kept = {}
    for first, last, rest in reversed(re.findall(r"{ (.*?), (.*?), (.*?) }", table)):
        msrs = range(value(first), value(last) + 1)
        is_kept |= dict.fromkeys(msrs, "KEPT" in rest or "NOBODYS" in rest)
    ours = {msr for first, last in KEPT_MSRS for msr in range(first, last + 1)}
    assert ours == {msr for msr in is_kept if is_kept[msr]}


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.thorough)])
def test_it_agrees_with_the_firmware(first_refusal, seed):
    seen = compare(first_refusal, random_configs, seed, 9000)
    assert seen[None] > 250 and len(seen) >= 46, seen
    assert seen.keys() >= TIMING_REFUSALS | SHARING_REFUSALS | RECOVERY_REFUSALS, seen
    assert seen.keys() >= DMA_REFUSALS, DMA_REFUSALS - seen.keys()
