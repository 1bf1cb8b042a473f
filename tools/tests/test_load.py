# SPDX-License-Identifier: GPL-2.0-only
"""`cell load`: what ends up where in the cell."""

import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ci import descriptors, elf_files
from ci.descriptors import COMM, MIB, UART, Cell, ram
from ci.elf_files import Segment, elf
from pyjailhouse.cli import load
from pyjailhouse.cli.failure import Failure
from pyjailhouse.cli.files import Source
from pyjailhouse.cli.grammar import Image
from pyjailhouse.descriptor import CellConfig

from .conftest import Outcome
from .fakes import refuse

# Two adjacent regions, a gap, and a third.
CELL = Cell(
    name="demo",
    regions=[ram(), UART, ram(0x71000000, virt=MIB), ram(0x72000000, virt=4 * MIB), COMM],
)
RANGES = "(loadable: 0x0-0xfffff, 0x100000-0x1fffff, 0x400000-0x4fffff)"
CODE = Segment(0, b"code")


@pytest.fixture
def load_image(jailhouse, kernel):
    def call(data, *words, cell=CELL):
        kernel.add(1, cell)
        Path("image").write_bytes(data)
        outcome = jailhouse("cell", "load", "1", "image", *words)
        assert bool(kernel.requests) == (outcome.status == 0)
        return outcome

    return call


def loaded(kernel):
    (request,) = kernel.requests
    return request.data


def test_a_flat_image_may_fill_its_region(load_image, kernel):
    assert load_image(bytes(MIB), "-a", "0x400000") == Outcome(0)
    assert loaded(kernel) == [(4 * MIB, bytes(MIB))]


def test_a_flat_image_must_lie_in_one_region(load_image):
    assert load_image(bytes(MIB), "-a", "0x100001").error == (
        'image: the image has 1048576 bytes, and mem_regions[2] 0x100000-0x1fffff of cell "demo" '
        f"cannot hold them from 0x100001 {RANGES}; enlarge the region, or shrink the image"
    )


@pytest.mark.parametrize("address", ["0x200000", "0x9000000", "0x80000000", "0xffffffffffffffff"])
def test_a_bad_address_stops_all_images(load_image, address):
    error = load_image(b"fits", "-s", "text", "-a", address).error
    assert error.startswith(f'-s "text": the image\'s address {address} is in no region')
    assert RANGES in error


@pytest.mark.parametrize(
    ("arch", "machine", "kind", "entry", "base"),
    [
        (descriptors.RISCV, elf_files.EM_RISCV, elf_files.ET_DYN, 0, 4 * MIB),
        (descriptors.RISCV, elf_files.EM_RISCV, elf_files.ET_DYN, 2, None),
        (descriptors.RISCV, elf_files.EM_RISCV, elf_files.ET_EXEC, 0, None),
        (descriptors.ARM64, elf_files.EM_AARCH64, elf_files.ET_DYN, 0, None),
    ],
)
def test_only_a_movable_program_goes_to_the_reset_address(
    load_image, kernel, arch, machine, kind, entry, base
):
    program = elf(CODE, Segment(0x1000, b"data", 6), entry=entry, machine=machine, kind=kind)
    outcome = load_image(program, cell=replace(CELL, architecture=arch, reset_address=4 * MIB))
    if base is None:
        assert "is not the reset address 0x400000" in outcome.error
    else:
        assert outcome == Outcome(0)
        assert loaded(kernel) == [
            (base, b"code"),
            (base + 0x1000, b"data"),
            (base + 0x1004, bytes(2)),
        ]


def test_a_cell_with_nowhere_to_load(load_image):
    cell = Cell(regions=[ram(flags=descriptors.READ | descriptors.LOADABLE)])
    assert "no region has JAILHOUSE_MEM_LOADABLE and WRITE" in load_image(b"x", cell=cell).error


def test_the_root_cell_is_named_as_such(jailhouse, kernel):
    assert '"qemu-arm64" is the root cell' in jailhouse("cell", "load", "0", "-s", "x").error


