# SPDX-License-Identifier: GPL-2.0-only
"""A descriptor as C source, which compiles to the same bytes."""

import struct
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from . import abi
from .descriptor import (
    BANDWIDTH_RECORD,
    BUDGET_RECORD,
    COLORS_RECORD,
    LAYOUTS,
    MSI_RECORD,
    MSR_RECORD,
    PARTNER_RECORD,
    PIO,
    POOL_RECORD,
    SMC_RECORD,
    SNAPSHOT_RECORD,
    SYSTEM,
    UART_RECORD,
    WATCHDOG_RECORD,
    CellConfig,
    Record,
    Spares,
    SystemConfig,
    VirtioSlots,
)

WIDTH = 100
TAB_WIDTH = 8

Format = Callable[[int], str]


def _named(prefix: str, names: str, start: int = 0, **others: int) -> Format:
    """For consecutive values, and some others."""
    known = dict(enumerate(names.split(), start)) | {value: name for name, value in others.items()}
    return lambda value: f"JAILHOUSE_{prefix}{known[value]}" if value in known else str(value)


def _bits(prefix: str, known: dict[str, int]) -> Format:
    def spell(value: int) -> str:
        words = [f"JAILHOUSE_{prefix}{name}" for name, bit in known.items() if value & bit]
        rest = value & ~sum(known.values())
        return " | ".join([*words, hex(rest)] if rest else words)

    return spell


class Struct:
    """From words of the form member:format. Numbers are hexadecimal, unless `formats` differs."""

    def __init__(self, members: str, decimal: str = "", **formats: Format) -> None:
        self.members = [word.split(":") for word in members.split()]
        self.formats = {**dict.fromkeys(decimal.split(), str), **formats}
        self.size = struct.calcsize("<" + "".join(code for _, code in self.members))

    def fields(self, data: bytes) -> "Fields":
        """Those that are not zero."""
        found, offset = {}, 0
        for name, code in self.members:
            values = struct.unpack_from(f"<{code}", data, offset)
            offset += struct.calcsize(code)
            if code.endswith("s"):
                values = (values[0].rstrip(b"\0"),)
            if not any(values):
                continue
            spell = string_literal if code.endswith("s") else self.formats.get(name, hex)
            words = ", ".join(map(spell, values))
            found[name] = f"{{ {words} }}" if len(values) > 1 else words
        return dict(found)


Fields = dict[str, "Value"]
Value = str | Fields | list["Value"]

ARCHITECTURE = _named("", "X86 ARM ARM64 RISCV")
UARTS = "NONE EFIFB 8250 PL011 XUARTPS MVEBU HSCIF SCIFA IMX IMX_LPUART SCIF"
CONSOLE_FLAGS = {
    "ACCESS_MMIO": 1,
    "REGDIST_4": 2,
    "FB_1920x1080": 4,
    "INVERTED_GATE": 0x1000,
    "MDR_QUIRK": 0x2000,
}

