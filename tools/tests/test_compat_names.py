# SPDX-License-Identifier: GPL-2.0-only
"""pyjailhouse.config_parser and pyjailhouse.cell."""

import errno
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ci.descriptors import RECORDS, Cell, Record, Region, System, irqchips_for, peer_cell
from pyjailhouse import abi
from pyjailhouse.cell import JailhouseCell
from pyjailhouse.config_parser import JAILHOUSE_MEM, CellConfig, MemRegion, SystemConfig

from .fakes import Request, refuse

U64 = st.integers(0, 2**64 - 1)
CELLS = st.builds(
    Cell,
    name=st.binary(max_size=32),
    flags=st.integers(0, 2**32 - 1).map(lambda flags: flags & ~RECORDS),
    cpus=st.lists(st.integers(0, 300), unique=True, max_size=4).map(sorted),
    regions=st.lists(st.builds(Region, U64, U64, U64, U64), max_size=3),
    irqs=st.lists(st.integers(32, 1019), unique=True, max_size=4).map(sorted),
    reset_address=U64,
)


def region(start, size, flags=0):
    return MemRegion(bytes(Region(start, start + 1000, size, flags)))


@given(CELLS)
def test_what_is_packed_is_parsed(cell):
    root = replace(cell, signature=b"", architecture=0, revision=0)
    for config in (
        CellConfig(bytes(cell) + b"tail"),
        SystemConfig(bytes(System(root=root))).root_cell,
    ):
        assert config.name.encode(errors="surrogateescape") == cell.name[:31].partition(b"\0")[0]
        assert (config.arch, config.flags, config.cpus) == ("arm64", cell.flags, cell.cpus)
        assert config.cpu_reset_address == cell.reset_address
        assert [Region(**vars(entry)) for entry in config.memory_regions] == cell.regions
        assert config.num_irqchips == len(irqchips_for(cell.irqs))
        assert [pin for chip in config.irqchips for pin in chip.pins()] == cell.irqs


def test_devices_are_parsed():
    cell = peer_cell(peer=2, vectors=4)
    config = CellConfig(bytes(replace(cell, records=[Record(9, b"odd"), *cell.records])))
    [link] = config.ivshmem_devices
    assert (link.shmem_dev_id, link.shmem_peers, link.num_msix_vectors) == (2, 3, 4)
    assert (config.uart.address, config.uart.irq, config.console.type) == (0x09000000, 145, 3)
    assert CellConfig(bytes(Cell())).uart is None


@pytest.mark.parametrize(
    ("parser", "good"), [(CellConfig, Cell()), (CellConfig, peer_cell()), (SystemConfig, System())]
)
def test_a_cut_anywhere_is_a_runtime_error(parser, good):
    for size in range(len(bytes(good))):
        with pytest.raises(RuntimeError, match="truncated"):
            parser(bytes(good)[:size])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (bytes(System()), "not a cell config"),
        (bytes(Cell(revision=15)), "revision 15"),
        (b"JHCELL\x0b\0" + bytes(Cell())[8:], "revision 11"),
        (bytes(Cell(architecture=7)), "architecture is unknown: 7"),
        (bytes(Cell(counts={"num_stream_ids": 2**32 - 1})), "truncated"),
    ],
    ids=range(5),
)
def test_bad_input_is_a_runtime_error(data, words):
    with pytest.raises(RuntimeError, match=words):
        CellConfig(data)


@given(st.dictionaries(st.integers(0, 655), st.integers(0, 255), max_size=8))
def test_damage_gives_a_runtime_error_or_a_consistent_config(damage):
    data = bytearray(bytes(System()))
    for offset, value in damage.items():
        data[offset] = value
    try:
        root = SystemConfig(bytes(data)).root_cell
    except RuntimeError:
        assert damage
    else:
        assert len(root.memory_regions) == root.num_memory_regions
        assert len(root.irqchips) == root.num_irqchips


@given(*[st.integers(0, 6)] * 4)
def test_overlap_means_a_common_address(start, size, other_start, other_size):
    one, other = region(start, size), region(other_start, other_size)
    common = bool(
        set(range(start, start + size)) & set(range(other_start, other_start + other_size))
    )
    assert one.phys_overlaps(other) == one.virt_overlaps(other) == common
    assert one.phys_address_in_region(3) == one.virt_address_in_region(1003)
    assert one.phys_address_in_region(3) == (3 in range(start, start + size))


def test_kinds_of_region():
    flag = JAILHOUSE_MEM
    ram = flag.READ | flag.WRITE | flag.EXECUTE | flag.DMA
    assert region(0, 1, ram | flag.LOADABLE).is_ram()
    for change in (flag.DMA, flag.EXECUTE, flag.IO, flag.ROOTSHARED, flag.COMM_REGION):
        assert not region(0, 1, ram ^ change).is_ram()
        assert region(0, 1, ram ^ change).is_comm_region() == (change == flag.COMM_REGION)


def test_a_cell_is_created_loaded_and_started(kernel):
    kernel.add(1, Cell())
    cell = JailhouseCell(CellConfig(bytes(Cell())))
    cell.load(b"code", 0x1000)
    cell.start()
    assert kernel.requests == [
        Request(abi.CMD_CELL_CREATE, data=bytes(Cell())),
        Request(abi.CMD_CELL_LOAD, cell=b"inmate-demo", data=[(0x1000, b"code")]),
        Request(abi.CMD_CELL_START, cell=b"inmate-demo"),
    ]


def test_only_an_existing_name_is_tolerated(kernel):
    kernel.failure = refuse("NAME_TAKEN", cell=b"inmate-demo")
    JailhouseCell(CellConfig(bytes(Cell())))
    kernel.failure = refuse("CPU_TAKEN", 3, cell=b"motor")
    with pytest.raises(OSError, match='CPU 3 belongs to cell "motor"') as caught:
        JailhouseCell(CellConfig(bytes(Cell())))
    assert caught.value.errno == errno.EBUSY
