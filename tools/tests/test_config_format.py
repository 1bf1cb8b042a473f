# SPDX-License-Identifier: GPL-2.0-only
"""Configs in Jailhouse's style compile to Jailhouse's bytes.

The offsets and values here are those of its format, revision 14, and owe nothing to our headers.
Each member of each struct gets a value of its own, once in C source and once at its offset.
"""

import itertools
import shutil
import struct
import subprocess

import pytest

from pyjailhouse.config_parser import JAILHOUSE_IOMMU, CellConfig, SystemConfig

from .compiler import SOURCE, evaluate

HEADERS = ["jailhouse/types.h", "jailhouse/cell-config.h"]

CONSTANTS = {
    "JAILHOUSE_": "X86=0 ARM=1 ARM64=2 CONFIG_REVISION=14 CELL_NAME_MAXLEN=31 MAX_IOMMU_UNITS=8 "
    "PCI_EXT_CAP=0x8000 PCICAPS_WRITE=1 SYS_VIRTUAL_DEBUG_CONSOLE=1",
    "JAILHOUSE_CELL_": "PASSIVE_COMMREG=1 TEST_DEVICE=2 AARCH32=4 "
    "VIRTUAL_CONSOLE_PERMITTED=0x40000000 VIRTUAL_CONSOLE_ACTIVE=0x80000000",
    "JAILHOUSE_MEM_": "READ=1 WRITE=2 EXECUTE=4 DMA=8 IO=0x10 COMM_REGION=0x20 LOADABLE=0x40 "
    "ROOTSHARED=0x80 NO_HUGEPAGES=0x100 IO_UNALIGNED=0x8000 IO_8=0x10000 IO_16=0x20000 "
    "IO_32=0x40000 IO_64=0x80000 IO_WIDTH_SHIFT=16",
    "JAILHOUSE_CON_TYPE_": "NONE=0 EFIFB=1 8250=2 PL011=3 XUARTPS=4 MVEBU=5 HSCIF=6 SCIFA=7 IMX=8 "
    "IMX_LPUART=9 SCIF=10",
    "JAILHOUSE_CON_": "ACCESS_PIO=0 ACCESS_MMIO=1 REGDIST_1=0 REGDIST_4=2 FB_1024x768=0 "
    "FB_1920x1080=4 INVERTED_GATE=0x1000 MDR_QUIRK=0x2000",
    "JAILHOUSE_CACHE_": "L3_CODE=1 L3_DATA=2 L3=3 ROOTSHARED=1",
    "JAILHOUSE_PCI_TYPE_": "DEVICE=1 BRIDGE=2 IVSHMEM=3",
    "JAILHOUSE_SHMEM_PROTO_": "UNDEFINED=0 VETH=1 CUSTOM=0x4000 VIRTIO_FRONT=0x8000 "
    "VIRTIO_BACK=0xc000",
    "VIRTIO_DEV_": "NET=1 BLOCK=2 CONSOLE=3",
    "JAILHOUSE_APIC_MODE_": "AUTO=0 XAPIC=1 X2APIC=2",
    "JAILHOUSE_IOMMU_": "AMD=1 INTEL=2 SMMUV3=3 PVU=4 ARM_MMU500=5",
    "PCI_CAP_ID_": "PM=1 VPD=3 MSI=5 HT=8 VNDR=9 DBG=10 SSVID=13 SECDEV=15 EXP=16 MSIX=17 SATA=18 "
    "AF=19",
    "PCI_EXT_CAP_ID_": "ERR=1 VC=2 DSN=3 PWR=4 RCLD=5 RCILC=6 RCEC=7 MFVC=8 VC9=9 RCRB=10 VNDR=11 "
    "CAC=12 ACS=13 ARI=14 ATS=15 SRIOV=16 MRIOV=17 MCAST=18 PRI=19 AMD_XXX=20 REBAR=21 DPA=22 "
    "TPH=23 LTR=24 SECPCI=25 PMUX=26 PASID=27 DPC=29 L1SS=30 PTM=31",
    "": "true=1 false=0 NULL=0 BITS_PER_LONG=64 sizeof(size_t)=8 (bool)2=1",
}
FLAG_TESTS = {
    "CELL_FLAGS_VIRTUAL_CONSOLE_ACTIVE": 0x80000000,
    "CELL_FLAGS_VIRTUAL_CONSOLE_PERMITTED": 0x40000000,
    "SYS_FLAGS_VIRTUAL_DEBUG_CONSOLE": 1,
    "CON_IS_MMIO": 1,
    "!CON_USES_REGDIST_1": 2,
    "FB_IS_1920x1080": 4,
    "CON_HAS_INVERTED_GATE": 0x1000,
    "CON_HAS_MDR_QUIRK": 0x2000,
}

