# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse config create` on an invented board, and on some of Debian's."""

import itertools
import random
import subprocess

import pytest

from ci import descriptors as d
from ci import survey
from pyjailhouse import abi

from .bringup_rig import BOARD, Rig, compiled, irqs, regions
from .compiler import INCLUDES
from .linux_samples import dtb

REGISTERS = d.READ | d.WRITE | d.IO
RAM = d.READ | d.WRITE | d.EXECUTE | d.DMA
GICV2 = """&gic { compatible = "arm,gic-400"; reg = <%s>; };"""


@pytest.fixture
def rig(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path)


def test_root_gets_the_whole_board(rig):
    rig.create()
    system = rig.system
    assert (system.root_cell.name, system.root_cell.cpus) == ("rocket", [0, 1, 2, 3])
    assert (system.arm_gicd_base, system.arm_gicr_base) == (0x2000000, 0x2100000)
    assert (system.arm_gic_version, system.arm_maintenance_irq) == (3, 24)
    assert irqs(system.root_cell) == list(range(32, 1020))
    memory = system.hypervisor_memory
    assert (memory.phys_start, memory.size) == (0xBDC00000, 4 * d.MIB)
    assert regions(system.root_cell) == {
        **{0x30000000 + n * 0x10000: (0x1000, REGISTERS) for n in (0, 1, 2, 3, 4, 6)},
        0x30050000: (0x8000, d.READ | d.WRITE),
        0x30804000: (0x1000, REGISTERS),
        0x50000000: (0x1000000, REGISTERS),
        0x58000000: (0x1000000, REGISTERS),
        0x70000000: (0x100000, RAM),
        0x80000000: (0x39000000, RAM),
        0xB9000000: (76 * d.MIB, RAM),
        0xBE000000: (0x2000000, RAM),
        0x900000000: (1 << 32, d.READ | d.WRITE),
    }
    source = (rig.directory / "out.c").read_text()
    assert "/* gpio@30000, pwm@30100 */\n\t\tDEVICE(0x30030000, 0x1000),\n" in source
    assert (
        ".address = 0x30010000,\n\t\t\t.size = 0x100,\n\t\t\t.type = JAILHOUSE_CON_TYPE_8250"
        in source
    )


def test_its_instructions_set_aside_what_it_uses(rig):
    text = rig.create("--cell a --device serial1 --cell b --linux --link root,b")
    first = rig.system
    assert "  kvm-arm.mode=none id_aa64mmfr1.vh=0 clk_ignore_unused\n" in text
    assert '&{/soc/serial@20000} { status = "disabled"; };' in text
    [limit] = [word for word in text.split() if word.startswith("mem=")]
    fragment = "".join(
        line + "\n" for line in text.partition("tree:")[2].split("\n") if line[:2] == "  "
    )

    # A board that boots in either way needs no more, and gets the same configs.
    for change in (fragment, f'/ {{ chosen {{ bootargs = "quiet {limit}"; }}; }};'):
        text = rig.create("--cell a --device serial1 --cell b --linux --link root,b", change=change)
        assert "Set aside" not in text
        assert rig.system.hypervisor_memory.phys_start == first.hypervisor_memory.phys_start
        assert regions(rig.system.root_cell) == regions(first.root_cell)


@pytest.mark.parametrize("node", ["/soc", "/soc/i2c@60000", "/soc/i2c@60000/rtc@51"])
def test_supplies_above_and_below_a_device_stay_on(rig, node):
    change = f"&{{{node}}} {{ clocks = <&ccm 2>; power-domains = <&ccm>; }};"
    text = rig.create("--cell a --device i2c", change=change)
    assert " clk_ignore_unused pd_ignore_unused\n" in text
    assert text.count("disabled") == 1


def test_a_reservation_of_anothers_is_left_alone(rig):
    change = "&reserved { hyp@90000000 { reg = <0 0x90000000 0 0x10000000>; no-map; }; };"
    assert "Set aside the RAM at 0xb9000000-0xbdffffff" in rig.create(change=change)


def test_a_memory_controller_is_a_device(rig):
    rig.create(change="/ { memory-controller@1080000 { reg = <0 0x1080000 0 0x1000>; }; };")
    assert regions(rig.system.root_cell)[0x1080000] == (0x1000, REGISTERS)


@pytest.mark.parametrize("count", [1, 2])
def test_a_second_its_is_switched_off(rig, count):
    nodes = "".join(f'its{n} {{ compatible = "arm,gic-v3-its"; }};' for n in range(count))
    assert ("irqchip.gicv3_nolpi=1" in rig.create(change=f"&gic {{ {nodes} }};")) == (count > 1)


