# SPDX-License-Identifier: GPL-2.0-only
"""`cell linux`: the tree that it generates, and what it does to a user's. dtc is the witness."""

import itertools
import random
from dataclasses import replace

import pytest

from ci import descriptors as d
from pyjailhouse.cli.devicetree import board

from . import linux_samples as samples
from .linux_rig import Rig, compiled
from .linux_samples import LINUX_RAM, LOADER_RAM, MIB, RAM_START, bank, cell, dtb

GIC = "/interrupt-controller@8000000"
PCI = "/pci@d000000"
CCM, UART1, UART2, GPIO, I2C, CAN = range(0xA000000, 0xA006000, 0x1000)
ALWAYS = {"hypervisor", "psci", "cpus", GIC[1:], "timer", "pmu", "memory", "chosen"}
EMULATED = {"serial@9000000", "uart-clock", "aliases"}


@pytest.fixture
def rig(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path)


def having(*devices, irqs=(), **changes):
    regions = [d.device(device) if isinstance(device, int) else device for device in devices]
    return cell(LOADER_RAM, bank(), *regions, irqs=[146, *irqs], **changes)


def linked(*regions, irqs=range(140, 144), device=d.LINK.device(2)):  # noqa: B008
    return having(*regions, irqs=irqs, pci_devices=[device], vpci_irq_base=140 - 32)


def test_the_platform(rig):
    assert rig.generate(cell()) == []
    tree = rig.tree
    assert "root's own" not in tree.source()
    assert set(tree.children()) == ALWAYS | EMULATED
    assert tree.children("/cpus") == ["cpu@100", "cpu@100000101"]
    assert tree.cells("/cpus/cpu@100000101", "reg") == [1, 0x101]
    assert tree.names("/cpus/cpu@100") == {"device_type", "compatible", "reg", "enable-method"}
    assert tree.text("/cpus/cpu@100", "enable-method") == "psci"
    assert tree.text("/psci", "method") == "smc"
    assert tree.text("/hypervisor", "compatible") == "jailhouse,cell"
    assert tree.cells(GIC, "reg") == [0, d.GICD, 0, 0x10000, 0, d.GICR, 0, 0xF60000]
    assert tree.cells("/", "interrupt-parent") == tree.cells(GIC, "phandle")
    assert tree.children(GIC) == []
    assert tree.cells("/timer", "interrupts") == [1, 13, 8, 1, 14, 8, 1, 11, 8, 1, 10, 8]
    assert "fsl,erratum-a008585" in tree.names("/timer")
    assert tree.cells("/pmu", "interrupts") == [1, 7, 8]
    assert tree.cells("serial0", "interrupts") == [0, 146 - 32, 4]
    assert tree.cells("serial0", "clocks") == tree.cells("/uart-clock", "phandle") * 2
    assert tree.text("/chosen", "stdout-path") == "serial0"


def test_the_running_board_numbers_its_boot_cpu_0(rig, monkeypatch, tmp_path):
    monkeypatch.setattr(board, "RUNNING_TREE", "board")
    monkeypatch.setattr(board, "RUNNING_CPUS", "cpus")
    (tmp_path / "cpus/cpu0").mkdir(parents=True)
    (tmp_path / "cpus/cpu0/of_node").symlink_to("../../base/cpus/cpu@100")
    rig.put(config=cell(cpus=[1, 2]))
    assert rig.run("-w out").status == 0
    assert rig.tree.children("/cpus") == ["cpu@0", "cpu@2"]


def test_memory_is_all_ram_that_no_later_region_covers(rig):
    unloadable = d.Region(0x70000000, 1 << 32, MIB, LINUX_RAM & ~d.LOADABLE)
    shared = bank(0x60000000, flags=LINUX_RAM | d.ROOTSHARED)
    rig.generate(cell(LOADER_RAM, bank(0x7F000000), unloadable, shared, d.COMM))
    assert rig.tree.cells("/memory", "reg") == [
        *(0, 0x7F000000, 0, 16 * MIB),
        *(0, 0x80001000, 0, 48 * MIB - d.PAGE),
        *(1, 0, 0, MIB),
    ]