CONSOLE = Struct(
    "address:Q size:I type:H flags:H divider:I gate_nr:I clock_reg:Q",
    "divider gate_nr",
    type=_named("CON_TYPE_", UARTS),
    flags=_bits("CON_", CONSOLE_FLAGS),
)
MEMORY = Struct("phys_start:Q virt_start:Q size:Q flags:Q", flags=_bits("MEM_", abi.flags("MEM_")))
IRQCHIP = Struct("address:Q id:I pin_base:I pin_bitmap:4I", "pin_base")
CELL = Struct(
    "signature:5s architecture:B revision:H name:32s id:I flags:I counts:32x "
    "vpci_irq_base:I cpu_reset_address:Q msg_reply_timeout:Q",
    "revision id vpci_irq_base",
    architecture=ARCHITECTURE,
    flags=_bits("CELL_", abi.flags("CELL_")),
)
SYSTEM_HEAD = Struct(
    "signature:5s architecture:B revision:H flags:I",
    architecture=ARCHITECTURE,
    flags=_bits("SYS_", abi.flags("SYS_")),
)
PCI_BUS = Struct(
    "pci_mmconfig_base:Q pci_mmconfig_end_bus:B pci_is_virtual:B pci_domain:H",
    "pci_is_virtual",
)
IOMMU_TYPE = _named("IOMMU_", "AMD INTEL SMMUV3 PVU ARM_MMU500", 1, RISCV=abi.IOMMU_RISCV)
IOMMU = Struct("type:I base:Q size:I tipvu.tlb_base:Q tipvu.tlb_size:I", type=IOMMU_TYPE)
AMD_IOMMU = Struct(
    "type:I base:Q size:I amd.bdf:H amd.base_cap:B amd.msi_cap:B amd.features:I", type=IOMMU_TYPE
)
ARM = Struct(
    "maintenance_irq:B gic_version:B padding:2B gicd_base:Q gicc_base:Q gich_base:Q gicv_base:Q "
    "gicr_base:Q",
    "maintenance_irq gic_version",
)
X86 = Struct(
    "pm_timer_address:H apic_mode:B padding:B vtd_interrupt_limit:I tsc_khz:I apic_khz:I",
    "vtd_interrupt_limit tsc_khz apic_khz",
    apic_mode=_named("APIC_MODE_", "AUTO XAPIC X2APIC"),
)
RISCV = Struct("irqchip_base:Q irqchip_size:Q imsic_base:Q imsic_size:Q pmp_entries:I")
PLATFORMS = {"x86": X86, "riscv": RISCV, "arm": ARM}
PCI_DEVICE = Struct(
    "type:B iommu:B domain:H bdf:H bar_mask:6I caps_start:H num_caps:H num_msi_vectors:B bits:x "
    "num_msix_vectors:H msix_region_size:H msix_address:Q shmem_regions_start:I shmem_dev_id:B "
    "shmem_peers:B shmem_protocol:H",
    "iommu domain caps_start num_caps num_msi_vectors num_msix_vectors shmem_regions_start "
    "shmem_dev_id shmem_peers",
    type=_named("PCI_TYPE_", "DEVICE BRIDGE IVSHMEM", 1),
)
MSI_BITS_OFFSET, MSI_BITS = 35, ("msi_64bits", "msi_maskable")
RECORD = Struct("type:H flags:H length:I", "type length", flags=_bits("RECORD_", {"OPTIONAL": 1}))
CAUSES = ("on_fault", "on_watchdog", "on_reset", "on_power_off")
POLICY = Struct(
    f"{' '.join(f'{cause}:B' for cause in CAUSES)} limit:I backoff_ms:I stable_ms:I",
    "limit backoff_ms stable_ms",
    **dict.fromkeys(CAUSES, _bits("DO_", abi.flags("DO_"))),
)
PLACE = Struct("bdf:H real_bdf:H irq:I config_address:Q stream_id:I device_id:I", "irq")
EVENTS = {number: f"JAILHOUSE_EVENT_{name}" for name, number in abi.flags("EVENT_").items()}
MACROS: dict[int, tuple[abi.Layout, str, tuple[Format, ...]]] = {
    abi.RECORD_UART: (UART_RECORD, "UART", (hex, str)),
    abi.RECORD_SMC: (SMC_RECORD, "SMC_ALLOW", (hex, hex)),
    abi.RECORD_MSR: (MSR_RECORD, "MSR_ALLOW", (hex, hex)),
    abi.RECORD_COLORS: (COLORS_RECORD, "COLORS", (hex, str)),
    abi.RECORD_BUDGET: (BUDGET_RECORD, "BUDGET", (lambda n: EVENTS.get(n, hex(n)), str, str)),
    abi.RECORD_BANDWIDTH: (BANDWIDTH_RECORD, "BANDWIDTH", (str, str)),
    abi.RECORD_POOL: (POOL_RECORD, "POOL", (hex, hex)),
    abi.RECORD_SNAPSHOT: (SNAPSHOT_RECORD, "SNAPSHOT", (hex, hex)),
    abi.RECORD_WATCHDOG: (WATCHDOG_RECORD, "WATCHDOG", (hex, str, str)),
    abi.RECORD_MSI: (MSI_RECORD, "MSI", (str, str)),
}
"""The records that have an initializer, and how its arguments are written."""
DESIGNATED = {abi.RECORD_RECOVERY: ("RECOVERY", POLICY), abi.RECORD_FUNCTION: ("FUNCTION", PLACE)}
"""Those whose initializer names its members."""