# Members, as name:offset:size.
MEMORY = "phys_start:0:8 virt_start:8:8 size:16:8 flags:24:8"
CONSOLE = "address:0:8 size:8:4 type:12:2 flags:14:2 divider:16:4 gate_nr:20:4 clock_reg:24:8"
CELL = "id:40:4 flags:44:4 vpci_irq_base:80:4 cpu_reset_address:84:8 msg_reply_timeout:92:8"
PCI = "pci_mmconfig_base:76:8 pci_mmconfig_end_bus:84:1 pci_is_virtual:85:1 pci_domain:86:2"
PLATFORMS = {
    "x86": "pm_timer_address:312:2 apic_mode:314:1 padding:315:1 vtd_interrupt_limit:316:4 "
    "tsc_khz:320:4 apic_khz:324:4",
    "arm": "maintenance_irq:312:1 gic_version:313:1 padding[1]:315:1 gicd_base:316:8 "
    "gicc_base:324:8 gich_base:332:8 gicv_base:340:8 gicr_base:348:8",
}
AMD = "base:4:8 size:12:4 amd.bdf:16:2 amd.base_cap:18:1 amd.msi_cap:19:1 amd.features:20:4"
PVU = "base:4:8 size:12:4 tipvu.tlb_base:16:8 tipvu.tlb_size:24:4"
CACHE = "start:0:4 size:4:4 type:8:1 padding:9:1 flags:10:2"
IRQCHIP = "address:0:8 id:8:4 pin_base:12:4 pin_bitmap[0]:16:4 pin_bitmap[3]:28:4"
PCI_DEVICE = (
    "type:0:1 iommu:1:1 domain:2:2 bdf:4:2 caps_start:30:2 num_caps:32:2 num_msi_vectors:34:1 "
    "num_msix_vectors:36:2 msix_region_size:38:2 msix_address:40:8 shmem_regions_start:48:4 "
    "shmem_dev_id:52:1 shmem_peers:53:1 shmem_protocol:54:2"
)
BAR_MASKS = {
    "INTX": (0xFFFFF000, 0),
    "MSIX": (0xFFFFF000, 0xFFFFF000),
    "INTX_64K": (0xFFFF0000, 0),
    "MSIX_64K": (0xFFFF0000, 0xFFFF0000),
}
ARRAYS = {  # name: (type, its size, count, the member that counts it)
    "cpus": ("__u64", 8, 2, "cpu_set_size"),
    "mem_regions": ("struct jailhouse_memory", 32, 9, "num_memory_regions"),
    "cache_regions": ("struct jailhouse_cache", 12, 1, "num_cache_regions"),
    "irqchips": ("struct jailhouse_irqchip", 32, 2, "num_irqchips"),
    "pio_regions": ("struct jailhouse_pio", 4, 3, "num_pio_regions"),
    "pci_devices": ("struct jailhouse_pci_device", 56, 4, "num_pci_devices"),
    "pci_caps": ("struct jailhouse_pci_capability", 8, 5, "num_pci_caps"),
    "stream_ids": ("union jailhouse_stream_id", 4, 6, "num_stream_ids"),
}