def test_cells_get_what_is_asked_and_the_rest_is_chosen(rig):
    rig.create("--cell a --memory 1M --cell b --cpus 3 --cell c --linux --cpus 1 --link b,c:8K")
    a, b, c = map(rig.cell, "abc")
    assert (a.cpus, b.cpus, c.cpus) == ([2], [3], [1])
    assert [(r.virt_start, r.size) for r in a.memory_regions] == [(0, d.MIB), (1 << 31, 0x1000)]
    linux = c.memory_regions[0]
    assert linux.is_ram()
    assert (linux.virt_start, linux.size) == (linux.phys_start, 256 * d.MIB)
    assert c.cpu_reset_address == linux.virt_start
    assert [len(config.ivshmem_devices) for config in (rig.system.root_cell, a, b, c)] == [
        0,
        0,
        1,
        1,
    ]
    assert b.memory_regions[-1].size == 0x2000
    used = {42, 43, 70, 71, 72}
    assert all(used.isdisjoint(irqs(cell)) for cell in (a, b, c))

    files = ["out.cell", "out-a.cell", "out-b.cell", "out-c.cell", "--dtb", "board.dtb"]
    assert rig.jailhouse("config", "check", *files).stdout == "0 errors, 0 warnings\n"


def test_ram_that_does_not_fit_below_the_gic_lies_elsewhere(rig):
    outcome = rig.run("--cell a --memory 48M")
    low, high = rig.cell("a").memory_regions[:2]
    assert (low.virt_start, low.size, high.size) == (0, 32 * d.MIB, 16 * d.MIB)
    assert f"sees the other 16 MiB at {high.virt_start:#x}" in outcome.stderr


@pytest.mark.parametrize(
    "name",
    [
        *("serial1", "uart1", "&uart1", "/soc/serial@20000", "serial@20000", " serial@20000 "),
        *("30020000.serial", "0x30020000", "/proc/device-tree/soc/serial@20000/"),
    ],
)
def test_a_device_goes_by_any_of_its_names(rig, name):
    rig.create("--cell a --device", name)
    cell = rig.cell("a")
    assert regions(cell)[0x30020000] == (0x1000, REGISTERS)
    assert 43 in irqs(cell)
    assert (cell.console.address, cell.console.type) == (0x30020000, 8)


def test_a_device_is_followed_through_buses_and_an_interrupt_map(rig):
    rig.create("--cell a --device can")
    assert regions(rig.cell("a"))[0x30804000] == (0x1000, REGISTERS)
    assert 71 in irqs(rig.cell("a"))


def test_what_a_device_shares_stays_with_root(rig):
    outcome = rig.run("--cell a --device pwm --device adc")
    assert regions(rig.cell("a"))[0x30030100] == (0x20, REGISTERS | 0xF0000)
    assert 72 not in irqs(rig.cell("a"))
    assert "shares interrupt 72 with /soc/gpio@30000" in outcome.stderr
    assert "the interrupt of /soc/adc@40000 goes through /soc/gpio@30000" in outcome.stderr


def test_devices_that_go_together_keep_what_they_share(rig):
    rig.create("--cell a --device pwm --device gpio --device adc")
    assert 72 in irqs(rig.cell("a"))
    assert regions(rig.cell("a"))[0x30030000][0] == 0x120


def test_another_use_of_the_same_registers_is_named(rig):
    change = '&soc { spi@60000 { compatible = "acme,spi"; reg = <0x60000 0x1000>; }; };'
    warning = rig.run("--cell a --device spi", change=change).stderr
    assert "/soc/spi@60000 has registers of /soc/i2c@60000, and Linux faults" in warning
    rig.create("--cell a --device spi --device i2c", change=change)


@pytest.mark.parametrize(("parent", "size"), [("syscon", 0x20), ("simple-bus", 0x1000)])
def test_a_part_leaves_its_parent_the_rest_of_the_page(rig, parent, size):
    change = f"""&soc {{ control@70000 {{
        compatible = "{parent}"; reg = <0x70000 0x1000>;
        #address-cells = <1>; #size-cells = <1>; ranges = <0 0x70000 0x1000>;
        counter@0 {{ compatible = "acme,counter"; reg = <0 0x20>; }};
    }}; }};"""
    rig.create("--cell a --device counter", change=change)
    assert regions(rig.cell("a"))[0x30070000][0] == size


@pytest.mark.parametrize(
    "pool",
    [
        "ti,interrupt-ranges = <0 50 22>",
        "marvell,spi-ranges = <50 22>",
        "marvell,spi-base = <50 58 66>",
    ],
)
def test_spare_interrupts_avoid_what_routers_hand_out(rig, pool):
    rig.create("--cell a", change=f"&soc {{ router {{ {pool}; }}; }};")
    assert irqs(rig.cell("a")) == [49]


