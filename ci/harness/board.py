# SPDX-License-Identifier: GPL-2.0-only
"""The emulated boards: what the emulator is told, and what a test may need to know."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .report import HarnessError

CELLS_UART = "uart"
LINUX_UART = "console"


@dataclass(frozen=True)
class DebianTree:
    """A device tree of Debian's kernel package, and what QEMU's model makes us change in it."""

    file: str
    remove: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Properties by their node's path or alias. Not every kernel's tree has them all."""
    put: Mapping[str, Mapping[str, str | tuple[int, ...]]] = field(default_factory=dict)
    """Likewise, each a string or cells. A path that is missing is added."""


@dataclass(frozen=True)
class Board:
    name: str
    machine: str
    with_hypervisor_mode: str
    """Options of the machine that let the CPUs start in the hypervisor's privilege level."""
    cpu: str
    """Empty if the SoC decides."""
    cpus: range
    memory: str
    free_memory: range
    """The RAM that `mem=` or `memmap=` keeps from Linux."""
    uarts: tuple[str, ...]
    """What each of QEMU's serial ports is for, if anything."""
    uart_node: str
    """The path or alias of the UART that Linux leaves to the cells. It is the stdout-path.
    Empty if there is no device tree."""
    uart_address: int
    kernel_console: str
    consoles_by_option: Mapping[str, str] = field(default_factory=dict)
    """Options of the machine that give that UART another name."""
    kernel_parameters: str = ""
    icount_parameters: str = ""
    """Further ones for --icount."""
    x2apic: bool = False
    """Whether Linux chooses that mode."""
    runs_on_one_core: bool = False
    emulator: str = "QEMU"
    default_cpus: int = 4
    arguments: tuple[str, ...] = ()
    tree: DebianTree | None = None
    """None if QEMU makes the tree."""
    virtio_suffix: str = ""
    """What follows the kind in the name of a virtio device, options included. Without virtio,
    commands share the UART of Linux's console."""
    console_device: str = ""
    """For Linux's console, on a board that has too few UARTs."""
    banner_end: bytes = b""
    """Begins the last line that the board's firmware writes to the cells' UART."""
    has_monitor: bool = False
    """Whether it boots our OpenSBI, in place of Debian's."""
    no_share: str = ""
    no_icount: str = ""
    """Why the board lacks that option, if it does."""

    def console_with(self, options: str) -> str:
        names = (name for option, name in self.consoles_by_option.items() if option in options)
        return next(names, self.kernel_console)

    def check(self, cpus: int, icount: bool = False, share: bool = False) -> None:
        if cpus not in self.cpus:
            first, last = self.cpus[0], self.cpus[-1]
            counts = f"{first} to {last}" if first != last else first
            raise HarnessError(f"the board {self.name} takes {counts} CPUs, not {cpus}")
        for option, lack in (
            ("icount", icount and self.no_icount),
            ("share", share and self.no_share),
        ):
            if lack:
                raise HarnessError(f"the board {self.name} has no --{option}: {lack}")


ARM64_VIRT = Board(
    name="virt",
    machine="virt,gic-version=3,its=off,highmem-mmio=off",
    with_hypervisor_mode="virtualization=on",
    cpu="cortex-a57",
    cpus=range(1, 124),  # as many redistributors as fit below the first UART
    memory="2G",
    free_memory=range(0x7000_0000, 0xC000_0000),
    uarts=(CELLS_UART, LINUX_UART),
    uart_node="/pl011@9000000",
    uart_address=0x0900_0000,
    kernel_console="ttyAMA1",
    virtio_suffix="device",
)

NO_VIRTIO = "it has no virtio; pass files as input, or with Machine.put()"
# With no boot loader and no random number generator, Linux would spend seconds on timer jitter.
SEED = {"/chosen": {"rng-seed": tuple(range(16))}}

# QEMU itself rewrites the memory and PSCI nodes of either tree. On this board it also drops the
# CPUs' idle states and the FlexSPI controller, which it does not model.
IMX8MP = Board(
    name="imx8mp",
    machine="imx8mp-evk",
    with_hypervisor_mode="",
    cpu="",
    cpus=range(4, 5),
    memory="6G",
    free_memory=range(0x7000_0000, 0x1_C000_0000),
    uarts=("", CELLS_UART, LINUX_UART),
    uart_node="serial1",
    uart_address=0x3089_0000,
    kernel_console="ttymxc2,4000000",
    # Little of the RAM is ever touched, so the host need not have that much.
    arguments=(
        *("-object", "memory-backend-ram,id=ram,size=6G,reserve=off"),
        *("-machine", "memory-backend=ram"),
    ),
    tree=DebianTree(
        "freescale/imx8mp-evk.dtb",
        # In Linux 6.1's tree, the cells' UART is the only one that is enabled.
        put={**SEED, "serial2": {"status": "okay"}},
    ),
    no_share=NO_VIRTIO,
    no_icount="its counter is fixed at 8 MHz, so a tick cannot be an instruction",
)

