# SPDX-License-Identifier: GPL-2.0-only
"""The ioctls, the sysfs tree and the console device, as programs written for Jailhouse see them."""

import errno
import random
import re
import struct
from dataclasses import replace

import pytest

from ci.descriptors import MIB, PAGE, READ, WRITE, Record, ram
from ci.ports import RISCV

from .driver_rig import (
    CMD_CONFIG,
    CMD_CREATE,
    CMD_DESTROY,
    CMD_INFO,
    CMD_LOAD,
    CMD_START,
    DENIED,
    FORCE,
    KEEP_MEMORY,
    OK,
    SYSFS,
    rig_on,
    wait_until,
)

pytestmark = [pytest.mark.usefixtures("port"), pytest.mark.once]

CELL_FILES = "name state cpus_assigned cpus_assigned_list cpus_failed cpus_failed_list"
POOL_FILES = ("mem_pool_size", "mem_pool_used", "remap_pool_size", "remap_pool_used")
TOP_FILES = dict.fromkeys(("enabled", "console", "taken_ram", *POOL_FILES), 0o444)
STATUS_FILES = tuple(TOP_FILES)
TOP_FILES["cache_colors"] = 0o444
BAD_POINTER = 8
EM_386, EM_ARM = 3, 40
WENT_OFFLINE = "killed|is now offline"
REFUSED_BY_FIRMWARE = {
    "arm64": {"maintenance_irq": 3},
    "x86": {"apic_mode": 1},
    "riscv": {"root": RISCV.with_root(records=[Record(999)]).root},
}
"""Fields of a system config."""


@pytest.fixture
def native(boot):
    with rig_on(boot()).for_one_test() as rig:
        yield rig


@pytest.fixture
def rig(native, port):
    assert native.enable(port.system()) == OK, native.kernel_messages()
    return native


@pytest.fixture
def fresh(native):
    """With a module that has not been used yet."""
    native.machine.run("rmmod jailhouse && modprobe jailhouse").check()
    return native


def state_becomes(rig, cell: int, state: str) -> None:
    wait_until(lambda: rig.sysfs(f"cells/{cell}/state") == f"{state}\n", f"the cell is {state}")


def let_root_look(rig) -> None:
    """Behind PMP, loading lends root nothing."""
    if rig.port.is_fenced:
        assert rig.command(CMD_DESTROY, 1, KEEP_MEMORY)["outcome"] == OK


# The ioctls


def test_only_enable_works_while_disabled(native, port):
    with native.unchanged():
        outcomes = [native.disable(), native.create(port.cell()), native.load(1)]
        outcomes += [native.start("any"), native.destroy(1)]
    assert outcomes == ["EINVAL"] * 5
    assert "cell destroy: the hypervisor is not enabled" in native.kernel_messages()


def test_unknown_ioctl_and_bad_pointers(rig, port):
    with rig.unchanged():
        assert [rig.ioctl(number) for number in (0x7, 0x40080007, 0x40080002)] == ["EINVAL"] * 3
        for number in (0x40100002, 0x40300003, 0x40280004, 0x40280005, 0xC0500006):
            assert rig.ioctl(number, BAD_POINTER) == "EFAULT"
        assert rig.create(port.cell(), address=BAD_POINTER) == "EFAULT"
        assert (
            rig.command(CMD_CREATE, data=port.cell(), diag_address=BAD_POINTER)["outcome"]
            == "EFAULT"
        )
    assert rig.disable() == OK
    assert rig.enable(BAD_POINTER) == "EFAULT"


