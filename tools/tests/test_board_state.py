# SPDX-License-Identifier: GPL-2.0-only
"""What a running board says: in an archive, as drift, and of the devices that it uses."""

import gzip
import io
import os
import random
import tarfile
from contextlib import ExitStack

import pytest

from ci import descriptors as d
from pyjailhouse.cli.bringup import bindings, output
from pyjailhouse.cli.bringup.draft import CellDraft, Distributor
from pyjailhouse.cli.bringup.drift import boot_data, drift
from pyjailhouse.cli.bringup.linux_state import LinuxState
from pyjailhouse.cli.devicetree.tree import Node
from pyjailhouse.cli.failure import Failure
from pyjailhouse.descriptor import SystemConfig

from .bringup_rig import BOARD, Rig, compiled, regions

FILES = {
    "proc/cmdline": b"quiet mem=512M\n",
    "proc/iomem": b"""30010000-300100ff : 30010000.serial serial@10000
80000000-9fffffff : System RAM
  80200000-81ffffff : Kernel code
a0000000-a00fffff : reserved
""",
    "proc/interrupts": b"""           CPU0       CPU1
 11:        558        575     GICv3  30 Level     arch_timer
 15:          0          7     GICv3 200 Level     30010000.serial
 16:          0          0  gpio-acme 201 Edge      button
IPI0:        37         37       Rescheduling interrupts
""",
    "proc/vmallocinfo": b"""0x1-0x2    8192 __ioremap_prot+0x70/0xc0 phys=0x0000000030010000 ioremap
0x1-0x2   12288 __ioremap_prot+0x70/0xc0 phys=0x0000000044000000 ioremap
0x1-0x2   20480 copy_process+0x1/0x2 pages=4 vmalloc
""",
    "sys/devices/system/cpu/online": b"0-1,3\n",
    "sys/kernel/debug/memblock/reserved": b"""   0: 0x0000000080200000..0x0000000081ffffff    0 NONE
   1: 0x00000000bdd00000..0x00000000bdd0ffff    0 NONE
""",
    "sys/firmware/fdt": compiled(BOARD),
}


def tar(files, prefix=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(prefix + name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture
def create(jailhouse, tmp_path):
    def create(data):
        (tmp_path / "board.tar").write_bytes(data)
        return jailhouse("config", "create", "--root", "board.tar", "out.c", "--cell", "a")

    return create


def test_an_archive_adds_what_only_the_running_board_knows(create, jailhouse, tmp_path):
    outcome = create(tar(FILES))
    assert outcome.stdout == "Boot Linux with:\n\n  kvm-arm.mode=none id_aa64mmfr1.vh=0 mem=512M\n"
    rig = Rig(jailhouse, tmp_path)
    system = rig.system
    assert system.root_cell.cpus == [0, 1, 3]
    assert regions(system.root_cell)[0x44000000][0] == 0x2000
    # Below the tree that the boot loader left above mem=, and above what the firmware keeps.
    assert system.hypervisor_memory.phys_start == 0xBD800000
    assert rig.cell("a").memory_regions[0].phys_start == 0xA0200000

    assert create(gzip.compress(tar(FILES, "./"))).status == 0
    assert rig.system.data == system.data
    for name, data in FILES.items():
        (tmp_path / "unpacked" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "unpacked" / name).write_bytes(data)
    assert jailhouse("config", "create", "-r", "unpacked", "out.c").status == 0
    assert rig.system.data == system.data


def test_root_gets_the_ram_of_efi_services(create, jailhouse, tmp_path):
    iomem = FILES["proc/iomem"] + b"c0000000-c002ffff : reserved\n"
    assert create(tar(FILES | {"proc/iomem": iomem})).status == 0
    size, flags = regions(Rig(jailhouse, tmp_path).system.root_cell)[0xC0000000]
    assert (size, flags & d.EXECUTE) == (0x30000, d.EXECUTE)


def test_a_hole_below_the_limit_is_not_set_aside(create, jailhouse, tmp_path):
    iomem = b"80000000-83ffffff : System RAM\n90000000-abffffff : System RAM\n"
    assert create(tar(FILES | {"proc/iomem": iomem})).status == 0
    assert Rig(jailhouse, tmp_path).cell("a").memory_regions[0].phys_start == 0xAC000000


def test_a_limit_is_read_up_to_its_address_and_shown_as_text(create):
    outcome = create(tar(FILES | {"proc/cmdline": b"mem=512M@\x1b[2J"}))
    assert "mem=512M@\\x1b[2J\n" in outcome.stdout


def test_without_debugfs_the_trees_place_is_unknown(create):
    assert create(tar(FILES)).stderr == ""
    files = FILES | {"sys/kernel/debug/memblock/reserved": b""}
    assert "device tree may lie in the RAM above mem=" in create(tar(files)).stderr
    assert "device tree" not in create(tar(files | {"proc/cmdline": b"quiet"})).stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_truncated_archive_says_so(create, pack):
    whole = pack(tar(FILES))
    end = len(whole.rstrip(b"\0")) - 40
    for size in [1, 100, 512, 1024, end, *random.Random(1).sample(range(1, end), 30)]:
        assert "truncated" in create(whole[:size]).error, size


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (tar({"proc/ioports": b"x"}), "not from a PC or an arm64 or RISC-V board"),
        (compiled(BOARD), "pass it with --dtb"),
        (b"text\n" * 300, "no tar archive"),
        (gzip.compress(tar({"big": bytes(65 << 20)}), 1), "too large"),
        (tar(FILES | {"sys/firmware/fdt": FILES["sys/firmware/fdt"][:99]}), "it is truncated"),
        (tar(FILES | {"sys/devices/jailhouse/enabled": b"1\n"}), '"jailhouse disable"'),
    ],
    ids=["x86", "tree", "text", "large", "cut tree", "enabled"],
)
def test_a_foreign_archive_says_so(create, data, words):
    assert words in create(data).error


