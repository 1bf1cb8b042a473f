# SPDX-License-Identifier: GPL-2.0-only
"""Cache colours. QEMU has no caches, so a debugger looks where the pages are."""

import re
import struct
from contextlib import closing
from dataclasses import replace

import pytest

from ci import descriptors as d
from ci.harness import INMATES

from .debugger import Memory
from .puppet import SYSFS, Stage

PATIENCE = 120
COLORS = 32

SIZE = 256 * d.KIB
# On no page's edge, and where that is not the source's either.
IMAGE, IMAGE_END = 0x20008, 0x33FF0
UNTOUCHED = 0x5A

OWN_COLORS = 0x0F0F_3CF1
OWN_SIZE = 2 * d.MIB
COLORED_SYSTEM = d.System(
    root=replace(d.ROOT, records=[d.colors(OWN_COLORS)]),
    hypervisor_size=OWN_SIZE,
    hypervisor_flags=d.COLORED,
)


class Scene(Stage):
    system = d.System()

    def __init__(self, machine, socket):
        super().__init__(machine)
        self._socket = socket

    def memory(self):
        return closing(Memory(self._socket))

    def put(self, name, data):
        self.machine.put(f"/tmp/{name}", bytes(data))
        return f"/tmp/{name}"

    def enable(self):
        self.do(f"enable {self.put('system.cell', self.system)}")

    def write(self, tag, mask, count=COLORS):
        ram = d.ram(size=SIZE)
        regions = [replace(ram, flags=ram.flags | d.COLORED), d.UART, d.COMM]
        records = [d.colors(mask, count)]
        cell = d.Cell(name=f"cell{tag}", cpus=[tag], regions=regions, records=records)
        return self.put("new.cell", cell)

    def fill(self, tag):
        image = self.put("image", words(tag, IMAGE, IMAGE_END))
        cmdline = f"tag={tag} image={IMAGE} image-end={IMAGE_END} size={SIZE}"
        load = ["cell", "load", f"cell{tag}", f"{INMATES}/tests/noise-colors.bin"]
        load += ["-s", cmdline, "-a", "0x1000", image, "-a", hex(IMAGE)]
        assert self.root.jailhouse(*load) == [0, ""]
        self.do(f"cell start cell{tag}")
        assert self.machine.uart.wait_for(rf"with {tag}, (\d+) wrong\n", PATIENCE)[1] == "0"


def words(tag, start, end):
    return b"".join(struct.pack("<II", address, tag) for address in range(start, end, 8))


def has_color(address, mask, count=COLORS):
    return bool(mask >> address // d.PAGE % count & 1)


def pages(start, size):
    return range(start, start + size, d.PAGE)


@pytest.fixture
def scene(debugged):
    return Scene(*debugged)


def test_the_geometry_is_the_hardwares(scene):
    # QEMU's Cortex-A57 claims 2 MiB in 16 ways.
    assert int(scene.root.read_file(f"{SYSFS}/cache_colors")) == 2 * d.MIB // 16 // d.PAGE
    with scene:
        refusal = scene.refusal(f"cell create {scene.write(2, 1, count=64)}")
    assert "into 64 colours, and this machine's has 32" in refusal


def test_two_cells_in_one_range_have_the_pages_of_their_colors(scene):
    masks = {2: 0x8000_0F35, 3: 0x00FF_F0C0}
    span = pages(d.CELL_RAM, d.MIB)
    own = {
        tag: [page for page in span if has_color(page, mask)][: SIZE // d.PAGE]
        for tag, mask in masks.items()
    }
    others = set(span) - set(own[2]) - set(own[3])

    def assert_filled(memory, tag):
        for page, address in list(zip(own[tag], pages(0, SIZE), strict=True))[IMAGE // d.PAGE :]:
            assert memory.page(page) == words(tag, address, address + d.PAGE)

    scene.root.fill(d.CELL_RAM, d.MIB, UNTOUCHED)
    with scene:
        scene.do(f"cell create {scene.write(2, masks[2])}")
        refusal = scene.refusal(f"cell create {scene.write(3, masks[3] | 1 << 31)}")
        assert 'has pages of the colours of cell "cell2"' in refusal
        scene.do(f"cell create {scene.write(3, masks[3])}")
        scene.fill(2)
        scene.fill(3)
        with scene.memory() as memory:
            assert_filled(memory, 2)
            assert_filled(memory, 3)

        scene.do("cell destroy cell2")
        with scene.memory() as memory:
            assert all(memory.page(page) == bytes(d.PAGE) for page in own[2])
            assert_filled(memory, 3)
        # Not even while it loads the cell can root reach a page of the range.
        scene.do("cell shutdown cell3")
        assert scene.root.touch(0, own[3][0], "read") != 0

        scene.do("cell destroy cell3")
        assert scene.root.bytes_in(own[3][-1], d.PAGE) == [0]
        assert all(scene.root.bytes_in(page, d.PAGE) == [UNTOUCHED] for page in others)


def test_a_colored_hypervisor_needs_no_other_page(scene):
    # It switches the MMU off from the first.
    foreign = [
        page for page in pages(d.HYPERVISOR_RAM, OWN_SIZE)[1:] if not has_color(page, OWN_COLORS)
    ]
    scene.system = COLORED_SYSTEM
    with scene:
        with scene.memory() as memory:
            for page in foreign:
                memory.fill_page(page, 0xFF)

        scene.do(f"cell create {scene.write(2, 0xC000_0000)}")
        scene.fill(2)
        assert '"cell2"' in scene.refusal(f"cell create {scene.write(3, 0x4000_0000)}")
        assert "filled with 2" in scene.output("console")
        scene.fill(2)
        scene.do("cell destroy cell2")

        with scene.memory() as memory:
            assert [hex(page) for page in foreign if memory.page(page) != b"\xff" * d.PAGE] == []
    assert scene.output("console").count("filled with 2") == 2


def test_a_colored_hypervisor_says_why_it_does_not_start(scene):
    def refusal(**fields):
        return scene.refusal(
            f"enable {scene.put('system.cell', replace(COLORED_SYSTEM, **fields))}"
        )

    assert "is coloured without a JAILHOUSE_COLORS() record" in refusal(hypervisor_flags=0)
    assert "has the colours 0x1f out of 4" in refusal(
        root=replace(d.ROOT, records=[d.colors(0x1F, 4)])
    )
    assert "CPU 3 is online" in refusal(root=replace(COLORED_SYSTEM.root, cpus=range(3)))

    needed = re.search(r"too small: .* at least (0x\w+)", refusal(hypervisor_size=512 * d.KIB))
    scene.system = replace(COLORED_SYSTEM, hypervisor_size=int(needed[1], 16))
    with scene:
        assert scene.root.read_file(f"{SYSFS}/enabled") == "1"
