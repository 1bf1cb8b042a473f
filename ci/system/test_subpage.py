# SPDX-License-Identifier: GPL-2.0-only
"""Regions smaller than a page, to which the hypervisor checks and makes each access."""

import pytest

from ci.descriptors import (
    IO,
    IO_8,
    IO_16,
    IO_32,
    IO_64,
    IO_UNALIGNED,
    PAGE,
    READ,
    ROOTSHARED,
    WRITE,
    Region,
)
from ci.system.puppet import REPORT_OFFSET

pytestmark = pytest.mark.usefixtures("port")

NO_DEVICE = {"arm64": 0x0B000000, "riscv": 0x10010000}
ANY_WIDTH = IO_8 | IO_16 | IO_32 | IO_64
CPU_ON = 0xC4000003
PATTERN = 0xF7E6D5C4B3A29180

TO_32_BITS = {"load8_signed32": 0xFFFFFF80, "load16_signed32": 0xFFFF9180}
LOADS = {
    "arm64": {
        **TO_32_BITS,
        "load_acquire": PATTERN - (1 << 64),
        "changed_by_load_to_x18": 1 << 18,
        "changed_by_load_to_x30": 1 << 30,
    },
    "x86": {**TO_32_BITS, "changed_by_load_to_bh": 1 << 3, "changed_by_load_to_r15": 1 << 15},
    "riscv": {
        "load_compressed": 0xB3A29180 - (1 << 32),
        "changed_by_load_to_t0": 1 << 5,
        "changed_by_load_to_s11": 1 << 27,
    },
}
"""Beside those that all ports have, with their results."""
STORED_REGISTER = {"arm64": ("x29", 29), "x86": ("r13", 13), "riscv": ("t2", 7)}
UNDECODABLE = {
    "arm64": (
        "load_vector",
        "load_pair",
        "store_pair",
        "load_writeback",
        "store_writeback",
        "load_exclusive",
    ),
    "x86": ("load_vector", "load_adding", "store_locked", "store_vector", "store_string"),
    "riscv": ("load_float", "store_float", "load_reserved", "store_atomic"),
}


def registers(stage, offset, size=0x40, flags=READ | WRITE | ANY_WIDTH):
    """RAM stands in for a device."""
    return Region(stage.spare + offset, stage.window + offset, size, IO | flags)


def refusals(cell, attempts, window=0):
    """Make each access on a fresh start, and return the causes of the faults."""
    causes, window = {}, window or cell.stage.window
    for action, offset in attempts:
        record = cell[3].fault(action, window + offset)
        assert record["address"] == window + offset
        assert record["pc"] == cell.address_of(action)
        assert record["access"] == ("read" if action.startswith("load") else "write")
        causes[action, offset] = record["cause"]
        cell.start()
    return causes


def test_loads(stage, port):
    stage.root.poke(stage.spare + 0x100, [PATTERN])
    cpu = stage.start("cell", [3], [registers(stage, 0x100)])[3]
    expected = {
        ("load8", 1): 0x91,
        ("load16", 2): 0xB3A2,
        ("load32", 4): 0xF7E6D5C4,
        ("load64", 0): PATTERN - (1 << 64),
        ("load8_signed64", 0): -0x80,
        ("load16_signed64", 0): 0x9180 - (1 << 16),
        ("load32_signed64", 0): 0xB3A29180 - (1 << 32),
        **{(name, 0): result for name, result in LOADS[port.name].items()},
    }
    if port.name != "x86":
        expected["load_discard", 0] = stage.window + 0x100
    assert {
        (name, at): cpu.call(name, stage.window + 0x100 + at) for name, at in expected
    } == expected


def test_stores(stage, port):
    stage.root.poke(stage.spare + 0x100, [0, 0, 0, 0, PATTERN, 0])
    cpu = stage.start("cell", [3], [registers(stage, 0x100, flags=WRITE | ANY_WIDTH | ROOTSHARED)])[
        3
    ]
    for name, at in ("store8", 1), ("store16", 10), ("store32", 16), ("store64", 24):
        cpu.call(name, stage.window + 0x100 + at, PATTERN)
    cpu.call("store_zero", stage.window + 0x120)
    register, number = STORED_REGISTER[port.name]
    assert cpu.call(f"changed_by_store_of_{register}", stage.window + 0x128) == 0
    stored = [0x8000, 0x91800000, 0xB3A29180, PATTERN, 0, (1 << 64) - number]
    assert stage.root.peek(stage.spare + 0x100, 6) == stored