@pytest.mark.parametrize(
    "text", ['"; x = <1>; //', "a\\n\\", "caf\xe9 \udcff", "a\r\nb", "0x10", "-s"]
)
def test_names_and_command_lines_stay_text(rig, text):
    rig.put(config=cell(name=text.encode(errors="surrogateescape")))
    assert rig.run("--board-dtb board -w out -c", text).status == 0
    assert rig.tree.text("/chosen", "bootargs") == text
    assert rig.tree.text("/", "model") == f"Cellblock cell {text}"


def test_a_uart_behind_two_buses_with_its_clocks(rig):
    moved = replace(d.device(UART1), virt_start=0x1C000000)
    assert rig.generate(having(moved, irqs=[42], records=None)) == []
    tree, uart = rig.tree, "/serial@1c000000"
    tree.source()
    assert tree.names(uart) == {"compatible", "reg", "interrupts", "clocks", "dma-coherent"}
    assert tree.cells(uart, "reg") == [0, 0x1C000000, 0, 0x100]
    assert tree.cells(uart, "interrupts") == [0, 10, 4]
    (half,) = tree.cells(uart, "clocks")
    (oscillator,) = tree.cells(f"/clock-{half:x}", "clocks")
    assert tree.cells(f"/clock-{oscillator:x}", "clock-frequency") == [48000000]
    assert tree.text("/aliases", "serial0") == uart
    assert tree.text("/chosen", "stdout-path") == "serial0:9600n8"


@pytest.mark.parametrize(("console", "first"), [(0, 0x9000000), (0x9000000,) * 2, (UART2,) * 2])
def test_the_configs_console_is_the_first_uart(rig, console, first):
    config = having(UART1, UART2, irqs=[42, 43], console=replace(d.PL011, address=console))
    assert rig.generate(config) == []
    assert rig.tree.text("/aliases", "serial0") == f"/serial@{first:x}"
    assert len(rig.tree.names("/aliases")) == 3
    assert "spi@a002000" not in rig.tree.children()


def test_a_device_keeps_its_buses_view_of_memory(rig):
    changes = """
        &{/soc} { dma-ranges = <0x40000000 2 0 0x20000000>; };
        &{/soc/bus@2000000} { dma-ranges = <0 0x50000000 0x40000000>; };"""
    rig.put(board=dtb(samples.BOARD + changes))
    assert rig.generate(having(CAN, irqs=[47])) == []
    rig.tree.source()
    assert rig.tree.children("/bus-a005200") == ["can@a005200"]
    assert rig.tree.cells("/bus-a005200", "dma-ranges") == [0, 0, 2, 0x10000000, 0, 0x10000000]


def test_the_emulated_uart_beats_a_console_without_clocks(rig):
    rig.put(board=dtb(samples.BOARD + "&uart1 { clocks = <&ccm 1>; };"))
    (warning,) = rig.generate(having(UART1, irqs=[42], console=replace(d.PL011, address=UART1)))
    assert "loses its clocks" in warning
    assert rig.tree.text("/aliases", "serial0") == "/serial@9000000"


def test_the_whole_boards_tree_draws_a_warning(rig):
    assert "the tree has 4 CPUs, and the cell 2;" in rig.run("-d board -w out").stderr


def test_a_wakeup_controller_is_bypassed(rig):
    changes = """
        / { gpc: gpc { compatible = "fsl,imx8mq-gpc"; #interrupt-cells = <3>; }; };
        &uart1 { interrupt-parent = <&gpc>; interrupts = <0 26 4>; };"""
    rig.put(board=dtb(samples.BOARD + changes))
    assert rig.generate(having(UART1, irqs=[58])) == []
    assert rig.tree.cells("/serial@a001000", "interrupts") == [0, 26, 4]


def test_a_disabled_device_with_all_that_it_needs(rig):
    assert rig.generate(having(CCM, GPIO, I2C, irqs=[44, 45])) == []
    tree, i2c = rig.tree, "/i2c@a004000"
    tree.source()
    assert "status" not in tree.names(i2c)
    assert tree.cells(i2c, "interrupts") == [0, 13, 4]
    assert tree.cells(i2c, "clocks") == [*tree.cells("/ccm@a000000", "phandle"), 7]
    gpio = tree.cells("/gpio@a003000", "phandle")
    assert tree.cells(f"{i2c}/sensor@48", "interrupts-extended") == [*gpio, 5, 2]