@pytest.mark.parametrize(
    ("reg", "bases"),
    [
        ("0 0x2001000 0 0x1000 0 0x2002000 0 0x100", (0x2001000, 0x2002000, 0x2004000, 0x2006000)),
        (
            " ".join(f"0 0x20{n}0000 0 0x{min(n, 2)}0000" for n in (1, 2, 4, 6)),
            (0x2010000, 0x202F000, 0x2040000, 0x206F000),
        ),
    ],
)
def test_gicv2(rig, reg, bases):
    rig.create("--cell a", change=GICV2 % reg)
    assert rig.system.arm_gic_version == 2
    assert ("The tree lacks these two" in (rig.directory / "out.c").read_text()) == (len(reg) < 50)
    assert tuple(getattr(rig.system, f"arm_gic{part}_base") for part in "dchv") == bases


def test_a_memory_map_stands_in_for_the_boot_loader(rig):
    change = "&ram { reg = <0 0x80000000 0 0>; };"
    assert "no memory node with a size" in rig.refusal(change=change)
    rig.create("--memory-map 0x80000000+1G --memory-map 2G@0x100000000", change=change)
    assert rig.system.hypervisor_memory.phys_start == 0x17FC00000


def test_psci_that_the_firmware_adds(rig):
    change = '&cpu0 { enable-method = "spin-table"; };'
    assert "--psci" in rig.refusal(change=change)
    rig.create("--psci", change=change)


def test_jailhouses_options(rig):
    rig.create("-t /nowhere -c none --mem-hv 6M --mem-inm=10M")
    assert rig.system.hypervisor_memory.size == 6 * d.MIB
    assert regions(rig.system.root_cell)[0xBD000000] == (10 * d.MIB, RAM)
    assert ".debug_console" not in (rig.directory / "out.c").read_text()


@pytest.mark.parametrize(
    ("options", "change", "words"),
    [
        ("", '&gic { compatible = "acme,intc"; };', "board.dtb: the board's tree has no GIC"),
        ("", '&psci { status = "disabled"; };', "board.dtb: the tree has no PSCI"),
        ("", '&psci { method = "hvc"; };', "another hypervisor holds EL2"),
        ("", '&psci { compatible = "arm,psci"; cpu_on = <5>; };', "PSCI 0.1"),
        ("", GICV2 % "0 0x2000000 0 0x1000 0 0x2010000 0 0x1000", "gich_base and gicv_base"),
        ("", "&gic { #redistributor-regions = <2>; };", "several regions"),
        ("--cell a --device serial", "", "2 devices are called"),
        ("--cell a --device serial@20001", "", "did you mean /soc/serial@20000?"),
        ("--cell a --device ''", "", 'has no device ""'),
        ("--cell a --device /soc/i2c@60000/rtc@51", "", "name its controller, /soc/i2c@60000"),
        ("--cell a --device gic", "", "is RAM or the GIC"),
        ("--cell a --device pcie", "", "is a PCI host"),
        ("--cell a --device can --cell b --device can", "", "both have can"),
        ("--cell a --cpus 2 --cell b --cpus 2", "", 'cell "b": CPU 2 belongs to cell "a"'),
        ("--cell a --cpus 4", "", "CPU 4 does not exist"),
        ("--cell a --cpus 0-3", "", "last CPU"),
        ("--cell a --cell b --cell c --cell d", "", 'cell "d" needs a CPU'),
        ("--cell a --memory 1G", "", "can spare 928 MiB"),
        ("--cell a --mem-inmates 2M", "", "need 16 MiB; raise --mem-inmates"),
        ("--cell a --cell a", "", "choose another name"),
        ("--cell rocket", "", "already exists"),
        ("--cell ''", "", "has 0 bytes"),
        ("--cell " + "é" * 16, "", "has 32 bytes"),
        ("--cell a/b --cell a.b", "", "the same file name"),
        ("--cell a --link a,b", "", 'names "b", which is no cell; choose from: root, a'),
        ("--cell a --link a,a", "", "2 to 12 different cells"),
        ("--cell a --link root,a:1", "", "less than a page"),
        ("--cell a" + " --link root,a" * 17, "", "17 links"),
        ("-c adc", "", "is no UART"),
    ],
)
def test_refusals(rig, options, change, words):
    assert words in rig.refusal(options, change=change)


def test_an_option_needs_its_cell(rig):
    assert rig.run("--cpus 3 --cell a").error.endswith("comes after the --cell that it describes")


def test_names_stay_text(rig):
    names = ['*/ #error "x" /*', "a??/\n\x1b[2J\\", "../../é\udcff"]
    model = '/ { model = "*/*/ \\x1b ??/\\n#error \\\\"; };'
    words = [word for name in names for word in ("--cell", name)]
    rig.create("", *words, "--link", f"root,{names[0]}", change=model)
    sources = sorted(rig.directory.glob("out*.c"))
    assert len(sources) == 4
    for source in sources:
        assert source.read_text("ascii").replace("\t", "").replace("\n", "").isprintable()
        command = ["gcc", "-Wall", "-Wextra", "-Werror", "-trigraphs", *INCLUDES, "-c", source]
        subprocess.run([*command, "-o", "x.o"], check=True)
        subprocess.run(["objcopy", "-Obinary", "-j.data", "x.o", "x"], check=True)
        assert (rig.directory / "x").read_bytes() == source.with_suffix(".cell").read_bytes()


