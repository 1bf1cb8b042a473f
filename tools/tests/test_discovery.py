# SPDX-License-Identifier: GPL-2.0-only
"""pyjailhouse.sysfs_parser and pci_defs, on files laid out as the specifications say."""

import contextlib
import random
import struct

import pytest

from pyjailhouse import sysfs_parser as parser
from pyjailhouse.extendedenum import ExtendedEnum
from pyjailhouse.pci_defs import PCI_CAP_ID, PCI_EXT_CAP_ID

from .compiler import evaluate

TABLES, PCI = "sys/firmware/acpi/tables", "sys/bus/pci/devices"


def table(name, header_size, entries):
    body = bytes.fromhex(entries)
    return struct.pack("<4sI", name, header_size + len(body)).ljust(header_size, b"\0") + body


def config(**at):
    data = bytearray(4096)
    for offset, value in at.items():
        start, value = int(offset[1:], 16), bytes.fromhex(value)
        data[start : start + len(value)] = value
    return bytes(data)


FILES = {
    "proc/cpuinfo": b"processor\t: 0\nvendor_id\t: AuthenticAMD\n",
    "proc/iomem": b"""00100000-7fffffff : System RAM
  01000000-01ffffff : Kernel code
c0000000-febfffff : PCI Bus 0000:00
  fe000000-fe1fffff : PCI Bus 0000:01
    fe000000-fe003fff : 0000:01:00.0
      fe000000-fe003fff : nvme
fec00000-fec003ff : IOAPIC 0
""",
    "proc/ioports": b"0000-0cf7 : PCI Bus 0000:00\n  03f8-03ff : serial\n",
    f"{PCI}/0000:00:1c.0/config": config(x0e="81", x19="0102"),
    f"{PCI}/0000:00:1c.0/resource": b"",
    f"{PCI}/0000:00:1f.2/config": config(),
    f"{PCI}/0000:00:1f.2/resource": b"0xc040 0xc05f 0x40101\n",
    f"{PCI}/0000:01:00.0/config": config(
        x06="10", x34="40", x40="1150", x50="7f40", x100="01000114", x140="0d000100"
    ),
    f"{PCI}/0000:01:00.0/resource": b"0xfe000000 0xfe003fff 0x140204\n0x0 0x0 0x0\n",
    f"{TABLES}/APIC": table(b"APIC", 44, "0008000001000000 010c02000000c0fe00000000"),
    f"{TABLES}/DMAR": table(
        b"DMAR",
        48,
        "00001800 00000000 0000d9fe00000000 020800000000 1c00"
        "00001800 01000000 0010d9fe00000000 0308000002f0 1f00"
        "01001800 00000000 0000007000000000 ffff0f7000000000",
    ),
    f"{TABLES}/IVRS": table(
        b"IVRS",
        48,
        "10002c00 02004000 0000b8fe00000000 00000000 44000000"
        "02e00000 03000100 04ff0100 4800000002a00001"
        "21002000 00000000 0000000000000000 0000007000000000 0000100000000000",
    ),
}


@pytest.fixture
def put(tmp_path):
    def put(files):
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)

    put(FILES)
    parser.set_root_dir(str(tmp_path))
    yield put
    parser.set_root_dir("/")


def test_capability_ids_are_the_headers(tmp_path):
    members = {str(member): member for kind in (PCI_CAP_ID, PCI_EXT_CAP_ID) for member in kind}
    assert len(members) == 42
    assert evaluate(tmp_path, ["jailhouse/pci_defs.h"], list(members)) == members
    assert isinstance(PCI_CAP_ID(0x7F), ExtendedEnum)
    assert str(PCI_CAP_ID(0x7F)) == "0x7f"


def test_resources(put):
    assert parser.get_cpu_vendor() == "AuthenticAMD"
    assert parser.parse_iomem() == [
        (0x100000, 0x7FFFFFFF, "System RAM"),
        (0xFE000000, 0xFE003FFF, "0000:01:00.0"),
        (0xFEC00000, 0xFEC003FF, "IOAPIC 0"),
    ]
    assert parser.parse_ioports() == [parser.PortRegion(0x3F8, 0x3FF, "serial")]
    assert parser.input_open("/missing", optional=True).read() == ""
    with pytest.raises(RuntimeError, match="cannot read"):
        parser.input_open("/missing")


def test_pci(put):
    bridge, sata, disk = parser.parse_pcidevices()
    assert (bridge.bdf, bridge.buses, sata.bdf, disk.bdf) == (0xE0, range(1, 3), 0xFA, 0x100)
    assert (sata.bars.mask[0], disk.bars.mask[:3]) == (0xFFFFFFE0, [0xFFFFC000, 0xFFFFFFFF, 0])
    assert [(str(kind), start) for kind, start in disk.caps] == [
        *(("PCI_CAP_ID_MSIX", 0x40), ("0x7f", 0x50)),
        *(("PCI_EXT_CAP_ID_ERR", 0x100), ("PCI_EXT_CAP_ID_ACS", 0x140)),
    ]


@pytest.mark.parametrize(
    ("parse", "units", "of_devices", "of_ioapic"),
    [
        (
            parser.parse_dmar,
            [(2, 0xFED90000, 0, 0, 0), (2, 0xFED91000, 0, 0, 0)],
            [0, 1, 0],
            (0xF0F8, 1),
        ),
        (parser.parse_ivrs, [(1, 0xFEB80000, 2, 0x40, 0x44)], [0, None, 0], (0xA0, 0)),
    ],
)
def test_iommus(put, parse, units, of_devices, of_ioapic):
    devices, ioapics = parser.parse_pcidevices(), parser.parse_madt()
    found, [reserved] = parse(devices, ioapics)
    assert (found, reserved[:2]) == (units, (0x70000000, 0x700FFFFF))
    assert [device.iommu for device in devices] == of_devices
    assert ioapics == [parser.IOAPIC(2, 0xFEC00000, 0, *of_ioapic)]


def test_damage_raises_nothing_but_runtime_errors(put):
    rng = random.Random(5)
    for name in rng.choices(list(FILES), k=300):
        data = bytearray(FILES[name] or b"x")
        data[rng.randrange(min(len(data), 0x150))] = rng.randrange(256)
        put({name: data[: rng.choice([None, rng.randrange(len(data))])]})
        with contextlib.suppress(RuntimeError):
            devices, ioapics = parser.parse_pcidevices(), parser.parse_madt()
            assert len(devices) == 3
            parser.parse_dmar(devices, ioapics), parser.parse_ivrs(devices, ioapics)
            parser.parse_iomem(), parser.parse_ioports(), parser.get_cpu_vendor()
        put({name: FILES[name]})
