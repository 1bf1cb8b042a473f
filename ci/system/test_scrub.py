# SPDX-License-Identifier: GPL-2.0-only
"""A cell leaves nothing behind, in RAM or in its CPUs' registers."""

import pytest

from ci.descriptors import (
    IO,
    LOADABLE,
    MIB,
    PAGE,
    READ,
    ROOTSHARED,
    WRITE,
    Region,
)
from ci.system.puppet import Stage, wait_until

pytestmark = pytest.mark.usefixtures("port")
ARM_REGISTERS = pytest.mark.only("arm64", "the other ports' are in their test_isolation.py")

MARK = 0x5A
CRASHED = {
    "arm64": "forbidden instruction",
    "x86": "triple fault",
    "riscv-h": "forbidden instruction",
    "riscv-pmp": "outside the cell",
}

CPU_ON_32, CPU_ON_64, AFFINITY_INFO, OFF = 0x84000003, 0xC4000003, 0xC4000004, 1
EL1H_MASKED = 0x3C5
WITHHELD = {"os lock", "osdlr_el1"}

MODELS = {
    "cortex-a57": ({}, {"simd vectors", "dbgwvr", "pmxevcntr_el0"}),
    "max": (
        {"qemu": "-cpu max,pauth-impdef=on", "machine": "mte=on"},
        {"sve vectors", "svcr", "pauth keys", "gcr_el1", "disr_el1"},
    ),
}
"""The machine's options, and registers that show that the right parts were examined."""

ZEROED = {
    READ | WRITE: True,
    READ | WRITE | LOADABLE: True,
    WRITE: True,
    READ: False,
    READ | LOADABLE: False,
    READ | WRITE | IO: False,
    READ | WRITE | IO | LOADABLE: False,
    READ | WRITE | ROOTSHARED: False,
    READ | WRITE | ROOTSHARED | LOADABLE: False,
}


def test_destroy_zeroes_the_cells_own_writable_ram(stage):
    """Root's pages lie between the regions."""
    pages = {flags: stage.spare + (2 * index + 1) * PAGE for index, flags in enumerate(ZEROED)}
    stage.root.fill(stage.spare, (2 * len(pages) + 1) * PAGE, MARK)
    cell = stage.start("cell", [3], [Region(at, at, PAGE, flags) for flags, at in pages.items()])
    cell[3].call("store64", cell.origin + MIB - 8, -1)
    stage.do("cell destroy cell")

    assert stage.root.bytes_in(cell.ram, MIB) == [0]
    found = {flags: stage.root.bytes_in(at, PAGE) for flags, at in pages.items()}
    assert found == {flags: [0] if zeroed else [MARK] for flags, zeroed in ZEROED.items()}
    for at in stage.spare, *(at + PAGE for at in pages.values()):
        assert stage.root.bytes_in(at, PAGE) == [MARK]


@pytest.mark.once
@pytest.mark.parametrize("command", ["cell destroy cell", "disable"])
@pytest.mark.parametrize("keep", [False, True])
def test_memory_is_kept_only_on_request(stage, command, keep):
    cell = stage.start("cell", [3])
    cell[3].call("store64", cell.origin + cell.last_word, MARK)
    cell.load()
    cell.start()
    assert cell[3].call("load64", cell.origin + cell.last_word) == MARK, "a restart keeps it"
    stage.do(f"{command} --keep-memory" if keep else command)
    assert stage.root.peek(cell.ram + cell.last_word, 1) == [MARK if keep else 0]
    if command == "disable":
        stage.enable()


def test_the_next_cell_finds_no_log_or_fault(stage, port):
    cell = stage.start("cell", [3])
    cell[3].crash()
    assert CRASHED[port.kind] in stage.output("cell console cell")
    stage.do("cell destroy cell")
    shown = stage.create("cell", [3]).show()
    assert (shown["num_faults"], shown["last_fault"], shown["failed_cpus"]) == (0, None, [])
    assert stage.output("cell console cell") == ""


def check_entry_state(lines, model, cpu, context=0):
    expected = {"sctlr_el1": 0x30D00800, "cpacr_el1": 0x300000, "pstate": EL1H_MASKED}
    expected |= {"x0": context, "x1": context, "mpidr": cpu}
    assert {name: hex(found) for name, found, _ in lines if found != expected.get(name, 0)} == {}
    assert {name for name, _, _ in lines} >= MODELS[model][1]
    assert {name for name, found, left in lines if left == found} == WITHHELD


@pytest.fixture(scope="module", params=MODELS)
def model(request, boot, port):
    options = MODELS[request.param][0]
    yield request.param
    if options:
        boot(arch=port.name, **options).close()


@ARM_REGISTERS
def test_each_start_finds_the_entry_state(boot, model):
    """Linux overwrites much between two cells, so it is the restart that would show a leak."""
    with Stage(boot(**MODELS[model][0])) as stage:
        for _ in range(2):
            cell = stage.create("cell", [2, 3], reset_address=stage.root.actions["examine"])
            cell.load()
            for _ in range(2):
                lines = cell.examine(lambda: stage.do("cell start cell"))
                check_entry_state(lines, model, cpu=2)
            stage.do("cell destroy cell")


@ARM_REGISTERS
def test_each_cpu_on_finds_the_entry_state(boot, model):
    with Stage(boot(**MODELS[model][0])) as stage:
        cell = stage.start("cell", [2, 3], alone=True)
        context = 0x1122334455667788

        def switch_on(function):
            assert cell[2].call("smc", function, 3, stage.root.actions["examine"], context) == 0

        for function, arrives in (CPU_ON_64, context), (CPU_ON_32, context & 0xFFFFFFFF):
            lines = cell.examine(lambda function=function: switch_on(function))
            check_entry_state(lines, model, cpu=3, context=arrives)
            wait_until(lambda: cell[2].call("smc", AFFINITY_INFO, 3) == OFF)