# The ZynqMP's clocks, power domains, resets and pins belong to its PMU firmware. QEMU has none, and
# disables the firmware's node. The UARTs would wait for it for ever, so they get a fixed clock.
ZYNQMP_UARTS = ("serial0", "serial1")
FROM_THE_PMU = ("power-domains", "resets", "assigned-clocks", "pinctrl-names", "pinctrl-0")
UNUSED_PHANDLE = 0x10000
ZCU102 = Board(
    name="zcu102",
    machine="xlnx-zcu102",
    with_hypervisor_mode="virtualization=on",
    cpu="",
    cpus=range(4, 5),
    memory="2G",  # the board's other half lies at 32 GiB, which QEMU's memory node does not say
    free_memory=range(0x3000_0000, 0x8000_0000),
    uarts=(CELLS_UART, LINUX_UART),
    uart_node="serial0",
    uart_address=0xFF00_0000,
    kernel_console="ttyPS1,4000000",
    tree=DebianTree(
        "xilinx/zynqmp-zcu102-rev1.0.dtb",
        remove=dict.fromkeys(ZYNQMP_UARTS, FROM_THE_PMU),
        put={
            **SEED,
            "/uart-clock": {
                "compatible": "fixed-clock",
                "#clock-cells": (0,),
                "clock-frequency": (100_000_000,),
                "phandle": (UNUSED_PHANDLE,),
            },
            **{uart: {"clocks": (UNUSED_PHANDLE, UNUSED_PHANDLE)} for uart in ZYNQMP_UARTS},
        },
    ),
    no_share=NO_VIRTIO,
)

# The Pi's stock firmware has no PSCI, so a real one needs TF-A, which adds it to the tree.
# Here QEMU's own PSCI stands in, and starts with the other CPUs off.
AS_TF_A_DOES: dict[str, Mapping[str, str]] = {
    "/psci": {"compatible": "arm,psci-1.0", "method": "smc"},
    **{f"/cpus/cpu@{n}": {"enable-method": "psci"} for n in range(4)},
}
NOT_IN_QEMUS_PI = (
    "/soc/serial@7e201000/bluetooth",  # it would also claim the UART of Linux's console
    # HDMI's, where each access aborts
    *("/soc/clock@7ef00000", "/soc/interrupt-controller@7ef00100"),
    *("/soc/i2c@7ef04500", "/soc/i2c@7ef09500"),
)
RPI4 = Board(
    name="rpi4",
    machine="raspi4b",
    with_hypervisor_mode="",
    cpu="",
    cpus=range(4, 5),
    memory="2G",
    free_memory=range(0x3000_0000, 0x3C00_0000),  # QEMU's memory node ends there
    uarts=(LINUX_UART, CELLS_UART),
    uart_node="serial1",
    uart_address=0xFE21_5040,
    kernel_console="ttyAMA0",
    arguments=("-global", "arm-cpu.psci-conduit=1", "-global", "bcm2838.enabled-cpus=1"),
    tree=DebianTree(
        "broadcom/bcm2711-rpi-4-b.dtb",
        put={**SEED, **AS_TF_A_DOES, **{node: {"status": "disabled"} for node in NOT_IN_QEMUS_PI}},
    ),
    no_share=NO_VIRTIO,
)

# Its addresses of RAM are those of arm64's, a GiB further up.
RISCV_VIRT = Board(
    name="virt",
    machine="virt,acpi=off",
    with_hypervisor_mode="",
    cpu="rv64",
    cpus=range(1, 65),
    memory="2G",
    free_memory=range(0xB000_0000, 0x1_0000_0000),
    uarts=(CELLS_UART,),
    uart_node="/soc/serial@10000000",
    uart_address=0x1000_0000,
    kernel_console="ttyS1",
    console_device="pci-serial,addr=1f",
    banner_end=b"Boot HART MEDELEG",
    virtio_suffix="device",
)
RISCV_AIA = replace(
    RISCV_VIRT,
    name="virt-aia",
    machine=f"{RISCV_VIRT.machine},aia=aplic-imsic,aia-guests=1",
    kernel_console="ttyS0",  # both UARTs wait for the APLIC, and PCI is first
    consoles_by_option={"iommu-sys=on": "ttyS1"},  # unless it waits for the IOMMU too
)

