# SPDX-License-Identifier: GPL-2.0-only
"""The options for restarts and watchdogs, and the core file."""

import io
import random
import struct
from itertools import pairwise

import pytest
from elftools.elf.elffile import ELFFile

from ci import descriptors as d
from pyjailhouse import abi
from pyjailhouse.cli import quantities
from pyjailhouse.cli.bringup import recovery
from pyjailhouse.cli.commands import RESTART, RESTART_LIMIT, WATCHDOG
from pyjailhouse.cli.dump import arm, riscv, translation, x86
from pyjailhouse.cli.dump.core_file import CoreFile
from pyjailhouse.cli.failure import Failure
from pyjailhouse.descriptor import CellConfig
from pyjailhouse.driver import Registers

KERNEL = 0xFFFF_FF80_0000_0000


def amended(records, *options, default=""):
    config = CellConfig(bytes(d.Cell(records=records)))
    return recovery.from_options(options).applied_to(config, default).data


def test_an_option_goes_before_the_config_and_that_before_the_default():
    own = [d.recovery(on_fault=d.STOP)]
    on_reset = d.recovery(on_reset=d.RESTART, limit=5, backoff_ms=100)
    assert amended(None, default="on-reset") == bytes(d.Cell(records=[on_reset]))
    assert amended(own, default="on-reset") == bytes(d.Cell(records=own))
    assert amended(own, (RESTART, "On\N{EN DASH}Reset")) == bytes(d.Cell(records=[on_reset]))


def test_never_leaves_a_plain_config():
    records = [d.recovery(on_reset=d.RESTART), d.snapshot(0x71000000, d.MIB)]
    assert amended(records, (RESTART, "never")) == bytes(d.Cell())


def test_a_watchdog_keeps_the_configs_address():
    expected = bytes(d.Cell(records=[d.watchdog(0x10000000, 2000, 90000)]))
    assert amended([d.watchdog(0x10000000, 1)], (WATCHDOG, "2 s/1.5min")) == expected


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        (RESTART, "yes", "choose from: never, on-reset"),
        (RESTART_LIMIT, "3", "add --restart"),
        (WATCHDOG, "50", "with its unit"),
        (WATCHDOG, "0", "from 1ms"),
        (WATCHDOG, "0.5ms", "whole milliseconds"),
        (WATCHDOG, "999999999s", "to a day"),
        (WATCHDOG, "1s/", "with its unit"),
        (WATCHDOG, "guest", "needs an address"),
    ],
)
def test_a_mistake_is_named(option, text, words):
    with pytest.raises(Failure, match=words):
        amended(None, (option, text))


@pytest.mark.parametrize("text", ["3000ms", "3s", "3 S", "3sec", "3 seconds", "0.05min", "\uff13s"])
def test_times(text):
    assert quantities.milliseconds("--watchdog", text, 1) == 3000


def registers(**values):
    cpu = Registers(abi.Registers.pack(2, 1, struct.pack("<31Q", *range(100, 131))))
    vars(cpu).update(values)
    return cpu


def mappings(flavour, cpu, read):
    return list(translation.joined(flavour.leaves(cpu, read)))