def test_damaged_extended_headers_say_so(create):
    def header(kind, size):
        member = tarfile.TarInfo("x")
        member.type, member.size = kind, size
        return member.tobuf(tarfile.GNU_FORMAT)

    for data in (header(b"L", 1 << 70), header(b"L", 0) * 2000):
        assert "copy it again" in create(data + tar(FILES)).error


def test_damaged_text_in_an_archive_gets_configs_or_a_reason(create):
    rng = random.Random(3)
    for _ in range(60):
        name = rng.choice(list(FILES)[:-1])
        data = bytearray(FILES[name])
        for _ in range(3):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 9)] = rng.choice([b" ", b"\n", b"-", b"\xff", b"f" * 30])
        assert "internal error" not in create(tar(FILES | {name: bytes(data)})).stderr


def test_saving_replaces_a_config_but_not_a_program(tmp_path):
    for cpu in (2, 3):
        output.save(str(tmp_path), "hello", CellDraft("hello", [cpu], Distributor(0)))
    assert "/* CPU 3 */" in (tmp_path / "hello.c").read_text()
    (tmp_path / "hello.c").write_text("void inmate_main(void) { }\n")
    with pytest.raises(Failure, match="exists and is no config"):
        output.save(str(tmp_path), "hello", CellDraft("hello", [3], Distributor(0)))
    assert "inmate_main" in (tmp_path / "hello.c").read_text()


def test_drift():
    linux = LinuxState(lambda path: FILES.get(path[1:], b""))

    def problems(regions, irqs, hypervisor):
        root = d.Cell(regions=regions, irqs=irqs)
        system = SystemConfig(bytes(d.System(root=root)))
        system.hypervisor_memory.phys_start = hypervisor
        problems = [*drift(system, linux), *boot_data(system, linux)]
        return [problem.partition(",")[0] for problem in problems]

    whole = [d.device(0x30010000), d.device(0x44000000, 0x2000)]
    assert problems(whole, [200], 0xB0000000) == []
    assert problems([d.device(0x44000000)], [201], 0xBDC00000) == [
        "Linux has mapped 0x30010000-0x30010fff for 30010000.serial serial@10000",
        "Linux has mapped 0x44001000-0x44001fff for a driver",
        "Linux uses interrupt 200 for 30010000.serial",
        "Linux keeps boot data",
    ]


