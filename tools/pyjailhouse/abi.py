# SPDX-License-Identifier: GPL-2.0-only
"""The layouts and numbers of the C headers. A test compares each with what a compiler sees."""

import struct


class Layout:
    """A little-endian C struct, from words of the form member:format. Padding has no member."""

    def __init__(self, c_type: str, members: str) -> None:
        self.c_type = c_type
        self.members = [word.rpartition(":")[::2] for word in members.split()]
        packer = struct.Struct("<" + "".join([code for _, code in self.members]))
        self.size = packer.size
        self.pack = packer.pack
        self.unpack_from = packer.unpack_from
        self.iter_unpack = packer.iter_unpack


def c_string(field: bytes) -> bytes:
    """The text in a name field, whose last byte counts as a NUL."""
    return field[:-1].partition(b"\0")[0]


def set_bits(bitmap: bytes) -> list[int]:
    return [i * 8 + bit for i, byte in enumerate(bitmap) for bit in range(8) if byte >> bit & 1]


def split(array: bytes, size: int) -> list[bytes]:
    return [array[start : start + size] for start in range(0, len(array), size)]


def flags(prefix: str) -> dict[str, int]:
    """Those of the constants below that have this prefix, "CELL_" or "MEM_", by the rest."""
    return {
        name.removeprefix(prefix): value
        for name, value in globals().items()
        if name.startswith(prefix) and not name.startswith(("CELL_ID_", "CELL_DESC_"))
    }


# driver/jailhouse.h. A constant's name in C starts with JAILHOUSE_.

COMMAND = 0xC0500006
CELL_ID_UNUSED = -1
CELL_ID_NAMELEN = 31

CMD_ENABLE = 0
CMD_DISABLE = 1
CMD_CELL_CREATE = 2
CMD_CELL_LOAD = 3
CMD_CELL_START = 4
CMD_CELL_DESTROY = 5
CMD_CELL_INFO = 6
CMD_CELL_CONFIG = 7
CMD_CELL_HOLDINGS = 8
CMD_CELL_LOG = 9
CMD_CELL_INPUT = 10
CMD_SYSTEM_CONFIG = 11
CMD_TAKE_RAM = 12
CMD_LEARNED = 13
CMD_CHECK_CPUS = 14
CMD_CHECK_FIRMWARE = 15
CMD_VIRTIO_SLOT = 16
CMD_VIRTIO_MEMORY = 17
CMD_CELL_ELASTIC = 18
CMD_CELL_SET_MEMORY = 19
CMD_CELL_SET_SPARES = 20
CMD_EVENTS = 21
CMD_CELL_READ = 22
CMD_CELL_REGISTERS = 23
CMD_LOCK = 24
CMD_CELL_UNLOCK = 25

RAM_ALIGNMENT = 0x200000

CMD_FORCE = 0x2
CMD_KEEP_MEMORY = 0x4
CMD_STANDBY = 0x10

Command = Layout(
    "jailhouse_command", "op:I flags:I cell.id:i 4x cell.name:32s buffer:Q size:Q position:Q diag:Q"
)
PreloadImage = Layout("jailhouse_preload_image", "source_address:Q size:Q target_address:Q 8x")

# diag.h and request.h

MAX_CELLS = 64
ROOT_CELL = 0

FAULT_NONE = 0
FAULT_UNMAPPED = 1
FAULT_PERMISSION = 2
FAULT_WIDTH = 3
FAULT_UNDECODABLE = 4
FAULT_BUS = 5
FAULT_IRQ_ROUTE = 6
FAULT_INSTRUCTION = 7
FAULT_NO_REPLY = 8
FAULT_OWN = 9
FAULT_UNSPLIT_EOI = 10
FAULT_WATCHDOG = 11
FAULT_DMA = 12
FAULT_PORT = 13
FAULT_MSR = 14
FAULT_TRIPLE = 15

ACCESS_NONE = 0
ACCESS_READ = 1
ACCESS_WRITE = 2
ACCESS_EXECUTE = 3

SPACE_MEMORY = 0
SPACE_CPU = 1
SPACE_IRQ = 2
SPACE_STREAM = 3
SPACE_PORT = 4
SPACE_WAY = 5
SPACE_CLASS = 6

HOLDING_SHARED = 0x1
HOLDING_LENT = 0x2
HOLDING_COLORED = 0x4
HOLDING_POOLED = 0x8
HOLDING_SERVED = 0x10
HOLDING_SNAPSHOT = 0x20
HOLDING_PAIRED = 0x40
HOLDING_FUNCTION = 0x80

STATUS_RESTARTING = 0x1
STATUS_STANDS_BY = 0x2
STATUS_READY = 0x4
STATUS_SEALED = 0x8

Diag = Layout(
    "jailhouse_diag",
    "code:I item:I other_cell:I 4x values[0]:Q values[1]:Q values[2]:Q values[3]:Q other_name:32s",
)
CellInfo = Layout(
    "jailhouse_cell_info",
    "id:I state:I instance:Q name:32s cpus:32s failed_cpus:32s num_faults:Q last_fault:40s "
    "log_written:Q log_dropped:Q num_restarts:Q status:Q num_blocked_dma:Q",
)
Fault = Layout("jailhouse_fault", "cause:I cpu:I access:I size:I pc:Q address:Q syndrome:Q")
Holding = Layout("jailhouse_holding", "space:I flags:I first:Q last:Q")
ElasticInfo = Layout(
    "jailhouse_elastic_info", "memory:Q target:Q room:Q spare_limit:Q free_cpus:32s"
)

# recovery.h

