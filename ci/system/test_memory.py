# SPDX-License-Identifier: GPL-2.0-only
"""Nobody reaches another's memory, and an attempt stops only the one who made it."""

import signal
from typing import NamedTuple

import pytest

from ci.descriptors import (
    EXECUTE,
    IO,
    KIB,
    LOADABLE,
    MIB,
    NO_HUGEPAGES,
    PAGE,
    READ,
    WRITE,
    Region,
    device,
    shared,
)
from ci.ports import ARM64, X86
from ci.system.puppet import IMAGE, SPARE, WINDOW, Stage

pytestmark = pytest.mark.usefixtures("port")

NO_DEVICE = 0x0B000000
SECRET = 0x5EC2E7


class Processor(NamedTuple):
    upper_half: int
    """Of the address space."""
    walk: str
    """The kind of access that a table walk counts as."""
    undecoded: tuple[str, str]
    """Stores whose size the hypervisor does not learn."""
    echo: int
    """Code that returns its argument."""
    marks_at_entry: str
    kernel_status: int
    """Of a process for which Linux makes a forbidden access. With 0, the call just fails."""
    kernel_says: str


PROCESSORS = {
    "arm64": Processor(
        upper_half=0xFFFF << 48,
        walk="read",
        undecoded=("store_pair", "zero_line"),
        echo=0xD65F03C0,
        marks_at_entry="scribble",
        kernel_status=-signal.SIGSEGV,
        kernel_says="synchronous external abort",
    ),
    "x86": Processor(
        upper_half=0xFFFF8 << 44,
        walk="write",
        undecoded=("store_vector", "store_string"),
        echo=0xC3F88948,
        marks_at_entry="mark_entry",
        kernel_status=0,
        kernel_says="general protection fault",
    ),
    "riscv": Processor(
        upper_half=0x3FFFFFF << 38,
        walk="read",
        undecoded=("store_atomic", "zero_line"),
        echo=0x8067,
        marks_at_entry="mark_entry",
        kernel_status=0,
        kernel_says="unhandled signal 11",
    ),
}


@pytest.fixture
def processor(port):
    return PROCESSORS[port.name]


def facts(record):
    return tuple(record[key] for key in ("cause", "access", "address", "size", "pc"))


@pytest.mark.parametrize(
    "owner",
    [
        "cell",
        *(pytest.param(name, marks=pytest.mark.once) for name in ("linux", "free")),
        "hypervisor",
    ],
)
def test_foreign_memory_parks_one_cpu_at_a_time(stage, port, processor, owner):
    bystander = stage.start("bystander", [3])
    cell = stage.start("intruder", [1, 2])
    action = {name: cell.address_of(name) for name in ("load32", "store64")}
    bystander[3].call("store64", bystander.origin + 0x80008, SECRET)
    page = {
        "cell": bystander.ram + 0x80000,
        "linux": port.linux_ram,
        "free": stage.spare,
        "hypervisor": port.firmware,
    }[owner]
    at = page + 8

    assert facts(cell[2].fault("load32", at)) == ("unmapped", "read", at, 4, action["load32"])
    assert cell[1].responds()
    assert (cell.state, cell.show()["failed_cpus"]) == ("running", [2])
    assert facts(cell[1].fault("store64", at)) == ("unmapped", "write", at, 8, action["store64"])
    assert (cell.state, cell.show()["failed_cpus"]) == ("failed", [1, 2])

    cell.start()
    assert (cell.state, cell.show()["failed_cpus"]) == ("running", [])
    assert facts(cell[1].fault(at)) == ("unmapped", "execute", at, None, at)
    cell[2].call("use_table", page)
    walk = cell[2].fault("store64", processor.upper_half)
    assert facts(walk) == ("unmapped", processor.walk, page, None, action["store64"])

    cell.start()
    wide, wider = processor.undecoded
    assert facts(cell[1].fault(wide, at))[:4] == ("unmapped", "write", at, None)
    assert facts(cell[2].fault(wider, page))[:4] == ("unmapped", "write", page, None)

    assert cell.show()["num_faults"] == 6
    assert f"execute at {at:#x}" in stage.output("cell console intruder")
    assert bystander[3].call("load64", bystander.origin + 0x80008) == SECRET
    assert (bystander.state, bystander.show()["num_faults"]) == ("running", 0)


@pytest.mark.once
def test_loading_clears_a_failure(stage, port):
    cell = stage.start("cell", [3])
    cell[3].fault("load8", port.linux_ram)
    cell.load()
    assert (cell.state, cell.show()["failed_cpus"]) == ("shut down", [])


