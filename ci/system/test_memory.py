# SPDX-License-Identifier: GPL-2.0-only
"""Nobody reaches another's memory, and an attempt stops only the one who made it."""

import signal

import pytest

from ci.descriptors import (
    EXECUTE,
    HYPERVISOR_RAM,
    IO,
    KIB,
    LOADABLE,
    MIB,
    NO_HUGEPAGES,
    PAGE,
    READ,
    WRITE,
    Cell,
    Region,
    device,
    shared,
)
from ci.system.puppet import IMAGE, SPARE, Stage

LINUX_RAM = 0x40200000
WINDOW = 0x90000000
UPPER_HALF = 0xFFFF << 48
NO_DEVICE = 0x0B000000
SECRET = 0x5EC2E7
RET = 0xD65F03C0
BUS_ERROR, OOPS = -signal.SIGBUS, -signal.SIGSEGV


def facts(record):
    return tuple(record[key] for key in ("cause", "access", "address", "size", "pc"))


@pytest.mark.parametrize("owner", ["cell", "linux", "free", "hypervisor"])
def test_foreign_memory_parks_one_cpu_at_a_time(stage, owner):
    bystander = stage.start("bystander", [3])
    cell = stage.start("intruder", [1, 2])
    action = stage.root.actions
    bystander[3].call("store64", 0x80008, SECRET)
    page = {
        "cell": bystander.ram + 0x80000,
        "linux": LINUX_RAM,
        "free": SPARE,
        "hypervisor": HYPERVISOR_RAM,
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
    walk = cell[2].fault("store64", UPPER_HALF)
    assert facts(walk) == ("unmapped", "read", page, None, action["store64"])

    cell.start()
    assert facts(cell[1].fault("store_pair", at))[:4] == ("unmapped", "write", at, None)
    assert facts(cell[2].fault("zero_line", page))[:4] == ("unmapped", "write", page, None)

    assert cell.show()["num_faults"] == 6
    assert f"execute at {at:#x}" in stage.output("cell console intruder")
    assert bystander[3].call("load64", 0x80008) == SECRET
    assert (bystander.state, bystander.show()["num_faults"]) == ("running", 0)


def test_loading_clears_a_failure(stage):
    cell = stage.start("cell", [3])
    cell[3].fault("load8", LINUX_RAM)
    cell.load()
    assert (cell.state, cell.show()["failed_cpus"]) == ("shut down", [])


@pytest.mark.parametrize("flags", [0, NO_HUGEPAGES])
def test_a_region_ends_where_its_config_says(stage, flags):
    """It has a page, a block and a page."""
    first, size = 2 * MIB - PAGE, 2 * MIB + 2 * PAGE
    region = Region(SPARE + first, WINDOW + first, size, READ | WRITE | flags)
    offsets = [first, 2 * MIB, 4 * MIB - 8, first + size - 8]
    for offset in offsets:
        stage.root.poke(SPARE + offset, [offset])
    cell = stage.start("cell", [1, 2, 3], [region])

    assert [cell[1].call("load64", WINDOW + offset) for offset in offsets] == offsets
    end = WINDOW + first + size
    assert cell[1].fault("load8", WINDOW + first - 1)["address"] == WINDOW + first - 1
    assert cell[2].fault("load64", end - 4)["address"] == end
    assert cell[3].fault("load8", SPARE + first)["cause"] == "unmapped"


def test_permissions(stage):
    read_only, write_only, io, code = (WINDOW + n * PAGE for n in range(4))
    regions = [
        Region(SPARE, read_only, PAGE, READ),
        Region(SPARE + PAGE, write_only, PAGE, WRITE),
        Region(SPARE + 2 * PAGE, io, PAGE, READ | WRITE | IO),
        Region(SPARE + 3 * PAGE, code, PAGE, READ | EXECUTE),
    ]
    for region in regions:
        stage.root.poke(region.phys_start, [RET, SECRET])
    cell = stage.start("cell", [1, 2, 3], regions)
    action = stage.root.actions

    assert cell[1].call(code, 7) == 7
    cell[1].call("store64", write_only, 1)
    record = cell[1].fault("store16", read_only + 10, 1)
    assert facts(record) == ("permission", "write", read_only + 10, 2, action["store16"])
    record = cell[2].fault("load8", write_only + 1)
    assert facts(record) == ("permission", "read", write_only + 1, 1, action["load8"])
    assert facts(cell[3].fault(io)) == ("permission", "execute", io, None, io)
    cell.start()
    assert cell[1].call("load64", read_only + 8) == SECRET


def test_tables_that_change_under_a_fault(stage):
    """The hypervisor walks them again for the address, and may then end up at no device."""
    top, below, table, block = 0x80000, 0x81000, 0x3, 0x401
    cell = stage.start("cell", [2, 3], [Region(SPARE, SPARE, PAGE, READ), device(NO_DEVICE)])
    cell[2].call("store64", below + 8, 1 << 30 | block)
    for _ in range(10):
        cell[2].begin("flip", top, below | table, NO_DEVICE | table)
        cell[3].call("use_table", top)
        record = cell[3].fault("store_during_flips", top, UPPER_HALF + SPARE)
        assert (record["cause"], record["pc"]) == ("permission", stage.root.actions["store64"])
        assert record["address"] in (SPARE, UPPER_HALF + SPARE)
        cell.start()


def test_a_cell_has_nothing_of_a_neighbour_or_a_predecessor(stage):
    """Both use one address, and the successor has the ID and CPU of the one before it."""
    region = Region(SPARE, SPARE, PAGE, READ | WRITE)
    witness = stage.start("witness", [1, 2])
    owner = stage.start("owner", [3], [region])
    owner[3].call("store64", SPARE, SECRET)
    assert witness[1].fault("load64", SPARE)["cause"] == "unmapped"

    stage.do("cell destroy owner --keep-memory")
    assert witness[2].fault("load64", SPARE)["cause"] == "unmapped"
    successor = stage.start("successor", [3])
    assert successor.sysfs == owner.sysfs
    assert successor[3].fault("load64", SPARE)["cause"] == "unmapped"
    assert stage.root.peek(SPARE, 1) == [SECRET]


def test_shared_memory_outlasts_one_of_its_users(stage):
    writer = stage.start("writer", [2], [shared(SPARE)])
    reader = stage.start("reader", [3], [shared(SPARE, flags=READ)])
    writer[2].call("store64", SPARE, SECRET)
    assert reader[3].call("load64", SPARE) == SECRET
    stage.do("cell destroy writer")
    assert reader[3].call("load64", SPARE) == SECRET
    assert reader[3].fault("store64", SPARE)["cause"] == "permission"


def test_root_has_loadable_regions_only_between_load_and_start(stage):
    private = Region(SPARE, WINDOW, PAGE, READ | WRITE)
    cell = stage.create("cell", [3], [private])

    def reachable():
        return [stage.root.touch(0, at, "write") == 0 for at in (cell.ram + MIB - 8, SPARE)]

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
def reckless_machine(boot):
    """Linux without two safeguards that would hide the hypervisor's. It will have had an oops.

    Otherwise /dev/mem lacks what the driver has claimed, and each interrupt empties QEMU's TLB.
    """
    machine = boot(append="iomem=relaxed kpti=off")
    yield machine
    machine.close()


@pytest.mark.parametrize("owner", ["cell", "hypervisor"])
def test_root_takes_an_abort_and_keeps_its_cpu(reckless_machine, owner):
    with Stage(reckless_machine) as stage:
        cell = stage.start("cell", [3])
        cell[3].call("store64", 0x80000, SECRET)
        address = cell.ram + 0x80000 if owner == "cell" else HYPERVISOR_RAM
        for cpu, how in enumerate(["read", "write", "kernel"]):
            in_kernel = how == "kernel"
            assert stage.root.touch(cpu, address, how) == (OOPS if in_kernel else BUS_ERROR)
            root = stage.show("0")
            record = root["last_fault"]
            assert facts(record)[:3] == ("unmapped", "read" if in_kernel else how, address)
            assert (record["cpu"], record["pc"] >> 63) == (cpu, in_kernel)
            assert (root["state"], root["failed_cpus"]) == ("running", [])
            assert stage.root.touch(cpu, SPARE, "read") == 0
        assert "synchronous external abort" in reckless_machine.run("dmesg -c").stdout
        assert cell[3].call("load64", 0x80000) == SECRET


def test_root_cannot_watch_a_cell_start(reckless_machine):
    """A process keeps the page in its TLB by reading it, and must never see the first store."""
    small = Region(SPARE, 0, 64 * KIB, READ | WRITE | EXECUTE | LOADABLE)
    last_word = SPARE + small.size - 8
    with Stage(reckless_machine) as stage:
        config = Cell(name="cell", regions=[small], reset_address=stage.root.actions["scribble"])
        stage.root.write_file("/tmp/small.cell", bytes(config).hex())
        stage.do("cell create /tmp/small.cell")
        for _ in range(10):
            stage.do(f"cell load cell {IMAGE}")
            stage.root.poke(last_word, [0])
            assert stage.root.watch_during(1, last_word, "cell", "start", "cell") == BUS_ERROR


def test_forbidden_instructions(stage):
    cell = stage.start("cell", [1, 2, 3])
    for cpu, name in zip(cell.cpus, ["read_actlr", "write_actlr", "hvc_0"], strict=True):
        record = cell[cpu].fault(name)
        assert facts(record) == ("instruction", None, None, None, stage.root.actions[name])
    assert cell.state == "failed"


def test_40_bit_addresses(boot):
    """Stage 2 then starts with two tables side by side."""
    high = (1 << 39) + 2 * MIB
    with Stage(boot(qemu="-cpu cortex-a53")) as stage:
        stage.root.poke(SPARE, [SECRET])
        cell = stage.start("cell", [2, 3], [Region(SPARE, high, PAGE, READ | WRITE)])
        cell[2].call("map_page", high)
        assert cell[2].call("load64", high) == SECRET
        assert cell[2].fault("load64", high + PAGE)["address"] == high + PAGE
        assert cell[3].fault("load64", LINUX_RAM)["address"] == LINUX_RAM
        assert stage.root.touch(0, SPARE, "read") == BUS_ERROR
        cell.start()
        stage.do("cell destroy cell")
        assert stage.root.peek(SPARE, 1) == [0]
        assert stage.root.touch(3, SPARE, "read") == 0
    stage.machine.close()