def test_damaged_trees_get_configs_or_a_reason(rig):
    good, rng, statuses = compiled(BOARD, "-@"), random.Random(4), set()
    for _ in range(150):
        data = bytearray(good)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(14, len(data) // 4) * 4
            # Values rather than structure, or libfdt would refuse nearly all.
            if data[at : at + 4] not in (b"\0\0\0\1", b"\0\0\0\2", b"\0\0\0\3"):
                value = rng.choice([0, 1, 2, 5, 0xFFFF, 0xFFFFFFFF, rng.getrandbits(32)])
                data[at : at + 4] = value.to_bytes(4, "big")
        (rig.directory / "bad.dtb").write_bytes(data)
        cells = ["--cell", "a", "--device", "can", "--cell", "b", "--linux", "--link", "root,a"]
        outcome = rig.jailhouse("config", "create", "--dtb", "bad.dtb", "out.c", *cells)
        assert "internal error" not in outcome.stderr
        statuses.add(outcome.status)
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (compiled(BOARD)[:200], "it is truncated"),
        (BOARD.encode(), "a tree's source"),
        (bytes(d.Cell()), "this is a .cell file, not a device tree"),
        (dtb("/dts-v1/; / { };"), "no GIC"),
    ],
    ids=["truncated", "source", "config", "empty"],
)
def test_files_that_are_no_boards_tree(rig, data, words):
    (rig.directory / "x").write_bytes(data)
    assert words in rig.jailhouse("config", "create", "--dtb", "x", "out.c").error


def test_random_wishes_never_conflict(rig):
    rng = random.Random(2)
    for _ in range(25):
        names = ["a", "b", "c"][: rng.randint(1, 3)]
        words = []
        for name in names:
            is_linux = rng.randint(0, 1)
            size = rng.choice([4, 100, 2048, 9000, 30000]) + 50000 * is_linux
            words += ["--cell", name, "--memory", f"{size}K", *["--linux"] * is_linux]
        for _ in range(rng.randint(0, 2)):
            peers = rng.sample(["root", *names], rng.randint(2, len(names) + 1))
            words += ["--link", f"{','.join(peers)}:{rng.choice([4, 64, 1024, 3000])}K"]
        rig.create("", *words)  # with no warning from the checker
        own = [
            region
            for name in names
            for region in rig.cell(name).memory_regions
            if region.flags & abi.MEM_LOADABLE
        ]
        pairs = itertools.combinations([*own, rig.system.hypervisor_memory], 2)
        assert not any(one.phys_overlaps(other) for one, other in pairs)


@pytest.mark.thorough
def test_a_sample_of_debians_trees():
    verdicts = [survey.judge(tree) for tree in survey.trees()[::40]]
    outcomes = [outcome for verdict in verdicts for outcome in verdict if outcome]
    assert set(outcomes) <= {survey.WORKS, *survey.REASONS}
    assert outcomes.count(survey.WORKS) > len(verdicts) * 3 // 4


def test_an_edited_config_is_kept(rig, jailhouse):
    rig.create()
    source = rig.directory / "out.c"
    generated = source.read_text()
    for number in (1, 2):
        source.write_text(f"{generated}/* edit {number} */\n")
        outcome = jailhouse("config", "create", "--dtb", "board.dtb", "out.c")
        assert f"is kept as out.c.~{number}~" in outcome.stderr
    assert source.read_text() == generated
    assert (rig.directory / "out.c.~1~").read_text().endswith("/* edit 1 */\n")
    assert "name the C file, out.c;" in jailhouse("config", "create", "out.cell").error


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ("--cell a --device serial1 --cell b --device serial1", 1, '"a" and "b" both have serial1'),
        ("--cell a --cpus 3 --cell b --cpus 2-3", 1, "change that cell"),
        ("--cell a --device serial0", 0, "serial0 is the machine's console"),
        ("--cell a --device /dev/ttyS0", 1, "(serial0, serial1"),
        ("--cell a --linux --memory 16M", 0, "raise --memory"),
        ("--mem-hv 64K", 1, "too little for any board"),
    ],
)
def test_wishes_that_would_not_work(rig, jailhouse, options, status, text):
    rig.create()
    outcome = jailhouse("config", "create", "--dtb", "board.dtb", "new.c", *options.split())
    assert outcome.status == status
    assert text in outcome.stderr