class Config:
    """A system config for the platform "x86" or "arm", or a cell config for None."""

    def __init__(self, platform):
        self.data = bytearray(488 if platform else 132)
        self.values = {}
        self._lines = []
        self._bytes = itertools.cycle(range(1, 252))
        self._declarations = [
            "struct jailhouse_system header" if platform else "struct jailhouse_cell_desc cell"
        ]
        if platform:
            self._identify(".header", "SYSTEM", b"JHSYS", platform)
            self._system(platform)
            self._cell(".header.root_cell", 356)
        else:
            self._identify(".cell", "CELL_DESC", b"JHCLL", "arm")
            self._cell(".cell", 0)

    def source(self):
        includes = "".join(f"#include <{header}>\n" for header in HEADERS)
        members = "".join(f"\t{declaration};\n" for declaration in self._declarations)
        values = "".join(f"\t{line},\n" for line in self._lines)
        return (
            f"{includes}struct {{\n{members}}} __attribute__((packed)) config = {{\n{values}}};\n"
        )

    def _set(self, designator, text, offset, data):
        self._lines.append(f"{designator} = {text}")
        self.data[offset : offset + len(data)] = data

    def _fill(self, designator, base, members):
        for name, offset, size in (member.split(":") for member in members.split()):
            data = bytes(itertools.islice(self._bytes, int(size)))
            value = self.values[f"{designator}.{name}"] = int.from_bytes(data, "little")
            self._set(f"{designator}.{name}", hex(value), base + int(offset), data)

    def _identify(self, header, kind, signature, platform):
        name, number = ("X86", 0) if platform == "x86" else ("ARM64", 2)
        self._set(f"{header}.signature", f"JAILHOUSE_{kind}_SIGNATURE", 0, signature)
        self._set(f"{header}.architecture", f"JAILHOUSE_{name}", 5, bytes([number]))
        self._set(f"{header}.revision", "JAILHOUSE_CONFIG_REVISION", 6, b"\x0e\0")

    def _system(self, platform):
        self._fill(".header", 0, "flags:8:4")
        self._fill(".header.hypervisor_memory", 12, MEMORY)
        self._fill(".header.debug_console", 44, CONSOLE)
        self._fill(".header.platform_info", 0, PCI)
        self._fill(f".header.platform_info.{platform}", 0, PLATFORMS[platform])
        for index, name, number, members in (
            (0, "AMD", 1, AMD),
            (1, "PVU", 4, PVU),
            (7, "INTEL", 2, AMD),
        ):
            unit, offset = f".header.platform_info.iommu_units[{index}]", 88 + 28 * index
            self._set(f"{unit}.type", f"JAILHOUSE_IOMMU_{name}", offset, bytes([number]))
            self._fill(unit, offset, members)

    def _cell(self, cell, base):
        self._set(f"{cell}.name", f'"{"n" * 31}"', base + 8, b"n" * 31)
        self._fill(cell, base, CELL)
        self._fill(f"{cell}.console", base + 100, CONSOLE)
        starts = {}
        for index, (name, (c_type, size, count, counter)) in enumerate(ARRAYS.items()):
            self._declarations.append(f"{c_type} {name}[{count}]")
            macro, number = ("sizeof", size * count) if name == "cpus" else ("ARRAY_SIZE", count)
            offset = base + 48 + 4 * index
            self._set(f"{cell}.{counter}", f"{macro}(config.{name})", offset, bytes([number]))
            starts[name] = len(self.data)
            self.data += bytes(size * count)
        self._arrays(**starts)

    def _arrays(self, cpus, mem_regions, cache_regions, irqchips, pio_regions, **pci):
        self._set(".cpus", "{ 0xc, 0x1 }", cpus, struct.pack("<2Q", 0xC, 1))
        links = (
            "JAILHOUSE_SHMEM_NET_REGIONS(0x7f000000, 0), JAILHOUSE_SHMEM_NET_REGIONS(1 << 20, 1)"
        )
        self._set(
            ".mem_regions", f"{{ {links} }}", mem_regions, link(0x7F000000, 0) + link(1 << 20, 1)
        )
        self._fill(".mem_regions[8]", mem_regions + 8 * 32, MEMORY)
        self._fill(".cache_regions[0]", cache_regions, CACHE)
        self._fill(".irqchips[1]", irqchips + 32, IRQCHIP)
        self._set(".pio_regions", "{ PIO_RANGE(0x3f8, 8) }", pio_regions, b"\xf8\x03\x08\0")
        self._fill(".pio_regions[2]", pio_regions + 8, "base:0:2 length:2:2")
        self._devices(**pci)

    def _devices(self, pci_devices, pci_caps, stream_ids):
        for index, (name, masks) in enumerate(BAR_MASKS.items()):
            device, offset = f".pci_devices[{index}]", pci_devices + 56 * index
            self._fill(device, offset, PCI_DEVICE)
            macro = f"JAILHOUSE_IVSHMEM_BAR_MASK_{name}"
            self._set(f"{device}.bar_mask", macro, offset + 6, struct.pack("<2I", *masks))
            bit = ("msi_64bits", "msi_maskable")[index % 2]
            self._set(f"{device}.{bit}", "1", offset + 35, bytes([1 << index % 2]))
        self._fill(".pci_caps[4]", pci_caps + 32, "id:0:2 start:2:2 len:4:2 flags:6:2")
        self._set(".stream_ids", "{ { 0x12345 } }", stream_ids, struct.pack("<I", 0x12345))
        self._fill(".stream_ids[1]", stream_ids + 4, "id:0:4")
        self._fill(".stream_ids[5]", stream_ids + 20, "mmu500.id:0:2 mmu500.mask_out:2:2")


