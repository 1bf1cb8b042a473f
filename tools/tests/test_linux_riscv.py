# SPDX-License-Identifier: GPL-2.0-only
"""`cell linux` for RISC-V: its kernel, and the tree that it generates. dtc is the witness."""

from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv

from . import linux_samples as samples
from .linux_rig import Rig, compiled
from .linux_samples import LOADER_RAM, MIB, RAM_START, bank
from .riscv_samples import APLIC, BOARDS, PLIC, image

UART = "/serial@10000000"
PCI = "/pci@b000000"


def cell(*devices, chip=PLIC, irqs=(), records=(), **changes):
    """On the harts 2 and 4."""
    return d.Cell(
        **{"architecture": d.RISCV, "name": "linux", "cpus": [1, 3], **changes},
        regions=[LOADER_RAM, bank(), *devices],
        irqchips=rv.sources([82, *irqs], chip),
        records=[d.emulated_uart(0x10000000, 82), *records],
    )


def linked(chip, vectors=0, **changes):
    device = rv.LINK.device(2, vectors=vectors)
    return cell(chip=chip, irqs=[76], pci_devices=[device], vpci_irq_base=76, **changes)


@pytest.fixture
def rig(jailhouse, tmp_path):
    rig = Rig(jailhouse, tmp_path)
    rig.put(config=cell(), Image=image(), initrd=samples.cpio({"bin/sh": samples.elf(243)}))
    rig.put(board=compiled(BOARDS["plic"]), system=rv.SYSTEMS["virt"])
    return rig


@pytest.fixture
def aia(rig):
    rig.put(board=compiled(BOARDS["aia"]), system=rv.SYSTEMS["virt-aia"])
    return rig


def controllers(tree):
    """The phandles of the harts' own."""
    return [tree.cells(f"/cpus/cpu@{n}/interrupt-controller", "phandle")[0] for n in (2, 4)]


def test_the_harts_keep_their_ids_and_lose_what_a_guest_lacks(rig):
    assert rig.generate(cell()) == []
    tree = rig.tree
    assert tree.children("/cpus") == ["cpu@2", "cpu@4"]
    assert tree.cells("/cpus", "timebase-frequency") == [1000000]
    assert tree.text("/cpus/cpu@4", "riscv,isa") == "rv64imafdc_zicbom_ssaia_sstc_svpbmt"
    listed = tree.text("/cpus/cpu@4", "riscv,isa-extensions")
    assert listed == "i m a f d c zicbom ssaia sstc svpbmt"

    change = '&cpu2 { riscv,isa-extensions = "i", "h", "svpbmt"; };'
    rig.put(board=compiled(BOARDS["plic"] + change))
    rig.generate(cell())
    assert tree.text("/cpus/cpu@2", "riscv,isa") == "rv64i"


def test_a_plics_contexts_keep_their_numbers(rig):
    rig.generate(cell())
    tree, (first, second) = rig.tree, controllers(rig.tree)
    cells = tree.cells("/interrupt-controller@c000000", "interrupts-extended")
    contexts = dict(enumerate(zip(cells[::2], cells[1::2], strict=True)))
    assert {n: each for n, each in contexts.items() if each[1] != 0xFFFFFFFF} == {
        4: (first, 9),
        8: (second, 9),
    }
    assert tree.cells(UART, "interrupts") == [82]
    assert "ns16550a" in tree.source()


def test_an_imsic_has_only_the_cells_files(aia):
    assert aia.generate(linked(APLIC, vectors=2)) == []
    tree, (first, second) = aia.tree, controllers(aia.tree)
    imsic = "/interrupt-controller@28004000"
    assert tree.cells(imsic, "reg") == [0, 0x28004000, 0, 0x1000, 0, 0x29004000, 0, 0x1000]
    assert tree.cells(imsic, "interrupts-extended") == [first, 9, second, 9]
    for field, bits in (("guest", 2), ("hart", 1), ("group", 1)):
        assert tree.cells(imsic, f"riscv,{field}-index-bits") == [bits]
    for node in ("/interrupt-controller@d000000", PCI):
        assert tree.cells(node, "msi-parent") == tree.cells(imsic, "phandle")
    assert tree.cells(UART, "interrupts") == [82, 1]
    assert "riscv,aplic" in tree.source()


def test_no_message_can_go_to_a_spare(aia):
    (warning,) = aia.generate(linked(APLIC, vectors=2, records=[d.spares([1], 1)]))
    assert "uses MSI-X" in warning
    assert "msi-parent" not in aia.tree.names(PCI)
    assert aia.tree.children("/cpus") == ["cpu@4", "cpu@2"]


def test_a_links_pin_is_a_source(rig):
    assert rig.generate(linked(PLIC)) == []
    (plic,) = rig.tree.cells("/", "interrupt-parent")
    assert rig.tree.cells(PCI, "interrupt-map") == [0, 0, 0, 1, plic, 76]


def test_a_device_comes_with_its_source_and_its_buss_coherence(rig):
    mac = d.device(0x10020000)
    (warning,) = rig.generate(cell(mac))
    assert "the cell lacks its interrupt 140" in warning

    rig.put(board=compiled(BOARDS["plic"] + "&soc { dma-noncoherent; };"))
    assert rig.generate(cell(mac, irqs=[140], streams=[7])) == []
    assert rig.tree.cells("/ethernet@10020000", "interrupts") == [140]
    assert "dma-noncoherent" in rig.tree.names("/ethernet@10020000")


def test_the_initrd_lies_beyond_the_block_in_which_the_kernel_ends(rig):
    addresses = rig.addresses()
    assert (addresses["Image"], addresses["initrd"]) == (RAM_START + 2 * MIB, RAM_START + 6 * MIB)


def test_a_packed_kernel_is_unpacked(rig):
    rig.put(Image=samples.zboot(samples.PACKERS["gzip"](image()), "gzip", machine=0x5064))
    assert "out.Image" in rig.addresses()
    assert rig.get("out.Image") == image()


def test_what_is_for_arm64_is_refused(rig):
    rig.put(own=compiled(samples.BOARD))
    assert "this tree is for arm64" in rig.refusal()
    rig.put(own=compiled(samples.MINIMAL_TREE), initrd=samples.cpio())
    assert "use an initrd built for riscv" in rig.refusal()
    rig.put(Image=samples.image())
    assert "not a RISC-V Image; use a kernel built for RISC-V" in rig.refusal()
    rig.put(Image=image(), config=replace(cell(), architecture=d.ARM64))
    assert "not an arm64 Image" in rig.refusal()