RISCV_PMP = replace(RISCV_VIRT, name="virt-pmp", cpu="rv64,h=false", has_monitor=True)

# Its first hart has no S-mode, so Linux gets one fewer than QEMU is told.
SIFIVE_U = Board(
    name="sifive-u",
    machine="sifive_u",
    with_hypervisor_mode="",
    cpu="",
    cpus=range(2, 6),
    default_cpus=5,
    memory="2G",
    free_memory=RISCV_VIRT.free_memory,
    uarts=(CELLS_UART, LINUX_UART),
    uart_node="serial0",
    uart_address=0x1001_0000,
    kernel_console="ttySIF1",
    banner_end=RISCV_VIRT.banner_end,
    has_monitor=True,
    no_share=NO_VIRTIO,
)

PC_FREE_MEMORY = range(0x3A00_0000, 0x9A00_0000)
COM1 = 0x3F8


def _memmap(free: range) -> str:
    return f"memmap={len(free):#x}${free.start:#x}"


# QEMU's x86 CPUs have AMD's virtualization, whichever IOMMU stands beside them.
Q35_XAPIC = Board(
    name="q35-xapic",
    machine="q35,sata=off,smbus=off,i8042=off,vmport=off",
    with_hypervisor_mode="",
    cpu="max,la57=off",
    cpus=range(1, 256),
    memory="2688M",  # from 2816M on, QEMU moves all but 2 GiB above 4 GiB
    free_memory=PC_FREE_MEMORY,
    uarts=(CELLS_UART, LINUX_UART),
    uart_node="",
    uart_address=COM1,
    kernel_console="ttyS1,115200",
    kernel_parameters=_memmap(PC_FREE_MEMORY),
    # The first spares each CPU the timing of a loop; qemu.py needs the log despite a "quiet".
    icount_parameters="lpj=4000000 ignore_loglevel",
    arguments=("-global", "hpet.msi=on"),
    # On FXRSTOR or XRSTOR, any CPU rewrites the word in which QEMU keeps the first one's state of
    # SVM (cpu_clear_ignne()). If both run at once, that one may lose an entry or an exit.
    runs_on_one_core=True,
    virtio_suffix="pci,disable-legacy=on,iommu_platform=on,romfile=",
)
# Linux uses either IOMMU to remap interrupts, and therefore runs in x2APIC mode.
Q35 = replace(
    Q35_XAPIC,
    name="q35",
    x2apic=True,
    kernel_parameters=f"intel_iommu=off {Q35_XAPIC.kernel_parameters}",
    arguments=(*Q35_XAPIC.arguments, "-device", "intel-iommu,intremap=on,eim=on"),
)
Q35_AMD = replace(
    Q35_XAPIC,
    name="q35-amd",
    x2apic=True,
    kernel_parameters=f"iommu=pt {Q35_XAPIC.kernel_parameters}",
    arguments=(*Q35_XAPIC.arguments, "-device", "amd-iommu,intremap=on,xtsup=on"),
)

BOCHS_HZ = 38_400_000
"""Ticks of the TSC and of the APIC's timer in a second of the machine's. The CPU model's CPUID says
so of the timer, but claims 2.4 GHz for the TSC. With --icount or one CPU, a tick is an instruction
on each CPU; otherwise it is the mean of their instructions, where a halted CPU counts as busy."""
BOCHS_FREE_MEMORY = range(0x3A00_0000, 0x7A00_0000)
BOCHS = Board(
    name="bochs",
    emulator="Bochs",
    machine="",
    with_hypervisor_mode="",
    cpu="tigerlake",
    cpus=range(1, 5),
    default_cpus=2,
    memory="2048M",
    free_memory=BOCHS_FREE_MEMORY,
    uarts=(CELLS_UART, LINUX_UART),
    uart_node="",
    uart_address=COM1,
    kernel_console="ttyS1,115200",
    kernel_parameters=f"tsc_early_khz={BOCHS_HZ // 1000} {_memmap(BOCHS_FREE_MEMORY)}",
    no_share=NO_VIRTIO,
)