class Array(NamedTuple):
    name: str
    counter: str
    c_type: str
    element: Struct


ARRAYS = (
    Array("mem_regions", "num_memory_regions", "struct jailhouse_memory", MEMORY),
    Array(
        "cache_regions",
        "num_cache_regions",
        "struct jailhouse_cache",
        Struct(
            "start:I size:I type:B padding:B flags:H",
            "start size",
            type=_named("CACHE_", "L3_CODE L3_DATA L3", 1),
            flags=_bits("CACHE_", {"ROOTSHARED": abi.CACHE_ROOTSHARED}),
        ),
    ),
    Array("irqchips", "num_irqchips", "struct jailhouse_irqchip", IRQCHIP),
    Array("pio_regions", "num_pio_regions", "struct jailhouse_pio", Struct("base:H length:H")),
    Array("pci_devices", "num_pci_devices", "struct jailhouse_pci_device", PCI_DEVICE),
    Array(
        "pci_caps",
        "num_pci_caps",
        "struct jailhouse_pci_capability",
        Struct("id:H start:H len:H flags:H", "len", flags=_bits("PCICAPS_", abi.flags("PCICAPS_"))),
    ),
    Array("stream_ids", "num_stream_ids", "union jailhouse_stream_id", Struct("id:I")),
)


def string_literal(data: bytes) -> str:
    """An octal escape ends after three digits, and with ? escaped there is no trigraph."""
    plain = (32 <= byte < 127 and byte not in b'"\\?' for byte in data)
    return '"{}"'.format(
        "".join(
            chr(b) if is_plain else f"\\{b:03o}" for b, is_plain in zip(data, plain, strict=True)
        )
    )


SHORTHANDS = {
    "RAM": abi.MEM_READ | abi.MEM_WRITE | abi.MEM_EXECUTE | abi.MEM_DMA,
    "DEVICE": abi.MEM_READ | abi.MEM_WRITE | abi.MEM_IO,
}
"""Macros for the identity-mapped regions that make up most of a system config."""


def comment(text: str, depth: int = 0) -> list[str]:
    """Any text as the lines of a comment, which it cannot end. Indented lines are not wrapped."""
    text = "".join(c if " " <= c <= "~" or c == "\n" else ascii(c)[1:-1] for c in text)
    for pair in ("*/", "/*", "??"):
        while pair in text:
            text = text.replace(pair, " ".join(pair))
    indent, width = "\t" * depth, WIDTH - TAB_WIDTH * depth - len("/*  */")
    lines = []
    for line in text.split("\n"):
        wrapped = textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
        lines += [line] if line.startswith(" ") or not wrapped else wrapped
    if len(lines) == 1:
        return [f"{indent}/* {lines[0]} */"]
    return [f"{indent}/*", *(f"{indent} * {line}".rstrip(" \\") for line in lines), f"{indent} */"]


def to_c(config: SystemConfig | CellConfig, notes: Mapping[str, str] | None = None) -> str:
    """`notes` are comments: "" for the whole, or for a member such as "cpus" or "irqchips[0]"."""
    notes = notes or {}
    cell = config.root_cell if isinstance(config, SystemConfig) else config
    descriptor, members = _cell(cell)
    if isinstance(config, SystemConfig):
        header = _system(config) | {"root_cell": descriptor}
        members.insert(0, ("struct jailhouse_system", "header", header))
    else:
        header = descriptor | {"signature": "JAILHOUSE_CELL_DESC_SIGNATURE"}
        members.insert(0, ("struct jailhouse_cell_desc", "cell", header))
    header["revision"] = "JAILHOUSE_CONFIG_REVISION"

    lines = comment(notes[""]) if "" in notes else []
    lines += ["#include <jailhouse/types.h>", "#include <jailhouse/cell-config.h>", ""]
    for _, name, value in members:
        if notes and isinstance(value, list) and name.startswith("mem_regions"):
            lines += _abbreviate_regions(cell, value)
        elif notes and isinstance(value, list) and name.startswith("irqchips"):
            lines += _abbreviate_irqchips(cell, value)
    lines.append("struct {")
    lines += [f"\t{c_type} {name};" for c_type, name, _ in members]
    lines.append("} __attribute__((packed)) config = {")
    for _, name, value in members:
        lines += [*_lines(name.partition("[")[0], value, 1, notes), ""]
    lines[-1] = "};"
    return "".join(f"{line}\n" for line in lines)