def test_create_errnos(rig, port):
    assert rig.create(rig.cell_on(3)) == OK
    good = rig.cell_on(2)
    with rig.unchanged():
        assert rig.create(good, size=0) == "EINVAL"
        assert rig.create(bytes(good)[:-1]) == "EINVAL"
        assert rig.create(replace(good, signature=b"JHSYS")) == "EINVAL"
        assert rig.create(replace(good, revision=13)) == "EINVAL"
        assert rig.create(replace(good, architecture=port.other.number)) == "EINVAL"
        assert rig.create(replace(good, name="cell3")) == "EEXIST"
        assert rig.create(replace(good, cpus=[2, 3])) == "EBUSY"
        assert rig.create(replace(good, cpus=[2, 4])) == "EBUSY"
        assert rig.create(replace(good, cpus=[0, 1, 2])) == (
            "EINVAL" if port.lowest_cpu else "EBUSY"
        )
        assert rig.create(good, size=2**32 - 1) == "E2BIG"
    logged = rig.kernel_messages()
    assert 'cell create: CPU 3 belongs to cell "cell3"; destroy that cell' in logged
    assert not re.search(WENT_OFFLINE, logged), "a refused create took a CPU offline"
    assert rig.create(bytes(good) + b"trailing bytes") == OK


def test_names_and_ids(rig, port):
    assert rig.create(rig.cell_on(3, name="n" * 32)) == OK
    with rig.unchanged():
        for call in (rig.load, rig.start, rig.destroy):
            assert [call(cell) for cell in (2, 64, -2, "n" * 30, "")] == ["ENOENT"] * 5
            assert [call(0), call(port.root_name)] == ["EINVAL"] * 2
    assert [rig.load("n" * 31), rig.load("n" * 32), rig.destroy(1)] == [OK] * 3


def test_kernel_log_escapes_names(rig):
    assert rig.destroy('a\nb\x1b[2J"\\') == "ENOENT"
    assert r'no cell named "a\x0ab\x1b[2J\x22\x5c"; see' in rig.kernel_messages()


def test_veto_and_lock(rig):
    rig.run_cell(rig.cell_on(3, flags=0), rig.code.answerer(DENIED))
    with rig.unchanged():
        assert [rig.load(1), rig.start(1), rig.destroy(1), rig.disable()] == ["EPERM"] * 4
    assert rig.command(CMD_DESTROY, 1, FORCE)["outcome"] == OK

    assert rig.create(rig.cell_on(2)) == OK
    rig.run_cell(rig.cell_on(3), rig.code.state_writer(1))
    state_becomes(rig, 2, "running/locked")
    with rig.unchanged():
        assert [rig.create(rig.cell_on(1)), rig.destroy("cell2"), rig.disable()] == ["EPERM"] * 3
    assert [rig.load("cell2"), rig.destroy("cell3"), rig.disable()] == [OK] * 3


def test_disable_destroys_in_creation_order_and_stops_at_a_veto(rig):
    assert [rig.create(rig.cell_on(1)), rig.create(rig.cell_on(2)), rig.destroy("cell1")] == [
        OK
    ] * 3
    rig.run_cell(
        rig.cell_on(1, flags=0), rig.code.answerer(DENIED)
    )  # the lowest ID, but not the oldest
    assert rig.create(rig.cell_on(3)) == OK
    assert rig.disable() == "EPERM"
    after = rig.snapshot()
    assert (sorted(after["cells"]), after["online"]) == (["0", "1", "3"], "0,2")


def test_images_land_in_order_and_in_the_right_region(rig, port):
    high, low = port.cell_ram + 16 * MIB, port.origin
    assert (
        rig.create(port.cell(regions=[ram(port.cell_ram), ram(high, 4 * MIB, virt=0x10000000)]))
        == OK
    )
    block = random.Random(1).randbytes(4099)
    # The large image is made in the guest, and is longer than what the driver maps at once.
    images = [(port.seen(high, 0x10000000) + 3, [block, 600]), (low + 5, b"aaaaaa")]
    images += [(low + 7, b"bb"), (2**63, b"")]
    assert rig.load(1, images) == OK
    let_root_look(rig)
    assert rig.peek(port.cell_ram + 5, 6) == b"aabbaa"
    large = block * 600
    for offset in (0, 2 * MIB - 3000, len(large) - 6000):
        assert rig.peek(high + 3 + offset, 6000) == large[offset : offset + 6000]