@pytest.fixture
def sys(tmp_path, monkeypatch):
    """A sysfs with one device, and a function that adds files to it."""
    device = tmp_path / "devices/platform/1000.mmc"
    for directory in (device, tmp_path / "driver", tmp_path / "bus/platform/devices"):
        directory.mkdir(parents=True)
    (device / "of_node").symlink_to(tmp_path / "firmware/devicetree/base/mmc@1000")
    (tmp_path / "firmware/devicetree/base/mmc@1000").mkdir(parents=True)
    (device / "driver").symlink_to(tmp_path / "driver")
    (tmp_path / "bus/platform/devices/1000.mmc").symlink_to(device)
    monkeypatch.setattr(bindings, "SYS", str(tmp_path))
    monkeypatch.setattr(bindings, "MOUNTS", str(tmp_path / "mounts"))

    def add(files):
        for name, text in files.items():
            path = device / name[4:] if name.startswith("own/") else tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if name.startswith("own/") and name.count("/") == 3:
                link = tmp_path / "class" / path.parent.relative_to(device)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path.parent)

    return add


@pytest.mark.parametrize(
    ("idle", "busy", "words"),
    [
        ({"own/tty/ttyS1/dev": "4:65"}, {"class/tty/console/active": "tty0 ttyS1"}, "console"),
        ({"own/block/mmcblk0/dev": "179:0"}, {"mounts": "22 1 179:0 / / rw"}, "mmcblk0"),
        (
            {"own/block/nvme1c0n1/hidden": "1", "class/block/nvme1n1p2/dev": "259:2"},
            {"mounts": "22 1 259:2 / / rw"},
            "holds nvme1n1p2",
        ),
        ({"own/net/eth0/flags": "0x1002"}, {"class/net/eth0/flags": "0x1003"}, "eth0, which is up"),
        ({"own/virtio1/mount_tag": "src\0"}, {"mounts": "9 1 0:3 / /m - 9p src rw"}, "share src"),
        ({}, {"own/consumer:platform:2000.led/status": "active"}, "serves 2000.led"),
    ],
)
def test_a_device_in_use_is_refused(sys, tmp_path, idle, busy, words):
    nodes = [Node("").add(Node("mmc@1000"))]
    sys({**idle, "driver/unbind": "", "driver/bind": ""})
    bindings.refuse_if_in_use(nodes)
    with ExitStack() as undo:
        bindings.unbind(bindings.bound(nodes), undo)
        assert (tmp_path / "driver/unbind").read_text() == "1000.mmc"
        assert (tmp_path / "driver/bind").read_text() == ""
    assert (tmp_path / "driver/bind").read_text() == "1000.mmc"
    sys(busy)
    with pytest.raises(Failure, match=words):
        bindings.refuse_if_in_use(nodes)


def test_a_pci_device_that_a_program_has_open_is_refused(sys, tmp_path, monkeypatch):
    sys({"bus/pci/devices/0000:00:02.0/drm/card0/dev": "1:3", "proc/77/comm": "Xorg\n"})
    monkeypatch.setattr(bindings, "PROCESSES", str(tmp_path / "proc"))
    for directory in ("dev/char", "proc/77/fd"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "dev/char/1:3").symlink_to(tmp_path / "bus/pci/devices/0000:00:02.0/drm/card0")
    (tmp_path / "proc/77/fd/0").symlink_to("/dev/zero")
    (tmp_path / "proc/77/fd/1").symlink_to("/dev/gone")
    bindings.refuse_functions_in_use([(0, 0x10)])
    (tmp_path / "proc/77/fd/2").symlink_to(os.devnull)
    bindings.refuse_functions_in_use([(0, 0x18)])
    with pytest.raises(Failure, match=r"serves /dev/null, which Xorg \(PID 77\) has open; "):
        bindings.refuse_functions_in_use([(0, 0x10)])


def test_the_parts_of_a_device_lose_their_drivers_too(sys, tmp_path):
    base = tmp_path / "firmware/devicetree/base"
    (base / "mfd").symlink_to(base)
    parent = Node("").add(Node("mfd"))
    parent.add(Node("mmc@1000"))
    sys({"driver/unbind": "", "own/block/mmcblk0/dev": "179:0", "mounts": "22 1 179:0 / / rw"})
    with pytest.raises(Failure, match="/mfd/mmc@1000 holds mmcblk0"):
        bindings.refuse_if_in_use([parent])
    bindings.unbind(bindings.bound([parent]), ExitStack())
    assert (tmp_path / "driver/unbind").read_text() == "1000.mmc"