@pytest.mark.only("arm64", "Thumb")
def test_a_conditional_load_in_thumb_code(stage):
    stage.root.poke(stage.spare + 0x100, [PATTERN])
    cell = stage.start("cell", [2, 3], [registers(stage, 0x100)], alone=True)
    copy = cell.shared + REPORT_OFFSET
    stage.root.poke(copy, [0])
    assert (
        cell[2].call("smc", CPU_ON, 3, stage.root.actions["thumb_copy"], stage.window + 0x100) == 0
    )
    stage.root.wait_for_change(copy, 0)
    assert stage.root.peek(copy, 1) == [PATTERN & 0xFFFFFFFF]


def test_each_access_is_checked(stage, port):
    stage.root.fill(stage.spare, PAGE, 0x11)
    regions = [
        registers(stage, 0x100, flags=READ | WRITE | IO_32),
        registers(stage, 0x200, flags=READ | ANY_WIDTH),
        registers(stage, 0x300, flags=WRITE | ANY_WIDTH),
        registers(stage, 0x400, flags=READ | WRITE),
        registers(stage, 0x500, size=0xC),
    ]
    cell = stage.start("cell", [3], regions)
    for action, offset in ("load32", 0x100), ("load32", 0x13C), ("load8", 0x50B):
        assert cell[3].call(action, stage.window + offset) & 0xFF == 0x11
    expected = {
        ("load8", 0x100): "width",
        ("store16", 0x100): "width",
        ("store64", 0x100): "width",
        ("store32", 0x102): "width",
        ("load32", 0x400): "width",
        ("store32", 0x200): "permission",
        ("load32", 0x300): "permission",
        ("store32", 0x0FC): "unmapped",
        ("store32", 0x140): "unmapped",
        ("store8", 0x50C): "unmapped",
        ("store64", 0x508): "unmapped",
        **{(name, 0x500): "undecodable" for name in UNDECODABLE[port.name]},
    }
    assert refusals(cell, expected) == expected
    record = cell[3].fault(stage.window + 0x100)
    assert (record["cause"], record["access"]) == ("permission", "execute")
    stage.do("cell destroy cell")
    assert stage.root.bytes_in(stage.spare, PAGE) == [0x11]


def test_unaligned_accesses(stage):
    stage.root.poke(stage.spare + 0x100, [PATTERN])
    stage.root.poke(stage.spare + PAGE - 8, [0, 0])
    regions = [
        registers(stage, 0x102, size=8),
        registers(stage, PAGE - 8, 16, READ | WRITE | ANY_WIDTH | IO_UNALIGNED | ROOTSHARED),
    ]
    cell = stage.start("cell", [3], regions)
    assert cell[3].call("load32", stage.window + 0x102) == 0xD5C4B3A2, (
        "counted from the region's start"
    )
    assert refusals(cell, [("load32", 0x104)]) == {("load32", 0x104): "width"}
    cell[3].call("store32", stage.window + PAGE - 1, 0x44332211)
    assert stage.root.peek(stage.spare + PAGE - 8, 2) == [0x11 << 56, 0x443322]
    assert cell[3].call("load32", stage.window + PAGE - 2) == 0x33221100


def test_two_cells_and_root_in_one_page(stage, port):
    left = stage.start("left", [2], [registers(stage, 0x100)])
    right = stage.start("right", [3], [registers(stage, 0x140)])
    left[2].call("store64", stage.window + 0x138, 1)
    right[3].call("store64", stage.window + 0x140, 2)
    stage.root.poke(stage.spare + 0x180, [3])

    assert left[2].fault("store64", stage.window + 0x140, 4)["cause"] == "unmapped"
    assert right[3].fault("store64", stage.window + 0x180, 5)["cause"] == "unmapped"
    statuses = [stage.root.touch(0, stage.spare + at, "read") for at in (0xF8, 0x100, 0x178, 0x180)]
    assert statuses == [0, -port.abort, -port.abort, 0]

    stage.do("cell destroy left")
    assert stage.root.peek(stage.spare + 0x138, 1) == [1]
    assert stage.root.touch(0, stage.spare + 0x140, "write") == -port.abort
    stage.do("cell destroy right")
    assert stage.root.peek(stage.spare + 0x140, 1) + stage.root.peek(stage.spare + 0x180, 1) == [
        2,
        3,
    ]


@pytest.mark.only(tuple(NO_DEVICE), "a PC's buses report no error")
def test_no_device_answers(stage, port):
    window = port.seen(NO_DEVICE[port.name], stage.window)
    absent = Region(NO_DEVICE[port.name], window, 0x40, READ | WRITE | IO | ANY_WIDTH)
    cell = stage.start("cell", [3], [absent, registers(stage, 0x100)])
    expected = {("load32", 0): "bus", ("store32", 4): "bus"}
    assert refusals(cell, expected, window) == expected
    cell[3].call("store32", stage.window + 0x100, 7)
    assert cell[3].call("load32", stage.window + 0x100) == 7

    assert stage.root.touch(0, absent.phys_start + 0x40, "read") == -port.abort
    assert stage.show("0")["last_fault"]["cause"] == "bus"