def test_bad_image_changes_nothing(rig, port):
    # Right behind the RAM lies that, or on x86 the comm region.
    at = MIB if port.comm.virt_start != MIB else 2 * MIB
    fixed = ram(port.cell_ram + MIB, virt=at, flags=READ | WRITE)
    rig.run_cell(port.cell(regions=[ram(port.cell_ram), fixed, port.comm]), rig.code.idler())
    low = port.origin
    good = (low, b"\xff" * 8)
    with rig.unchanged():
        for target in (low + MIB - 1, low + at, port.comm.virt_start, 2**64 - 1):
            assert rig.load(1, [good, (target, b"ab")]) == "EINVAL"
        assert rig.load(1, [good, (low, (BAD_POINTER, 2**64 - 1))]) == "EINVAL"
        assert rig.load(1, [good, (low, (BAD_POINTER, PAGE))]) == "EFAULT"
        assert rig.load(1, [good, (low, (2**64 - PAGE, 2 * PAGE))]) == "EFAULT"
        assert rig.load(1, [good], count=2**32 - 1) == "EINVAL"
    assert rig.sysfs("cells/1/state") == "running\n"
    assert rig.load(1) == OK
    let_root_look(rig)
    assert rig.peek(port.cell_ram, 8) == rig.code.idler()[:8]


def test_command(rig):
    cell = rig.cell_on(2, 3)
    created = rig.command(CMD_CREATE, data=cell)
    assert (created["outcome"], created["id"], created["diag"]) == (OK, 1, 0)

    short = rig.command(CMD_CONFIG, "cell2", data=bytes(12))
    assert (short["size"], short["data"]) == (len(bytes(cell)), bytes(cell)[:12])
    assert rig.command(CMD_INFO, 1)["size"] == 200

    images = struct.pack("<8Q", 0, 0, 0, 0, BAD_POINTER, 1, MIB, 0)
    refused = rig.command(CMD_LOAD, 1, data=images)
    assert (refused["outcome"], refused["position"], refused["diag"]) == ("EINVAL", 1, 77)
    with rig.unchanged():
        assert rig.command(CMD_LOAD, 1, data=images[:-1])["diag"] == 149
        for op, flags in ((99, 0), (CMD_CREATE, 0x1), (CMD_START, 0x4), (CMD_INFO, FORCE)):
            assert rig.command(op, 1, flags)["diag"] == 83


CALLERS = {
    "arm64": (
        EM_ARM,
        0x05000000,
        struct.pack(
            "<9I",
            0xE3A00000,  # mov r0, #0
            0xE59F1018,  # ldr r1, number
            0xE28F2018,  # adr r2, argument
            0xE3A07036,  # mov r7, #54 (ioctl)
            0xEF000000,  # svc #0
            0xE2600000,  # neg r0, r0
            0xE3A07001,  # mov r7, #1 (exit)
            0xEF000000,  # svc #0
            0,
        ),
    ),
    "x86": (
        EM_386,
        0,
        bytes.fromhex(
            "e800000000 5a"  # EDX = this address
            "8b4a1b 83c21f 31db"  # ECX = number, EDX = argument, EBX = 0
            "b836000000 cd80"  # ioctl
            "93 f7db b801000000 cd80"  # exit(-EAX)
            "90"
        ),
    ),
}
"""The machine and the flags for an ELF header, and code that the number and the argument follow."""


def program_32(arch: str, number: int, argument: bytes) -> bytes:
    """An ELF file that calls ioctl(0, number, argument), and exits with the errno."""
    machine, flags, code = CALLERS[arch]
    base, headers = 0x10000, 52 + 32
    code += struct.pack("<I", number) + argument
    size = headers + len(code)
    elf = struct.pack("<16sHHI", b"\x7fELF\1\1\1", 2, machine, 1)
    elf += struct.pack("<4I6H", base + headers, 52, 0, flags, 52, 32, 1, 0, 0, 0)
    return elf + struct.pack("<8I", 1, 0, base, base, size, size, 5, PAGE) + code


@pytest.mark.only(tuple(CALLERS), "Debian's kernel for RISC-V runs none")
def test_32_bit_program(native, port):
    def call(number: int, argument: bytes = b"") -> int:
        native.machine.put("/tmp/call32", program_32(port.name, number, argument), executable=True)
        return native.machine.run("/tmp/call32 </dev/jailhouse").status

    assert call(0x40040000, bytes(port.system())) == 0
    assert native.create(port.cell()) == OK
    assert call(0x40280005, struct.pack("<i4x32s", -1, b"other")) == errno.ENOENT
    assert call(0x40280005, struct.pack("<i4x32s", -1, b"inmate-demo")) == 0
    assert call(0x1) == 0
    assert native.sysfs("enabled") == "0\n"