def reader(tables, width=8):
    def read(address, size):
        entries = (tables[address].get(n, 0) for n in range(size // width))
        return b"".join(entry.to_bytes(width, "little") for entry in entries)

    return read


@pytest.mark.parametrize(
    ("flavour", "machine", "size", "layout", "expected"),
    [
        (arm.AARCH64, "EM_AARCH64", 392, "<352x4Q", (130, 0, 0x1234, 0x13)),
        (arm.AARCH32, "EM_ARM", 148, "<120x5I", (112, 119, 118, 0x1234, 0x13)),
        (riscv.RV64, "EM_RISCV", 376, "<112x3Q216xQ", (0x1234, 101, 102, 130)),
        (x86.X86_64, "EM_X86_64", 336, "<192xQ40x4Q", (100, 116, 118, 117, 104)),
        (x86.I386, "EM_386", 144, "<96xI20x4I", (100, 120 + 116, 118, 117, 104)),
    ],
)
def test_a_core_has_the_memory_and_the_registers(
    tmp_path, flavour, machine, size, layout, expected
):
    with (tmp_path / "core").open("w+b") as file:
        core = CoreFile(file, flavour)
        for address, data in ((0, b"a" * 4096), (4096, bytes(4096)), (0x10000, b"b" * 4096)):
            core.add_memory(address, data)
        core.finish(core.memory, [registers(pc=0x1234, pstate=0x13)], [2])
    elf = ELFFile(io.BytesIO((tmp_path / "core").read_bytes()))
    assert (elf["e_type"], elf["e_machine"]) == ("ET_CORE", machine)
    loads = {each["p_vaddr"]: each.data() for each in elf.iter_segments("PT_LOAD")}
    assert loads == {0: b"a" * 4096 + bytes(4096), 0x10000: b"b" * 4096}
    (note,) = next(elf.iter_segments("PT_NOTE")).iter_notes()
    assert note["n_descsz"] == size
    assert struct.unpack_from(layout, note["n_descdata"]) == expected


def test_the_guests_tables_are_followed():
    tables = {
        0x1000: {1: 0x2003},
        0x2000: {0: 0x3003, 2: 0x4000_0401},
        0x3000: {0: 0x7003, 1: 0x8003, 2: 0x9001, 5: 0x7003},
    }
    cpu = registers(sctlr=1, tcr=2 << 30 | 25 << 16 | 0x80, ttbr1=5 << 48 | 0x1000)
    base = KERNEL + (1 << 30)
    assert mappings(arm.AARCH64, cpu, reader(tables)) == [
        (base, 0x7000, 0x2000),
        (base + 0x5000, 0x7000, 0x1000),
        (base + 0x400000, 0x4000_0000, 0x200000),
    ]


def test_the_tables_of_each_x86_mode_are_followed():
    low = {0x2000: {0: 0x3001, 1: 0x8000_0081}, 0x3000: {0: 0x4001, 2: 1 << 63 | 0x60_1081}}
    low[0x4000] = {0: 0x7001, 1: 0x8081, 2: 0x9000}
    found = [(0, 0x7000, 0x2000), (0x400000, 0x600000, 0x200000), (1 << 30, 2 << 30, 1 << 30)]
    cpu = registers(cr0=x86.CR0_PG, cr3=0x1005, cr4=x86.CR4_PAE, efer=x86.EFER_LMA)
    tables = {**low, 0x1000: {}, 0x1800: {255: 0x2001}}
    assert mappings(x86.X86_64, cpu, reader(tables)) == [(KERNEL + a, *rest) for a, *rest in found]

    cpu.cr4 |= x86.CR4_LA57
    tables = {**low, 0x1000: {1: 0x5001}, 0x1800: {}, 0x5000: {0: 0x2001}}
    assert mappings(x86.X86_64, cpu, reader(tables)) == [(1 << 48 | a, *rest) for a, *rest in found]

    cpu.efer, cpu.cr3 = 0, 0x1020
    assert mappings(x86.I386, cpu, reader({**low, 0x1020: {0: 0x3001}})) == found[:2]

    cpu.cr4, tables = x86.CR4_PSE, {**low, 0x1000: {0: 0x4001, 3: 0x400081}}
    assert mappings(x86.I386, cpu, reader(tables, 4)) == [found[0], (0xC00000, 0x400000, 0x400000)]
    cpu.cr0 = 0
    assert mappings(x86.I386, cpu, reader(tables, 4)) == []


@pytest.mark.parametrize(("mode", "bits"), [(8, 39), (9, 48), (10, 57)])
def test_the_tables_of_each_risc_v_mode_are_followed(mode, bits):
    def entry(address, flags=0x1):
        return address >> 2 | flags

    # From the first entry of the kernel's half down to a table of GiBs; with Sv39, it is one.
    chain = [0x1800, *range(0xA000, 0xA000 + (bits - 39) // 9 * 0x1000, 0x1000)]
    tables = {table: {0: entry(below)} for table, below in pairwise(chain)}
    tables[chain[-1]] = {0: entry(0x2000), 1: entry(0x8000_0000, 0xCF)}
    tables[0x2000] = {0: entry(0x3000), 2: entry(0x60_0000, 1 << 61 | 0x9)}
    tables[0x3000] = {0: entry(0x7000, 0x3), 1: entry(0x8000, 0x2), 2: entry(0x9000)}
    tables[0x3000] |= dict.fromkeys(range(16, 32), entry(0x58000, 1 << 63 | 0x7))
    tables[0x1000] = {1: entry(0, 0x3)}
    base, top = (1 << 64) - (1 << bits - 1), 1 << bits - 9
    assert mappings(riscv.RV64, registers(satp=mode << 60 | 7 << 44 | 1), reader(tables)) == [
        (base, 0x7000, 0x1000),
        (base + 0x10000, 0x50000, 0x10000),
        (base + 0x400000, 0x600000, 0x200000),
        (base + (1 << 30), 2 << 30, 1 << 30),
        (top, 0, top),
    ]
    assert mappings(riscv.RV64, registers(satp=1), reader(tables)) == []


def test_aliases_of_a_table_do_not_crowd_out_what_follows():
    tables = {
        0x1000: {},
        0x1800: {254: 0x2001, 255: 0x5001},
        0x2000: dict.fromkeys(range(512), 0x3001),
        0x3000: dict.fromkeys(range(512), 0x4001),
        0x4000: {0: 0x7001},
        0x5000: {0: 0x4000_0081},
    }
    cpu = registers(cr0=x86.CR0_PG, cr3=0x1000, cr4=x86.CR4_PAE, efer=x86.EFER_LMA)
    *aliases, last = mappings(x86.X86_64, cpu, reader(tables))
    assert [alias.physical for alias in aliases] == [0x7000] * translation.MAX_ALIASES
    assert last == (KERNEL, 1 << 30, 1 << 30)


@pytest.mark.parametrize("flavour", [arm.AARCH64, x86.X86_64, riscv.RV64])
def test_any_tables_end(monkeypatch, flavour):
    monkeypatch.setattr(translation, "MAX_TABLES", 8)
    rng = random.Random(1)
    for _ in range(60):
        controls = {name: rng.getrandbits(32) for name in ("tcr", "cr4", "efer")}
        cpu = registers(sctlr=1, cr0=x86.CR0_PG, satp=8 + controls["tcr"] % 3 << 60, **controls)
        for address, _, size in mappings(flavour, cpu, lambda _, size: rng.randbytes(size)):
            assert 0 <= address < address + size <= 1 << 64