EV_FAILED = 1
EV_WATCHDOG = 2
EV_RESET = 3
EV_POWER_OFF = 4
EV_FAULT = 5
EV_RESTARTED = 6
EV_GAVE_UP = 7
EV_HANDED_OVER = 8
EV_TOOK_OVER = 9
EV_NO_STANDBY = 10
EV_STARTED = 11
EV_STOPPED = 12
EV_LOCKED = 13
EV_UNLOCKED = 14
EV_CREATED = 15
EV_DESTROYED = 16
EV_LOST = 17

CellEvent = Layout(
    "jailhouse_cell_event",
    "time_us:Q cell:I 4x instance:Q name:32s 16x event.kind:I event.value:I event.fault:40s",
)
Registers = Layout("jailhouse_registers", "cpu:I is_valid:I words:504s")

# virtio.h

VIRTIO_MAX_SLOTS = 16
VIRTIO_SLOT_SIZE = 0x200
VIRTIO_NOTIFY = 0x50

# boot.h

BOOT_PSEUDO_NMI = 0x8
BOOT_MONITOR = 0x20
BOOT_ENTRIES_SHIFT = 8

# x86.h

IOAPIC_IRQS = 128
IOAPIC_PINS = 120
MAX_IOAPICS = 8
RESET_PORT = 0xCF9
RESET_VALUE = 0x06
POWER_OFF_PORT = 0xCFA
POWER_OFF_VALUE = 0x34

# colors.h

MAX_COLORS = 64
COLOR_SHIFT = 12

# cell-config.h

SYSTEM_SIGNATURE = b"JHSYS"
CELL_DESC_SIGNATURE = b"JHCLL"
CONFIG_REVISION = 14
CONFIG_MAX_SIZE = 0x10000

X86 = 0
ARM = 1
ARM64 = 2
RISCV = 3

CELL_PASSIVE_COMMREG = 0x1
CELL_TEST_DEVICE = 0x2
CELL_AARCH32 = 0x4
CELL_DIRECT_IRQ = 0x100
CELL_TRUSTED_EOI = 0x200
CELL_NO_FORCE = 0x400
CELL_RECORDS = 0x800
CELL_TRUSTED_SGI = 0x1000
CELL_LOCAL_TLBI = 0x2000
CELL_PC_PROFILE = 0x4000
CELL_G_STAGE = 0x8000
CELL_VIRTUAL_CONSOLE_PERMITTED = 0x40000000
CELL_VIRTUAL_CONSOLE_ACTIVE = 0x80000000

MEM_READ = 0x1
MEM_WRITE = 0x2
MEM_EXECUTE = 0x4
MEM_DMA = 0x8
MEM_IO = 0x10
MEM_COMM_REGION = 0x20
MEM_LOADABLE = 0x40
MEM_ROOTSHARED = 0x80
MEM_NO_HUGEPAGES = 0x100
MEM_COLORED = 0x200
MEM_VIRTIO = 0x400
MEM_POOLED = 0x800
MEM_IO_UNALIGNED = 0x8000
MEM_IO_8 = 0x10000
MEM_IO_16 = 0x20000
MEM_IO_32 = 0x40000
MEM_IO_64 = 0x80000

CACHE_L3 = 3
CACHE_ROOTSHARED = 1

PCI_TYPE_DEVICE = 1
PCI_TYPE_BRIDGE = 2
PCI_TYPE_IVSHMEM = 3
PCICAPS_WRITE = 0x1
PCICAPS_IGNORE = 0x100
MAX_MSIS = 64
IOMMU_AMD = 1
IOMMU_INTEL = 2
IOMMU_SMMUV3 = 3
IOMMU_RISCV = 16
MAX_IOMMU_UNITS = 8

RECORD_OPTIONAL = 0x1
RECORD_UART = 1
RECORD_SMC = 2
RECORD_COLORS = 3
RECORD_BUDGET = 4
RECORD_VIRTIO = 5
RECORD_POOL = 6
RECORD_SPARES = 7
RECORD_RECOVERY = 8
RECORD_SNAPSHOT = 9
RECORD_WATCHDOG = 10
RECORD_PARTNER = 11
RECORD_FUNCTION = 12
RECORD_MSI = 13
RECORD_MSR = 14
RECORD_BANDWIDTH = 15

DO_STOP = 0x1
DO_RESTART = 0x2
DO_FAIL_OVER = 0x4
WATCHDOG_SIZE = 0x2000
WATCHDOG_MS = 0x800

MAX_POOL_SIZE = 0x10000000000

BANDWIDTH_STEP_MB = 125

BUDGET_MIN_PERIOD_US = 20
BUDGET_MAX_PERIOD_US = 100000

EVENT_INST_RETIRED = 0x08
EVENT_CPU_CYCLES = 0x11
EVENT_L2D_CACHE_REFILL = 0x17
EVENT_BUS_ACCESS = 0x19
EVENT_L3D_CACHE_REFILL = 0x2A

SYS_VIRTUAL_DEBUG_CONSOLE = 0x1
SYS_LEARN = 0x100

architectures = {X86: "x86", ARM: "arm", ARM64: "arm64", RISCV: "riscv"}
irq_modes = {
    "virtual": 0,
    "direct": CELL_DIRECT_IRQ,
    "trusted": CELL_DIRECT_IRQ | CELL_TRUSTED_EOI,
    "trusted-sgi": CELL_DIRECT_IRQ | CELL_TRUSTED_EOI | CELL_TRUSTED_SGI,
}
old_signatures = (b"JHSYST", b"JHCELL")
"""Those of revisions 12 and 13."""