def _abbreviate_regions(cell: CellConfig, regions: list[Value]) -> Iterator[str]:
    """Put the shorthands in, and yield the definitions of those that are used."""
    for macro, flags in SHORTHANDS.items():
        matches = {
            item: f"{macro}({region.phys_start:#x}, {region.size:#x})"
            for item, region in enumerate(cell.memory_regions)
            if region.flags == flags and region.phys_start == region.virt_start
        }
        if len(matches) < 2:
            continue
        regions[:] = [matches.get(item, value) for item, value in enumerate(regions)]
        yield f"#define {macro}(start, length) \\"
        yield "\t{ .phys_start = (start), .virt_start = (start), .size = (length), \\"
        yield f"\t  .flags = {MEMORY.formats['flags'](flags)} }}"
        yield ""


def _abbreviate_irqchips(cell: CellConfig, chips: list[Value]) -> Iterator[str]:
    address = cell.irqchips[0].address
    matches = {
        item: f"INTERRUPTS_FROM({chip.pin_base})"
        for item, chip in enumerate(cell.irqchips)
        if chip.address == address and not chip.id and len(chip.pins()) == 128
    }
    if len(matches) > 1:
        chips[:] = [matches.get(item, value) for item, value in enumerate(chips)]
        yield "#define INTERRUPTS_FROM(first) \\"
        yield f"\t{{ .address = {address:#x}, .pin_base = (first), \\"
        yield "\t  .pin_bitmap = { ~0U, ~0U, ~0U, ~0U } }"
        yield ""


def _system(system: SystemConfig) -> Fields:
    _, _, _, _, memory, console, *_, iommus, platform, _ = SYSTEM.unpack_from(system.data)
    units: list[Value] = [
        (AMD_IOMMU if unit[:4] == b"\1\0\0\0" and not any(unit[-4:]) else IOMMU).fields(unit)
        for unit in abi.split(iommus, IOMMU.size)
    ]
    while units and not units[-1]:
        units.pop()
    bus = system.data[SYSTEM_HEAD.size + MEMORY.size + CONSOLE.size :]
    name = system.arch if system.arch in PLATFORMS else "arm"
    fields = PLATFORMS[name]
    return SYSTEM_HEAD.fields(system.data) | {
        "signature": "JAILHOUSE_SYSTEM_SIGNATURE",
        "hypervisor_memory": MEMORY.fields(memory),
        "debug_console": CONSOLE.fields(console),
        "platform_info": PCI_BUS.fields(bus)
        | {"iommu_units": units, name: fields.fields(platform)},
    }


Member = tuple[str, str, Value]
"""Its type, its declarator and its value."""


def _cell(cell: CellConfig) -> tuple[Fields, list[Member]]:
    """Return the descriptor, and the members that follow it."""
    descriptor, (cpus, *arrays) = CELL.fields(cell.data), cell.arrays()
    members: list[Member] = []
    if cpus:
        descriptor["cpu_set_size"] = "sizeof(config.cpus)"
        members.append(_numbers("cpus", cpus, 1 if len(cpus) % 8 else 8))
    for array, data in zip(ARRAYS, arrays, strict=False):
        if data:
            descriptor[array.counter] = f"ARRAY_SIZE(config.{array.name})"
            values = [_element(array, part) for part in abi.split(data, array.element.size)]
            members.append((array.c_type, f"{array.name}[{len(values)}]", values))
    descriptor["console"] = CONSOLE.fields(cell.data[CELL.size :])
    if cell.flags & abi.CELL_RECORDS:
        members += _records(cell.records)
    return descriptor, members