# The module and the device node


def test_module_is_pinned_while_enabled(rig, port):
    start, size = port.system().hypervisor_start, port.system().hypervisor_size
    claimed = [line.strip() for line in rig.snapshot()["iomem"]]
    assert claimed == [f"{start:x}-{start + size - 1:x} : Jailhouse hypervisor"]
    assert rig.machine.run("rmmod jailhouse").status != 0
    assert rig.disable() == OK
    rig.machine.run(f"rmmod jailhouse && ! test -e /dev/jailhouse && ! test -e {SYSFS}").check()
    assert [rig.set_online(1, False), rig.set_online(1, True)] == [OK] * 2
    assert rig.machine.run("modprobe jailhouse && stat -c %a /dev/jailhouse").stdout == "600\n"
    assert rig.enable(port.system()) == OK


# sysfs


def cell_tree(port, number: int, cpus) -> dict[str, int]:
    directories = ["statistics", *(f"statistics/cpu{cpu}" for cpu in cpus)]
    counters = [f"{where}/vmexits_{name}" for where in directories for name in port.counters]
    return {f"cells/{number}/{path}": 0o444 for path in (*CELL_FILES.split(), *counters)}


def test_tree_follows_the_cells(fresh, port):
    rig = fresh
    assert rig.tree() == TOP_FILES
    assert [rig.sysfs(name) for name in STATUS_FILES] == ["0\n", "", "", *["0\n"] * 4]

    top = {**TOP_FILES, "core": 0o400}
    assert rig.enable(port.system()) == OK
    assert rig.tree() == top | cell_tree(port, 0, range(4))
    assert rig.create(rig.cell_on(1, 3)) == OK
    assert rig.tree() == top | cell_tree(port, 0, [0, 2]) | cell_tree(port, 1, [1, 3])
    assert rig.destroy(1) == OK
    assert rig.tree() == top | cell_tree(port, 0, range(4))
    assert rig.disable() == OK
    assert rig.tree() == top

    events = [("add", 0), ("add", 1), ("remove", 1), ("remove", 0)]
    assert rig.uevents() == [f"{what}@/devices/jailhouse/cells/{n} jailhouse" for what, n in events]


def test_cell_files(rig, port):
    def files(cell: int) -> list[str]:
        return [rig.sysfs(f"cells/{cell}/{name}") for name in CELL_FILES.split()]

    cell = rig.cell_on(1)
    entry = cell.reset_address
    assert rig.create(cell) == OK
    assert files(0) == [f"{port.root_name}\n", "running\n", "d\n", "0,2-3\n", "0\n", "\n"]
    assert files(1) == ["cell1\n", "shut down\n", "2\n", "1\n", "0\n", "\n"]

    states = {0: "running", 1: "running/locked", 2: "shut down", 4: "Comm ABI mismatch"}
    for state, text in {**states, 3: "failed", 5: "invalid"}.items():
        assert [rig.load(1, [(entry, rig.code.state_writer(state))]), rig.start(1)] == [OK] * 2
        state_becomes(rig, 1, text)

    assert [rig.load(1, [(entry, rig.code.stray())]), rig.start(1)] == [OK] * 2
    state_becomes(rig, 1, "failed")
    assert files(1)[4:] == ["2\n", "1\n"]


def test_counters_and_pools(rig, port):
    size, used, remap_size, remap_used = (int(rig.sysfs(name)) for name in POOL_FILES)
    assert 0 < used < size <= port.system().hypervisor_size // PAGE
    assert 0 < remap_used <= remap_size

    rig.run_cell(rig.cell_on(2, 3), rig.code.printer("seven.\n"))
    wait_until(lambda: b"seven.\n" in rig.cell_log("cell2"), "the cell has printed")
    assert int(rig.sysfs("mem_pool_used")) > used
    calls = [
        rig.sysfs(f"cells/1/statistics/{at}vmexits_hypercall") for at in ("", "cpu2/", "cpu3/")
    ]
    assert calls == ["7\n", "7\n", "0\n"]

    def root(path: str) -> int:
        return int(rig.sysfs(f"cells/0/statistics/{path}"))

    first, second = root("cpu0/vmexits_total"), root("cpu1/vmexits_total")
    assert root("vmexits_total") >= first + second > max(first, second)


