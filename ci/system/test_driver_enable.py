# SPDX-License-Identifier: GPL-2.0-only
"""Where the hypervisor cannot start, the driver says why, and nothing changes."""

import json
import struct

import pytest

from ci.descriptors import CELL_RAM, MIB, RECORD_OPTIONAL, Record, ram
from ci.harness import Machine

from .driver_rig import CMD_ENABLE, OK, Rig, disabled, rig_on
from .programs import assemble

pytestmark = [pytest.mark.usefixtures("port"), pytest.mark.once]
ARM_MACHINE = pytest.mark.only("arm64", "exception levels and device trees are Arm's")

FIRMWARES = {"arm64": "jailhouse.bin", "x86": "jailhouse-amd.bin", "riscv": "jailhouse.bin"}
EL2 = "EL2, without KVM or VHE"
FOUND_BY_DRIVER = {"arm64": [EL2], "x86": [], "riscv": []}
"""What "hardware check" cannot tell without the module."""


@pytest.fixture
def rig(boot):
    with rig_on(boot()).for_one_test() as rig:
        yield rig


def assert_refused(rig: Rig, config, error: str, *phrases: str) -> None:
    """Through the old ioctl, which logs the reason, and through the command, which prints it."""
    rig.machine.put("/tmp/system.cell", bytes(config))
    with rig.unchanged():
        assert rig.enable(config) == error
        logged = rig.kernel_messages()
        result = rig.machine.run("jailhouse enable /tmp/system.cell")
    assert result.status == 1
    for phrase in phrases:
        assert phrase in logged
        assert phrase in result.stderr


def lacks(machine: Machine, status: int) -> dict[str, str]:
    """The advice of "hardware check", by each feature that is MISSING or skipped."""
    result = machine.run("jailhouse hardware check --json")
    assert (result.status, result.stderr) == (status, ""), result.stdout
    rows = json.loads(result.stdout)["features"]
    return {r["feature"]: r["advice"] for r in rows if r["availability"] in ("MISSING", "skipped")}


def assert_no_el2(*phrases: str, **options) -> None:
    with Machine(cpus=1, **options) as machine:
        rig = Rig(machine)
        assert_refused(rig, rig.port.with_root(cpus=[0]), "ENODEV", *phrases)
        found = lacks(machine, 2)
        assert all(phrase in found[EL2] for phrase in phrases)
        assert "one CPU is online" in found["Two or more CPUs"]
        assert rig.snapshot() == disabled(cpus=1)
        rig.assert_kernel_is_well()


@ARM_MACHINE
def test_cpu_without_el2():
    phrases = ("EL2 is not available", "virtualization=on")
    assert_no_el2(*phrases, machine="virtualization=off")


@ARM_MACHINE
def test_boot_loader_that_keeps_el2_and_makes_hvc_undefined(tmp_path):
    loader = tmp_path / "loader.bin"
    loader.write_bytes(
        assemble("""
            mov x0, #(1 << 31 | 1 << 29); msr hcr_el2, x0  // RW, HCD
            mov x0, #3; msr cnthctl_el2, x0
            mrs x0, midr_el1; msr vpidr_el2, x0
            mrs x0, mpidr_el1; msr vmpidr_el2, x0
            mov x0, #0x3c5; msr spsr_el2, x0               // EL1h, interrupts masked
            mov x0, #0x40000000; msr elr_el2, x0           // where QEMU starts a kernel
            eret""")
    )
    device = f"loader,file={loader},addr=0x70000000,cpu-num=0,force-raw=on"
    assert_no_el2("EL2 is not available: Linux was started at EL1", qemu=["-device", device])


@ARM_MACHINE
def test_linux_at_el2():
    phrases = ("Linux itself runs at EL2", "id_aa64mmfr1.vh=0")
    assert_no_el2(*phrases, qemu="-cpu max", append="id_aa64mmfr1.vh=1")