def _element(array: Array, data: bytes) -> Value:
    if array.name == "pio_regions":
        return "PIO_RANGE({:#x}, {:#x})".format(*PIO.unpack_from(data))
    fields = array.element.fields(data)
    if array.element is PCI_DEVICE:
        fields |= {name: "1" for n, name in enumerate(MSI_BITS) if data[MSI_BITS_OFFSET] >> n & 1}
    return fields


def _partial_macro(record: Record) -> str:
    """These cannot give every record of their type."""
    if record.type == abi.RECORD_VIRTIO:
        v = VirtioSlots(record.data)
        if not v.patience_ms and v.num_irqs == (v.num_slots if v.first_irq else 0):
            return f"VIRTIO({v.address:#x}, {v.num_slots}, {v.first_irq}, {v.root_irq})"
    elif record.type == abi.RECORD_SPARES:
        spares = Spares(record.data)
        if max(spares.cpus, default=0) < 64:
            return f"SPARE_CPUS({sum(1 << cpu for cpu in spares.cpus):#x}, {spares.limit})"
    elif record.type in DESIGNATED:
        macro, members = DESIGNATED[record.type]
        fields = [f".{name} = {value}" for name, value in members.fields(record.payload).items()]
        return "{}({})".format(macro, ",\n\t\t".join(fields))
    elif record.type == abi.RECORD_PARTNER:
        _, name, irq = PARTNER_RECORD.unpack_from(record.data)
        if not name[-1]:
            return f"PARTNER({string_literal(name.rstrip(bytes(1)))}, {irq})"
    return ""


def _records(records: Sequence[Record]) -> list[Member]:
    members: list[Member] = []
    for n, record in enumerate(records):
        layout, macro, formats = MACROS.get(record.type, (None, "", ()))
        if layout and not record.flags and len(record.data) == layout.size:
            values = zip(formats, layout.unpack_from(record.data)[1:], strict=True)
            words = ", ".join(spell(value) for spell, value in values)
            members.append((f"struct {layout.c_type}", f"record{n}", f"JAILHOUSE_{macro}({words})"))
            continue
        layout = LAYOUTS.get(record.type)
        is_plain = layout and not record.flags and len(record.data) == layout.size
        if layout and is_plain and (macro := _partial_macro(record)):
            members.append((f"struct {layout.c_type}", f"record{n}", f"JAILHOUSE_{macro}"))
            continue
        members.append(
            ("struct jailhouse_record", f"record{n}", RECORD.fields(record.data) or "{ 0 }")
        )
        if record.payload:
            members.append(_numbers(f"payload{n}", record.payload, 1))
    size = " + ".join(f"sizeof(config.{name.partition('[')[0]})" for _, name, _ in members)
    return [("__u32", "records_size", size or "0"), *members]


def _numbers(name: str, data: bytes, size: int) -> Member:
    words = [hex(int.from_bytes(word, "little")) for word in abi.split(data, size)]
    return f"__u{8 * size}", f"{name}[{len(words)}]", f"{{ {', '.join(words)} }}"


def _lines(name: str, value: Value, depth: int, notes: Mapping[str, str]) -> Iterator[str]:
    """A member that is all zero is left out; an array's element, such as "cpus[0]", cannot be."""
    indent, lead = "\t" * depth, "" if name.endswith("]") else f".{name} = "
    if not value:
        lines = [] if lead else [f"{indent}{{ 0 }},"]
    elif isinstance(value, str):
        lines = list(_wrap(indent, f"{lead}{value},"))
    else:
        if not isinstance(value, dict):
            value = {f"{name}[{item}]": each for item, each in enumerate(value)}
        inner = [line for key in value for line in _lines(key, value[key], depth + 1, notes)]
        lines = [f"{indent}{lead}{{", *inner, f"{indent}}},"] if inner else []
    if lines and name in notes:
        yield from comment(notes[name], depth)
    yield from lines


def _wrap(indent: str, text: str) -> Iterator[str]:
    """Long lists of flags are broken after a |."""
    first, *rest = [text] if '"' in text or "\n" in text else text.split(" | ")
    line = indent + first
    for word in rest:
        if len(f"{line} | {word} |".expandtabs(TAB_WIDTH)) > WIDTH:
            yield f"{line} |"
            line = f"{indent}\t{word}"
        else:
            line += f" | {word}"
    yield line