def test_a_device_whose_suppliers_stay_with_root(rig):
    clocks, interrupt = rig.generate(having(I2C, irqs=[45]))
    assert "i2c@104000 loses its clocks, since the cell lacks /soc/bus@2000000/ccm@100000" in clocks
    assert "the cell lacks /soc/bus@2000000/gpio@103000, its interrupt controller" in interrupt
    rig.tree.source()
    assert not {"clocks", "clock-names"} & rig.tree.names("/i2c@a004000")


@pytest.mark.parametrize(
    ("config", "nodes", "warning"),
    [
        (having(CAN, irqs=[47]), {"can@a005200"}, ""),
        (having(d.device(CAN, 0x200), irqs=[46, 47]), {"can@a005000"}, ""),
        (having(d.device(CAN, 0x100), irqs=[46]), set(), ""),
        (having(d.shared(CAN), irqs=[46]), set(), ""),
        (
            having(CAN),
            set(),
            "can@105000 is not in the cell's tree: the cell lacks its interrupt 46",
        ),
        (having(UART2, console=replace(d.PL011, address=UART2)), {"serial@a002000"}, "no input"),
        (having(records=[d.emulated_uart()]), set(), "the UART has no interrupt"),
        (linked(irqs=[141]), {PCI[1:]}, "ivshmem device 0x0 needs interrupt 140"),
        (linked(device=d.LINK.device(2, vectors=2)), {PCI[1:]}, "uses MSI-X"),
    ],
    ids=itertools.count(),
)
def test_a_device_needs_all_its_registers_and_interrupts(rig, config, nodes, warning):
    warnings = rig.generate(config)
    assert set(rig.tree.children()) == ALWAYS | EMULATED | nodes
    assert [warning in line for line in warnings] == [True] * bool(warning)


def test_no_console(rig):
    (warning,) = rig.generate(cell(records=None))
    assert warning.startswith("Linux will have no console")


def test_the_pci_host(rig):
    assert rig.generate(linked()) == []
    tree = rig.tree
    tree.source()
    (gic,) = tree.cells(GIC, "phandle")
    assert tree.cells(PCI, "reg") == [0, d.ECAM, 0, MIB]
    assert tree.cells(PCI, "ranges") == [0x2000000, 0, d.ECAM + MIB, 0, d.ECAM + MIB, 0, MIB]
    routes = [[0, 0, 0, 1 + pin, gic, 0, 108 + pin, 1] for pin in range(4)]
    assert tree.cells(PCI, "interrupt-map") == list(itertools.chain(*routes))
    assert tree.cells(PCI, "linux,pci-domain") == [1]


def test_its_window_avoids_the_cells_regions(rig):
    rig.generate(linked(d.shared(d.ECAM + MIB, MIB + d.PAGE)))
    assert rig.tree.cells(PCI, "ranges")[2] == d.ECAM + 3 * MIB


def test_a_bus_inside_the_redistributors_range_shortens_that(rig):
    rig.put(system=replace(d.LINKED_SYSTEM, pci_mmconfig_base=0x8E00000, pci_domain=0xFFFF))
    rig.generate(linked())
    assert rig.tree.cells(GIC, "reg")[4:] == [0, d.GICR, 0, 0x8E00000 - d.GICR]
    assert "linux,pci-domain" not in rig.tree.names("/pci@8e00000")


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({}, "", "there is no absent to generate a tree from; pass the cell's tree with --dtb"),
        ({}, "--board-dtb own", "own: the board's tree has no GIC"),
        ({"config": cell(cpus=[4])}, "--board-dtb board", "has CPU 4, and the board has 4 CPUs"),
        ({"config": linked()}, "--board-dtb board", "name that config with --sysconfig"),
        (
            {"config": linked(), "system": d.System()},
            "--board-dtb board --sysconfig system",
            "no PCI",
        ),
        ({}, "--board-dtb board --sysconfig config", "config: not a system config"),
    ],
    ids=itertools.count(),
)
def test_what_generating_needs(rig, monkeypatch, files, options, words):
    monkeypatch.setattr(board, "RUNNING_TREE", "absent")
    rig.put(**files)
    assert words in rig.refusal(options)