def link(start, dev_id):
    def section(offset, size, writable):
        return struct.pack("<4Q", start + offset, start + offset, size, 0x83 if writable else 0x81)

    outputs = section(0x1000, 0x7F000, dev_id == 0) + section(0x80000, 0x7F000, dev_id == 1)
    return section(0, 0x1000, False) + bytes(32) + outputs


def test_constants_types_and_flag_tests(tmp_path):
    expected = {
        prefix + name: int(value, 0)
        for prefix, words in CONSTANTS.items()
        for name, value in (word.split("=") for word in words.split())
    }
    for prefix, sign, bits in itertools.product(("", "__"), "us", (8, 16, 32, 64)):
        expected[f"sizeof({prefix}{sign}{bits})"] = bits // 8
        expected[f"({prefix}{sign}{bits})-1 < 0"] = sign == "s"
    for macro, bit in FLAG_TESTS.items():
        expected |= {f"{macro}(0 | {bit}u)": 1, f"{macro}(~{bit}u)": 0}
    assert evaluate(tmp_path, HEADERS, expected) == expected


@pytest.mark.parametrize("prefix", ["", "aarch64-linux-gnu-"])
def test_make_compiles_every_member_to_its_offset(tmp_path, prefix):
    for name in ("configs", "tools/build", "hypervisor/include"):
        shutil.copytree(SOURCE / name, tmp_path / name, ignore=shutil.ignore_patterns("*.c"))
    configs = {"x86": Config("x86"), "arm": Config("arm"), "cell": Config(None)}
    for name, config in configs.items():
        (tmp_path / f"configs/arm64/{name}.c").write_text(config.source())
    settings = ["ARCH=arm64", f"CROSS_COMPILE={prefix}", f"O={tmp_path}"]
    subprocess.run(["make", "-s", "-C", tmp_path / "configs", *settings], check=True)
    for name, config in configs.items():
        assert (tmp_path / f"configs/arm64/{name}.cell").read_bytes().hex() == config.data.hex()


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_parser_finds_the_members_of_a_system(platform):
    config = Config(platform)
    system = SystemConfig(bytes(config.data))
    assert system.arch == {"x86": "x86", "arm": "arm64"}[platform]
    assert [unit.type for unit in system.iommus] == [JAILHOUSE_IOMMU.AMD, JAILHOUSE_IOMMU.TIPVU]
    assert_members(config, ".header.hypervisor_memory", system.hypervisor_memory, MEMORY)
    assert_members(config, ".header.platform_info", system, PCI)
    members = " ".join(f"{platform}.{m}" for m in PLATFORMS[platform].split() if "pad" not in m)
    assert_members(config, ".header.platform_info", system, members)
    assert_members(config, ".header.platform_info.iommu_units[0]", system.iommus[0], AMD)
    assert_members(config, ".header.platform_info.iommu_units[1]", system.iommus[1], PVU)


def test_the_parser_finds_the_members_of_a_cell():
    config = Config(None)
    cell = CellConfig(bytes(config.data))
    assert (cell.name, cell.cpus) == ("n" * 31, [2, 3, 64])
    assert [getattr(cell, counter) for *_, counter in ARRAYS.values()] == [16, 9, 1, 2, 3, 4, 5, 6]
    assert_members(config, ".cell", cell, CELL.removeprefix("id:40:4"))
    assert_members(config, ".mem_regions[8]", cell.memory_regions[8], MEMORY)
    assert_members(config, ".pio_regions[2]", cell.pio_regions[2], "base length")
    chip = cell.irqchips[1]
    assert_members(config, ".irqchips[1]", chip, "address id pin_base")
    assert chip.pin_bitmap_lo == config.values[".irqchips[1].pin_bitmap[0]"]
    assert chip.pin_bitmap_hi == config.values[".irqchips[1].pin_bitmap[3]"] << 32
    assert not chip.is_standard()


def assert_members(config, designator, parsed, members):
    for name in (member.partition(":")[0] for member in members.split()):
        assert getattr(parsed, name.replace(".", "_")) == config.values[f"{designator}.{name}"], (
            name
        )