@pytest.mark.parametrize("flags", [0, NO_HUGEPAGES])
def test_a_region_ends_where_its_config_says(stage, flags):
    """It has a page, a block and a page."""
    first, size = 2 * MIB - PAGE, 2 * MIB + 2 * PAGE
    window = stage.window
    region = Region(stage.spare + first, window + first, size, READ | WRITE | flags)
    offsets = [first, 2 * MIB, 4 * MIB - 8, first + size - 8]
    for offset in offsets:
        stage.root.poke(stage.spare + offset, [offset])
    cell = stage.start("cell", [1, 2, 3], [region])

    assert [cell[1].call("load64", window + offset) for offset in offsets] == offsets
    end = window + first + size
    assert cell[1].fault("load8", window + first - 1)["address"] == window + first - 1
    assert cell[2].fault("load64", end - 4)["address"] == end
    elsewhere = stage.port.seen(WINDOW, stage.spare)
    assert cell[3].fault("load8", elsewhere + first)["cause"] == "unmapped"


def test_permissions(stage, port, processor):
    read_only, write_only, io, code = (stage.window + n * PAGE for n in range(4))
    regions = [
        Region(stage.spare, read_only, PAGE, READ),
        Region(stage.spare + PAGE, write_only, PAGE, WRITE),
        Region(stage.spare + 2 * PAGE, io, PAGE, READ | WRITE | IO),
        Region(stage.spare + 3 * PAGE, code, PAGE, READ | EXECUTE),
    ]
    for region in regions:
        stage.root.poke(region.phys_start, [processor.echo, SECRET])
    cell = stage.start("cell", [1, 2, 3], regions)
    action = {name: cell.address_of(name) for name in ("load8", "store16")}

    assert cell[1].call(code, 7) == 7
    if port is not X86:
        cell[1].call("store64", write_only, 1)
    record = cell[1].fault("store16", read_only + 10, 1)
    assert facts(record) == ("permission", "write", read_only + 10, 2, action["store16"])
    record = cell[2].fault("load8", write_only + 1)
    assert facts(record) == ("permission", "read", write_only + 1, 1, action["load8"])
    assert facts(cell[3].fault(io)) == ("permission", "execute", io, None, io)
    cell.start()
    assert cell[1].call("load64", read_only + 8) == SECRET
    if port is X86:
        assert cell[1].fault("store64", write_only, 1)["cause"] == "permission"


@pytest.mark.only("arm64", "elsewhere, the exit has the address")
def test_tables_that_change_under_a_fault(stage, processor):
    """The hypervisor walks them again for the address, and may then end up at no device."""
    top, below, table, block = 0x80000, 0x81000, 0x3, 0x401
    cell = stage.start(
        "cell", [2, 3], [Region(stage.spare, stage.spare, PAGE, READ), device(NO_DEVICE)]
    )
    cell[2].call("store64", below + 8, 1 << 30 | block)
    for _ in range(10):
        cell[2].begin("flip", top, below | table, NO_DEVICE | table)
        cell[3].call("use_table", top)
        record = cell[3].fault("store_during_flips", top, processor.upper_half + stage.spare)
        assert (record["cause"], record["pc"]) == ("permission", stage.root.actions["store64"])
        assert record["address"] in (stage.spare, processor.upper_half + stage.spare)
        cell.start()


def test_a_cell_has_nothing_of_a_neighbour_or_a_predecessor(stage):
    """Both use one address, and the successor has the ID and CPU of the one before it."""
    region = Region(stage.spare, stage.spare, PAGE, READ | WRITE)
    witness = stage.start("witness", [1, 2])
    owner = stage.start("owner", [3], [region])
    owner[3].call("store64", stage.spare, SECRET)
    assert witness[1].fault("load64", stage.spare)["cause"] == "unmapped"

    stage.do("cell destroy owner --keep-memory")
    assert witness[2].fault("load64", stage.spare)["cause"] == "unmapped"
    successor = stage.start("successor", [3])
    assert successor.sysfs == owner.sysfs
    assert successor[3].fault("load64", stage.spare)["cause"] == "unmapped"
    assert stage.root.peek(stage.spare, 1) == [SECRET]


@pytest.mark.once
def test_shared_memory_outlasts_one_of_its_users(stage):
    writer = stage.start("writer", [2], [shared(stage.spare)])
    reader = stage.start("reader", [3], [shared(stage.spare, flags=READ)])
    writer[2].call("store64", stage.spare, SECRET)
    assert reader[3].call("load64", stage.spare) == SECRET
    stage.do("cell destroy writer")
    assert reader[3].call("load64", stage.spare) == SECRET
    assert reader[3].fault("store64", stage.spare)["cause"] == "permission"