def test_a_users_tree_changes_only_in_memory_and_chosen(rig):
    def tree(chosen, memory):
        return f"""/dts-v1/; /memreserve/ 0x91000000 0x1000;
            / {{ #address-cells = <1>; #size-cells = <1>;
                chosen {{ bootargs = "kept"; {chosen} }};
                a {{ empty; bytes = [01 02 03]; b {{ c = "d", "e"; }}; }};
                {memory} }};"""

    stale = 'memory@0 { device_type = "memory"; reg = <0 0x1000>; }; memory { };'
    rig.put(
        own=dtb(tree("linux,initrd-start = <1>; linux,initrd-end = <2>;", stale), "-b7", "-p999")
    )
    assert rig.run("-d own -w out").status == 0
    memory = f'memory {{ device_type = "memory"; reg = <{RAM_START} {64 * MIB}>; }};'
    rig.put(expected=dtb(tree("", memory)))
    assert rig.tree.source() == samples.TreeFile(rig.directory / "expected").source()
    assert rig.get("out")[28:32] == bytes([0, 0, 0, 7])


def with_nodes(text):
    return f"/dts-v1/; / {{ #address-cells = <1>; #size-cells = <1>; {text} }};"


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        (with_nodes('cpus { cpu@0 { compatible = "sifive,u54", "riscv"; }; };'), "for RISC-V"),
        (with_nodes('cpus { cpu@0 { compatible = "arm,cortex-a7"; }; };'), "for 32-bit Arm"),
        (with_nodes("images { }; configurations { };"), "a FIT image"),
        (with_nodes("fragment@0 { __overlay__ { }; };"), "an overlay"),
        (with_nodes("n { " * 70 + "}; " * 70), "nested more than 62 deep"),
        ("/dts-v1/; / { #size-cells = <0>; };", "cannot describe the RAM at 0x90000000"),
        (with_nodes(f'big = "{"x" * 2 * MIB}";'), "and Linux takes 2097152"),
        (samples.MINIMAL_TREE.encode(), 'compile it with "dtc -O dtb"'),
        (samples.image(), "this is an arm64 kernel, not a device tree"),
        (b"\xd0\x0d\xfe\xed\0\0\1\0", "truncated: it has 8 bytes, and its header calls for 256"),
        (b"\xd0\x0d\xfe\xed\0\0\0\x40".ljust(64, b"\0"), "damaged (FDT_ERR_BADVERSION)"),
    ],
    ids=itertools.count(),
)
def test_bad_trees(rig, tree, words):
    rig.put(own=dtb(tree) if isinstance(tree, str) else tree)
    assert rig.refusal().startswith("own: ")
    assert words in rig.refusal()


def test_psci_through_hvc_gets_a_warning(rig):
    rig.put(own=dtb(with_nodes('psci { method = "hvc"; };')))
    assert 'warning: /psci has the method "hvc"' in rig.run("-d own -w out").stderr


@pytest.mark.parametrize("option", ["-d", "--sysconfig system --board-dtb"])
def test_a_damaged_tree_gives_a_tree_or_one_line(rig, option):
    generator, statuses = random.Random(1), set()
    rig.put(config=linked(d.device(CCM, MIB), irqs=range(42, 48)))
    for _ in range(150):
        data = bytearray(compiled(samples.BOARD))
        for _ in range(generator.randint(1, 4)):
            data[generator.randrange(len(data))] = generator.choice([0, 1, 2, 3, 9, 0x80, 0xFF])
        rig.put(board=data)
        outcome = rig.run(f"{option} board -w out")
        assert "internal error" not in outcome.stderr
        assert "; " in outcome.stderr.splitlines()[-1] if outcome.status else outcome.stdout
        statuses.add(outcome.status)
    assert statuses == {0, 1}