@ARM_MACHINE
@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_kvm(kernel):
    """With no guest, 6.1's KVM leaves the stub at EL2, and 6.12's does not."""
    phrases = ("KVM is active", "kvm-arm.mode=none")
    assert_no_el2(*phrases, kernel=kernel, append="kvm-arm.mode=nvhe")


@pytest.mark.only("x86", "the counterpart of those above")
def test_cpu_without_virtualization(port):
    with Machine(arch="x86", cpus=1, qemu="-cpu max,la57=off,svm=off") as machine:
        rig = Rig(machine)
        phrases = ("neither Intel VT-x nor AMD SVM", "turn on virtualization")
        assert_refused(rig, port.with_root(cpus=[0]), "ENODEV", *phrases)
        assert "one CPU is online" in lacks(machine, 2)["Two or more CPUs"]
        assert rig.snapshot() == disabled(cpus=1)
        rig.assert_kernel_is_well()


def only(ports: str | tuple[str, ...], *cases):
    mark = pytest.mark.only(ports, "an address of those ports' boards")
    return [pytest.param(*case, marks=mark) for case in cases]


@pytest.mark.parametrize(
    ("start", "size", "phrase"),
    [
        *only(
            "arm64",
            (
                0x60000000,
                4 * MIB,
                "0x60000000-0x603fffff is not reserved: Linux uses 0x40000000-0x6f",
            ),
            (0x6FF00000, 4 * MIB, "0x6ff00000-0x702fffff is not reserved"),
            (0xBFF00000, 4 * MIB, "is not RAM: the machine describes none at 0xc0000000"),
            (0x09000000, 4 * MIB, "is not RAM: the machine describes none at 0x9000000"),
        ),
        *only(
            "x86",
            (
                0x20000000,
                4 * MIB,
                "0x20000000-0x203fffff is not reserved: Linux uses 0x100000-0x39f",
            ),
            (0x39F00000, 4 * MIB, "0x39f00000-0x3a2fffff is not reserved"),
            (0x99F00000, 4 * MIB, "0x99f00000-0x9a2fffff is not reserved"),
            (0xB0000000, 4 * MIB, "is not RAM: the machine describes none at 0xb0000000"),
        ),
        *only(
            ("arm64", "x86"),
            (0x7FC00000, 0x4000, "too small: it has 0x4000 bytes and needs at least 0x"),
            (0x7FC00000, 0, "too small: it has 0x0 bytes"),
            (0xD0000000, 4 * MIB, "is not RAM: the machine describes none at 0xd0000000"),
        ),
        *only(
            "riscv",
            (0xA0000000, 4 * MIB, "0xa0000000-0xa03fffff is not reserved: Linux uses 0x80"),
            (0xAFF00000, 4 * MIB, "0xaff00000-0xb02fffff is not reserved"),
            (0xFFF00000, 4 * MIB, "is not RAM: the machine describes none at 0x100000000"),
            (0x10000000, 4 * MIB, "is not RAM: the machine describes none at 0x10000000"),
            (0xBFC00000, 0x4000, "too small: it has 0x4000 bytes and needs at least 0x"),
            (0xBFC00000, 0, "too small: it has 0x0 bytes"),
        ),
        (0x7FC00800, 2 * MIB, "at 0x7fc00800 with size 0x200000 is unaligned"),
        (0x70000000, 1025 * MIB, "with size 0x40100000 is unaligned, too large"),
        (2**64 - MIB, 4 * MIB, "beyond this machine's addresses"),
    ],
)
def test_hypervisor_memory(rig, port, start, size, phrase):
    assert_refused(rig, port.system(hypervisor_start=start, hypervisor_size=size), "EINVAL", phrase)