def test_core_is_readable_once_disabled(rig):
    assert rig.sysfs("core") == "EBUSY"
    rig.run_cell(rig.cell_on(3), rig.code.printer("for the core\n"))
    wait_until(lambda: b"core\n" in rig.cell_log("cell3"), "the cell has printed")
    assert rig.disable() == OK
    core = rig.machine.get(f"{SYSFS}/core")
    assert core.startswith(b"Cellblck")
    assert b"for the core\n" in core
    assert rig.machine.run(f"stat -c %s {SYSFS}/core").stdout == f"{len(core)}\n"


# The console


def say(rig, text: str) -> None:
    """Put text in the hypervisor's log."""
    rig.run_cell(rig.cell_on(3), rig.code.printer(text))
    wait_until(lambda: rig.sysfs("console").endswith(text[-20:]), "the cell has printed")
    assert rig.destroy("cell3") == OK


def drain(rig, name: str, size: int = 4096) -> bytes:
    return b"".join(iter(lambda: rig.read_console(name, size), b""))


def test_console_before_the_first_enable(fresh, port):
    fresh.open_console("polling")
    assert fresh.read_console("polling") == "EAGAIN"
    reader = fresh.spawn("read_blocking", b"at last\n")
    wait_until(lambda: fresh.sleeps_in(reader, "jh_console_read"), "the reader waits")
    assert fresh.enable(port.system()) == OK
    say(fresh, "at last\n")
    assert fresh.reap(reader) == OK


def test_each_open_console_has_its_own_position(rig):
    rig.open_console("early")
    say(rig, "one\n")
    assert b"one\n" in (start := drain(rig, "early"))
    say(rig, "two\n")
    assert b"two\n" in (rest := drain(rig, "early", size=3))
    rig.open_console("late", blocking=True)
    assert rig.read_console("late") == start + rest == rig.sysfs("console").encode()
    assert rig.read_console("late", alarm=0.25) == "EINTR"


@pytest.mark.parametrize("disable_first", [False, True])
def test_overrun_console_says_what_it_missed(rig, disable_first):
    rig.open_console("slow")
    drain(rig, "slow")
    text = "".join(f"line {n:04}\n" for n in range(300))
    say(rig, text)
    if disable_first:
        assert rig.disable() == OK
    message = rig.read_console("slow", 5) + rig.read_console("slow")
    missed = int(re.fullmatch(rb"<missed (\d+) bytes of console log>\n", message)[1])
    kept = drain(rig, "slow")
    assert len(kept) == 2048
    assert kept.startswith(text[missed:].encode())


def test_final_log_stays_until_the_next_enable(rig, port):
    say(rig, "last words\n")
    assert rig.disable() == OK
    assert rig.sysfs("console") == ""
    rig.open_console("reader")
    assert b"last words\n" in drain(rig, "reader")
    assert rig.enable(port.system()) == OK
    say(rig, "new\n")
    assert drain(rig, "reader") == rig.sysfs("console").encode()
    assert "last words" not in rig.sysfs("console")


def test_log_of_a_failed_enable(fresh, port):
    assert fresh.enable(port.system(**REFUSED_BY_FIRMWARE[port.name])) == "EINVAL"
    fresh.open_console("reader")
    assert isinstance(fresh.read_console("reader"), bytes)


def test_console_needs_the_system_flag(native, port):
    assert native.enable(port.system(flags=0)) == OK
    native.open_console("polling")
    native.open_console("waiting", blocking=True)
    outcomes = [native.read_console("polling"), native.read_console("waiting")]
    assert [*outcomes, native.sysfs("console")] == ["EPERM"] * 3