@pytest.mark.not_behind_pmp("root never has them, as riscv/test_pmp.py shows")
def test_root_has_loadable_regions_only_between_load_and_start(stage):
    private = Region(stage.spare, WINDOW, PAGE, READ | WRITE)
    cell = stage.create("cell", [3], [private])

    def reachable():
        return [stage.root.touch(0, at, "write") == 0 for at in (cell.ram + MIB - 8, stage.spare)]

    assert reachable() == [False, False]
    cell.load()
    assert reachable() == [True, False]
    cell.start()
    assert reachable() == [False, False]
    stage.do("cell shutdown cell")
    assert reachable() == [True, False]
    cell.start()
    assert reachable() == [False, False]
    stage.do("cell destroy cell")
    assert reachable() == [True, True]


@pytest.fixture(scope="module")
def reckless_machine(boot, port):
    """Linux without two safeguards that would hide the hypervisor's. It will have had an oops.

    Otherwise /dev/mem lacks what the driver has claimed, and each interrupt empties QEMU's TLB.
    """
    machine = boot(append="iomem=relaxed kpti=off")
    yield machine
    machine.close()


@pytest.mark.once
@pytest.mark.parametrize("owner", ["cell", "hypervisor"])
def test_root_takes_an_abort_and_keeps_its_cpu(reckless_machine, port, processor, owner):
    with Stage(reckless_machine) as stage:
        cell = stage.start("cell", [3])
        cell[3].call("store64", cell.origin + 0x80000, SECRET)
        address = cell.ram + 0x80000 if owner == "cell" else port.firmware
        for cpu, how in enumerate(["read", "write", "kernel"]):
            in_kernel = how == "kernel"
            status = stage.root.touch(cpu, address, how)
            assert status == (processor.kernel_status if in_kernel else -port.abort)
            root = stage.show("0")
            record = root["last_fault"]
            assert facts(record)[:3] == ("unmapped", "read" if in_kernel else how, address)
            assert (record["cpu"], record["pc"] >> 63) == (cpu, in_kernel)
            assert (root["state"], root["failed_cpus"]) == ("running", [])
            assert stage.root.touch(cpu, stage.spare, "read") == 0
        assert processor.kernel_says in reckless_machine.run("dmesg -c").stdout
        assert cell[3].call("load64", cell.origin + 0x80000) == SECRET


@pytest.mark.not_behind_pmp("root never has its RAM, as riscv/test_pmp.py shows")
def test_root_cannot_watch_a_cell_start(request, boot, port, processor):
    """A process keeps the page in its TLB by reading it, and must never see the first store."""
    small = Region(port.at(SPARE), 0, 64 * KIB, READ | WRITE | EXECUTE | LOADABLE)
    last_word = small.phys_start + small.size - 8
    # Elsewhere Linux isolates no page tables: QEMU's x86 CPU is an AMD.
    with Stage(request.getfixturevalue("reckless_machine") if port is ARM64 else boot()) as stage:
        entry = stage.root.actions[processor.marks_at_entry]
        config = port.cell(name="cell", regions=[small], reset_address=entry)
        stage.root.write_file("/tmp/small.cell", bytes(config).hex())
        stage.do("cell create /tmp/small.cell")
        for _ in range(10):
            stage.do(f"cell load cell {IMAGE}")
            stage.root.poke(last_word, [0])
            assert stage.root.watch_during(1, last_word, "cell", "start", "cell") == -port.abort


@pytest.mark.only("arm64", "the other ports have theirs in their test_isolation.py")
def test_forbidden_instructions(stage):
    cell = stage.start("cell", [1, 2, 3])
    for cpu, name in zip(cell.cpus, ["read_actlr", "write_actlr", "hvc_0"], strict=True):
        record = cell[cpu].fault(name)
        assert facts(record) == ("instruction", None, None, None, stage.root.actions[name])
    assert cell.state == "failed"


@pytest.mark.not_behind_pmp("nothing is remapped")
def test_40_bit_addresses(boot, port):
    """On arm64, stage 2 then starts with two tables side by side."""
    high = (1 << 39) + 2 * MIB
    with Stage(boot(qemu="-cpu cortex-a53") if port is ARM64 else boot()) as stage:
        stage.root.poke(stage.spare, [SECRET])
        cell = stage.start("cell", [2, 3], [Region(stage.spare, high, PAGE, READ | WRITE)])
        cell[2].call("map_page", high)
        assert cell[2].call("load64", high) == SECRET
        assert cell[2].fault("load64", high + PAGE)["address"] == high + PAGE
        assert cell[3].fault("load64", port.linux_ram)["address"] == port.linux_ram
        assert stage.root.touch(0, stage.spare, "read") == -port.abort
        cell.start()
        stage.do("cell destroy cell")
        assert stage.root.peek(stage.spare, 1) == [0]
        assert stage.root.touch(3, stage.spare, "read") == 0
    if port is ARM64:
        stage.machine.close()