def test_the_drivers_refusal_names_its_image(load_image, kernel):
    kernel.failure, kernel.failed_image = refuse("IMAGE_NO_MEMORY", 0x1000, cell=b"demo"), 1
    assert load_image(b"x", "-s", "b", "-a", "4096").error.startswith('-s "b": no memory answers')


def test_a_veto_is_not_blamed_on_an_image(load_image, kernel):
    kernel.failure = refuse("VETO", 2, cell=b"demo")
    assert load_image(b"x").error.startswith('cell "demo" refused')


def test_a_large_image_is_loaded_in_bounded_steps(load_image, kernel, monkeypatch):
    monkeypatch.setattr(load, "BATCH_BYTES", 1000)
    data = random.Random(1).randbytes(2500)
    assert load_image(data, "-a", "16", "-s", "last", "-a", "20") == Outcome(0)
    assert [request.data for request in kernel.requests] == [
        [(16, data[:1000])],
        [(1016, data[1000:2000])],
        [(2016, data[2000:]), (20, b"last\0")],
    ]


def test_segments_go_to_their_physical_addresses_with_the_rest_zeroed(load_image, kernel):
    kernel_space = 0xFFFF000000000000
    image = elf(
        Segment(0, b"code", virtual=kernel_space),
        Segment(0x9000000, b"note", type=elf_files.PT_NOTE),
        Segment(0x9000000),
        Segment(MIB - 2, b"data", size=10),
        Segment(4 * MIB, size=3),
        entry=kernel_space,
    )
    assert load_image(image, "-s", "x", "-a", "0x1000") == Outcome(0)
    assert loaded(kernel) == [
        (0, b"code"),
        (MIB - 2, b"da"),
        (MIB, b"ta"),
        (MIB + 2, bytes(6)),
        (4 * MIB, bytes(3)),
        (0x1000, b"x\0"),
    ]


def test_a_linked_program_loads_as_objcopy_flattens_it(load_image, kernel):
    source = "int data = 5, zeroed[100]; int _start(void) { return data + zeroed[data]; }"
    link = ["-nostdlib", "-static", "-Wl,-Ttext=0,--build-id=none", "-o", "program"]
    subprocess.run(["aarch64-linux-gnu-gcc", "-xc", "-", *link], input=source.encode(), check=True)
    subprocess.run(["aarch64-linux-gnu-objcopy", "-O", "binary", "program", "flat"], check=True)
    assert load_image(Path("program").read_bytes()) == Outcome(0)
    memory = bytearray(max(address + len(data) for address, data in loaded(kernel)))
    for address, data in loaded(kernel):
        memory[address : address + len(data)] = data
    flat = Path("flat").read_bytes()
    assert memory[: len(flat)] == flat
    assert memory[len(flat) :].endswith(bytes(400))