def with_reservations(tree: bytes, no_map: tuple[int, int], mapped: tuple[int, int]) -> bytes:
    """Add a reserved-memory node with two (start, size) ranges to a flattened device tree."""
    header = list(struct.unpack_from(">10I", tree))
    nodes_at, names_at, names_size, nodes_size = header[2], header[3], header[8], header[9]
    names = bytearray(tree[names_at : names_at + names_size])

    def node(name: str, properties: dict[str, bytes], *children: bytes) -> bytes:
        data = struct.pack(f">I{len(name) // 4 * 4 + 4}s", 1, name.encode())
        for key, value in properties.items():
            data += struct.pack(">3I", 3, len(value), len(names)) + value
            names.extend(key.encode() + b"\0")
        return data + b"".join(children) + struct.pack(">I", 2)

    two = struct.pack(">I", 2)
    addition = node(
        "reserved-memory",
        {"#address-cells": two, "#size-cells": two, "ranges": b""},
        node("cells", {"reg": struct.pack(">2Q", *no_map), "no-map": b""}),
        node("mapped", {"reg": struct.pack(">2Q", *mapped)}),
    )
    root_end = nodes_at + nodes_size - 8
    nodes = tree[nodes_at:root_end] + addition + tree[root_end : root_end + 8]
    header[3], header[8], header[9] = nodes_at + len(nodes), len(names), len(nodes)
    header[1] = header[3] + len(names)
    return struct.pack(">10I", *header) + tree[40:nodes_at] + nodes + names


@ARM_MACHINE
def test_memory_reserved_in_the_device_tree(boot, port, tmp_path):
    tree = tmp_path / "board.dtb"
    original = boot().get("/sys/firmware/fdt")
    tree.write_bytes(with_reservations(original, (CELL_RAM, 256 * MIB), (0x90000000, 4 * MIB)))
    with Machine(qemu=["-dtb", str(tree)], append="mem=2G") as machine:
        rig = Rig(machine)
        assert_refused(rig, port.system(hypervisor_start=0x90000000), "EINVAL", "is not reserved")
        assert rig.enable(port.system()) == OK, rig.kernel_messages()
        assert rig.snapshot()["iomem"] == ["  7fc00000-7fffffff : Jailhouse hypervisor"]
        assert rig.create(port.cell(regions=[ram(0x90000000)])) == "EBUSY"
        rig.run_cell(port.cell(), rig.code.printer("from no-map memory\n"))
        machine.uart.wait_for("from no-map memory")
        assert rig.disable() == OK
        rig.assert_kernel_is_well()


def test_the_size_that_a_refusal_asks_for_is_enough(rig, port):
    assert rig.enable(port.system(hypervisor_size=0x1000)) == "EINVAL"
    needed = int(rig.kernel_messages().partition("at least ")[2].partition(";")[0], 16)
    assert rig.enable(port.system(hypervisor_size=needed - 0x1000)) == "EINVAL"
    assert rig.enable(port.system(hypervisor_size=needed)) == OK, rig.kernel_messages()


def test_cpu_set_differs(rig, port):
    assert_refused(rig, port.with_root(cpus=range(3)), "EINVAL", "CPU set differs: CPU 3 is online")
    assert_refused(rig, port.with_root(cpus=range(5)), "EINVAL", "the root cell lists CPU 4")
    assert rig.set_online(1, False) == OK
    assert_refused(rig, port.system(), "EINVAL", "lists CPU 1, which is offline", "bring it online")


def test_cpu_left_out_of_the_system_stays_offline(rig, port):
    assert rig.set_online(2, False) == OK
    assert rig.enable(port.with_root(cpus=[0, 1, 3])) == OK
    assert rig.set_online(2, True) == "EPERM"
    assert rig.disable() == OK
    assert rig.set_online(2, True) == OK


def test_malformed_configs(rig, port):
    for config, error, phrase in (
        (port.system(signature=b"\x7fELF"), "EINVAL", "not a descriptor"),
        (port.cell(), "EINVAL", "the signature is that of a cell"),
        (
            port.system(revision=15),
            "EINVAL",
            "has revision 15, and the hypervisor reads revision 14",
        ),
        (port.system(architecture=ord("T"), revision=13), "EINVAL", "has revision 13"),
        (
            port.cell(signature=b"JHCEL", architecture=ord("L"), revision=12),
            "EINVAL",
            "revision 12",
        ),
        (
            port.system(architecture=port.other.number),
            "EINVAL",
            f"architecture is {port.other}, and the hypervisor's is {port}",
        ),
        (port.with_root(counts={"num_memory_regions": 2**32 - 1}), "E2BIG", "too large"),
        (port.with_root(records=[], counts={"records_size": 2**32 - 1}), "E2BIG", "too large"),
        (port.with_root(records=[Record(0x7777, b"data")]), "EINVAL", "records[0] has type 30583"),
    ):
        with rig.unchanged():
            assert rig.enable(config) == error, phrase
            assert phrase in rig.kernel_messages()


def test_old_ioctl_finds_the_end_of_the_records(rig, port):
    records = [Record(0x7777, bytes(2000), RECORD_OPTIONAL)] * 2
    assert rig.enable(port.with_root(records=records)) == OK, rig.kernel_messages()


def test_truncated_config(rig, port):
    config = bytes(port.with_root(records=[Record(0x7777, b"data", RECORD_OPTIONAL)]))
    with rig.unchanged():
        for size in (0, 7, 8, 487, 488, len(config) - 16, len(config) - 13, len(config) - 1):
            answer = rig.command(CMD_ENABLE, data=config[:size])
            assert (answer["outcome"], answer["diag"]) == ("EINVAL", 1), size


@pytest.mark.only(("arm64", "x86", "riscv-h"), "the monitor is no file")
def test_missing_or_damaged_firmware(rig, port):
    path = f"/lib/firmware/{FIRMWARES[port.name]}"
    good = rig.machine.get(path)

    def patched(offset: int, value: int) -> bytes:
        return good[:offset] + struct.pack("<I", value) + good[offset + 4 :]

    # The signature, revision, architecture, and the offsets of the entry, log and boot block.
    damaged = [good[:20], *(patched(offset, 0xFFFFFFF1) for offset in (0, 8, 12, 16, 20, 24))]
    try:
        rig.machine.run(f"rm {path}").check()
        assert_refused(rig, port.system(), "ENOENT", "install jailhouse", FIRMWARES[port.name])
        assert f"install {FIRMWARES[port.name]}" in lacks(rig.machine, 2)["Firmware"]
        for image in [*damaged, good[: len(good) // 2]]:
            rig.machine.put(path, image)
            with rig.unchanged():
                assert rig.enable(port.system()) == "EINVAL"
                assert "is damaged" in rig.kernel_messages()
        assert "is damaged" in lacks(rig.machine, 2)["Firmware"]
    finally:
        rig.machine.put(path, good)


def test_hardware_check_on_a_good_machine(rig, port):
    machine = rig.machine
    with rig.unchanged():
        table = machine.run("jailhouse hardware check").check().stdout
    assert table.startswith(f"{'Feature':32}Availability\n")
    assert f"{'RAM set aside':32}ok\n" in table
    assert table.endswith("\nCheck passed!\n")

    as_nobody = "import os; os.setuid(65534); os.execlp('jailhouse', '-', 'hardware', 'check')"
    result = machine.run(f'python3 -c "{as_nobody}"')
    assert (result.status, result.stderr) == (1, "")
    assert "run as root" in result.stdout

    machine.run("rmmod jailhouse").check()
    found = lacks(machine, 1 if FOUND_BY_DRIVER[port.name] else 0)
    machine.run("modprobe jailhouse").check()
    assert list(found) == FOUND_BY_DRIVER[port.name]
    assert all("modprobe jailhouse" in advice for advice in found.values())

    assert rig.enable(port.system()) == OK
    assert rig.create(port.cell(cpus=[1, 2, 3])) == OK
    assert lacks(machine, 0) == {}


def test_second_enable(rig, port):
    assert rig.enable(port.system()) == OK
    assert_refused(
        rig, port.system(), "EBUSY", f'already enabled, with root cell "{port.root_name}"'
    )