def test_an_aarch32_cell_takes_32_bit_programs(load_image):
    cell = Cell(flags=descriptors.AARCH32)
    assert "is for arm64, and cell" in load_image(elf(CODE), cell=cell).error
    assert load_image(elf(CODE, machine=elf_files.EM_ARM, bits=32), cell=cell) == Outcome(0)


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (
            elf(CODE, Segment(2 * MIB - 4, b"data", size=5)),
            f'image: segment 1 0x1ffffc-0x200000 does not fit in cell "demo" {RANGES}; link',
        ),
        (elf(Segment(0x40000000, b"code"), entry=0x40000000), "segment 0 0x40000000-0x40000003"),
        (elf(Segment(0, b"code", size=2**63)), "segment 0 0x0-0x7fffffffffffffff does not fit"),
        (elf(CODE, Segment(2**64 - 1, b"wraps")), "segment 1 0xffffffffffffffff-"),
        (elf(Segment(0, b"code", size=2**62, file_size=2**62)), "truncated: it has 188 bytes"),
        (elf(Segment(0, b"code", offset=2**64 - 2)), "truncated"),
        (elf(Segment(0, b"code", size=2)), "damaged: segment 0 0x0-0x1 has 4 bytes in the file"),
        (elf(CODE, machine=elf_files.EM_X86_64), 'is for x86, and cell "demo" runs arm64'),
        (elf(CODE, machine=elf_files.EM_RISCV), "is for riscv, and cell"),
        (elf(CODE, machine=8), "is for machine EM_MIPS"),
        (elf(CODE, machine=0x7777), "is for machine 30583"),
        (elf(kind=elf_files.ET_REL), "has type ET_REL, so it is no program"),
        (elf(), "no segment to load"),
        (elf(CODE, Segment(8, b"ld", type=elf_files.PT_INTERP)), "needs a dynamic linker"),
        (b"\x7fELF" + b"\xff" * 100, "damaged: its class is 255"),
        (
            elf(Segment(0x1000, b"code"), entry=0x1000),
            'the entry point 0x1000 is not the reset address 0x0 of cell "demo", and no code',
        ),
        (elf(Segment(0, b"data", flags=6), Segment(8, b"code"), entry=8), "and no code"),
        (elf(Segment(0, offset=0, file_size=100, size=100), entry=80), "and no code"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_bad_elf_file(load_image, image, words):
    assert words in load_image(image).error


def test_a_cut_anywhere_is_noticed():
    image = elf(CODE, Segment(MIB, b"data"))
    for size in range(4, len(image)):
        with pytest.raises(Failure, match=f"truncated: it has {size} bytes"):
            load.plan(CellConfig(bytes(CELL)), [Image("image", False)], [Source(image[:size])])


def test_entry_at_another_reset_address(load_image):
    image = elf(Segment(0x1000, b"code"), entry=0x1000)
    assert load_image(image, cell=Cell(reset_address=0x1000)) == Outcome(0)


def test_another_image_may_hold_the_start_up_code(load_image):
    assert load_image(elf(Segment(0x1000, b"code"), entry=0x1000), "-s", "loader") == Outcome(0)


def test_a_program_that_begins_with_code_before_its_entry_gets_a_warning(load_image):
    outcome = load_image(elf(Segment(0, b"jump" * 20), entry=0x40))
    assert outcome.status == 0
    assert outcome.stderr == (
        "jailhouse: warning: image: the entry point 0x40 is not the reset address 0x0 "
        'of cell "demo"; it will start in the code at 0x0\n'
    )


def test_an_address_for_an_elf_file_needs_raw(load_image, kernel):
    assert "leave out -a, or add --raw" in load_image(elf(CODE), "-a", "0").error
    assert load_image(elf(CODE), "-a", "0x400000", "--raw") == Outcome(0)
    assert loaded(kernel) == [(4 * MIB, elf(CODE))]


def test_without_pyelftools(load_image, monkeypatch):
    monkeypatch.delitem(sys.modules, "pyjailhouse.cli.elf", raising=False)
    monkeypatch.setitem(sys.modules, "elftools.elf.structs", None)
    assert "needs the Python package pyelftools" in load_image(elf(CODE)).error


@given(
    st.sampled_from([32, 64]),
    st.dictionaries(st.integers(4, 175), st.sampled_from([0, 1, 2, 0x10, 0x80, 0xFF]), max_size=4),
)
def test_a_damaged_elf_file_is_refused_or_stays_in_the_cell(bits, damage):
    image = bytearray(elf(CODE, Segment(MIB, b"data", size=64), bits=bits).ljust(176))
    for offset, value in damage.items():
        image[offset] = value
    config = CellConfig(bytes(CELL))
    try:
        pieces = load.plan(config, [Image("image", False)], [Source(bytes(image))])
    except Failure as failure:
        assert damage
        assert str(failure).startswith("image: ")
        return
    for piece in pieces:
        assert len(piece.read()) == piece.size > 0
        assert piece.address // MIB == (piece.address + piece.size - 1) // MIB in (0, 1, 4)
