# SPDX-License-Identifier: GPL-2.0-only
"""A fault record in words."""

from collections.abc import Sequence

from .. import abi, driver
from ..descriptor import CellConfig
from ..driver import CellInfo, Fault
from ..numbering import pci_name
from . import loaded
from .failure import About, Failure

Frames = Sequence[tuple[str, str, int]]
"""Function, file and line; after an inlined function comes its caller."""

CAUSES = {
    abi.FAULT_UNMAPPED: ("unmapped", "the address is in none of the cell's regions"),
    abi.FAULT_PERMISSION: ("permission", "the region does not allow this kind of access"),
    abi.FAULT_WIDTH: ("width", "that width or alignment is not allowed there"),
    abi.FAULT_UNDECODABLE: ("undecodable", "this instruction cannot access emulated registers"),
    abi.FAULT_BUS: ("bus", "the hardware refused the access"),
    abi.FAULT_IRQ_ROUTE: (
        "irq_route",
        "it aimed an interrupt at a CPU outside the cell, or an MSI-X vector at an SPI that is not "
        "its own or, with direct interrupts, does not exist",
    ),
    abi.FAULT_INSTRUCTION: ("instruction", "the instruction or system register is forbidden"),
    abi.FAULT_NO_REPLY: ("no_reply", "the cell did not answer a message in time"),
    abi.FAULT_OWN: ("own", "the program called panic()"),
    abi.FAULT_WATCHDOG: ("watchdog", "it had not fed its watchdog in time"),
    abi.FAULT_DMA: ("dma", "the IOMMU blocked it, since the cell has no such access there"),
    abi.FAULT_PORT: ("port", "the cell does not have that I/O port, or may not use it so"),
    abi.FAULT_MSR: ("msr", "the cell may not use that MSR so"),
    abi.FAULT_TRIPLE: ("triple", "it had no handler for an exception, which is a triple fault"),
    abi.FAULT_UNSPLIT_EOI: (
        "unsplit_eoi",
        "it took a direct interrupt without splitting priority drop from deactivation; have it "
        "set EOImode 1, or add JAILHOUSE_CELL_TRUSTED_EOI, which is --irq trusted",
    ),
}
EXCEPTIONS = {
    0x00: "an undefined instruction",
    0x07: "floating point that is switched off",
    0x21: "a jump to an address that it has not mapped",
    0x22: "a jump to an unaligned address",
    0x25: "a data abort, such as at an address that it has not mapped",
    0x26: "an unaligned stack",
    0x2F: "an SError",
    0x3C: "a trap that the compiler put there",
}
"""By arm64's exception class."""
VECTORS = {
    0: "a division by zero",
    3: "a breakpoint",
    6: "an undefined instruction, or a trap that the compiler put there",
    7: "floating point that is switched off",
    8: "a double fault",
    13: "a general protection fault",
    14: "a page fault, such as at an address that it has not mapped",
    16: "a floating-point error",
    17: "an unaligned access",
    19: "a floating-point error",
}
"""x86's exceptions."""
SCAUSES = {
    1: "an instruction access fault",
    2: "an illegal instruction, or floating point that is switched off",
    3: "a breakpoint, or a trap that the compiler put there",
    4: "an unaligned load",
    5: "a load access fault",
    6: "an unaligned store or atomic operation",
    7: "a store access fault",
    8: "a call from user mode",
    12: "a jump to an address that it has not mapped",
    13: "a load from an address that it has not mapped",
    15: "a store to an address that it has not mapped",
    18: "a failed check of its control flow",
    19: "a hardware error",
    20: "an instruction guest-page fault",
    21: "a load guest-page fault",
    22: "a virtual instruction",
    23: "a store guest-page fault",
}
"""RISC-V's exceptions."""
ON_RISCV = {
    abi.FAULT_IRQ_ROUTE: "it aimed a message at no interrupt file of its own harts, or at that of "
    "a spare one, or gave it an identity that the file lacks",
    abi.FAULT_INSTRUCTION: "the instruction or CSR is forbidden",
}
ON_A_PC = {
    abi.FAULT_IRQ_ROUTE: "it aimed an interrupt at a CPU outside the cell, or gave it a delivery "
    "mode other than fixed or lowest priority",
    abi.FAULT_INSTRUCTION: "the instruction or the value for a control register is forbidden",
}
OPERANDS = {abi.FAULT_PORT: "port ", abi.FAULT_MSR: "MSR "}
ACCESSES = {
    abi.ACCESS_READ: ("read", "read from"),
    abi.ACCESS_WRITE: ("write", "write to"),
    abi.ACCESS_EXECUTE: ("execute", "instruction fetch from"),
}
UNKNOWN_ACCESS = ("unknown", "access to")


def locate(cell: CellInfo, config: CellConfig, elf: str | None = None) -> Frames:
    """Where the last fault was, in that program or else in those that were loaded."""
    fault, reset = cell.last_fault, config.cpu_reset_address
    if fault.cause in (abi.FAULT_NONE, abi.FAULT_NO_REPLY, abi.FAULT_DMA):
        return []
    from . import symbols

    if elf is not None:
        with About(elf):
            return symbols.locate(elf, fault.pc, reset)
    try:
        paths = filter(None, map(symbols.elf_for, loaded.files_at_fault(cell)))
        return next(filter(None, (symbols.locate(path, fault.pc, reset) for path in paths)), [])
    except (Failure, OSError):
        return []


def describe(fault: Fault, frames: Frames = ()) -> str:
    reason = _cause(fault)[1]
    if fault.cause == abi.FAULT_NO_REPLY:
        return reason
    is_dma = fault.cause == abi.FAULT_DMA
    place = f"CPU {fault.cpu} at PC {fault.pc:#x}"
    if is_dma and driver.ARCH == "x86":
        place = f"DMA of PCI device {pci_name(0, fault.syndrome & 0xFFFF)[5:]}"
    elif is_dma:
        place = f"DMA of stream {fault.syndrome:#x}"
    if frames:
        place += f" in {', inlined in '.join(map(str, frames))}"
    if fault.access != abi.ACCESS_NONE:
        width = f"{fault.size}-byte " if fault.size else ""
        operand = f"{OPERANDS.get(fault.cause, '')}{fault.address:#x}"
        place += f", {width}{ACCESSES.get(fault.access, UNKNOWN_ACCESS)[1]} {operand}"
    return f"{place}: {reason}{_detail(fault)}"


def _detail(fault: Fault) -> str:
    if fault.cause == abi.FAULT_MSR:
        return f" (value {fault.syndrome:#x})" * (fault.access == abi.ACCESS_WRITE)
    if not fault.syndrome or fault.cause == abi.FAULT_DMA:
        return ""
    if driver.ARCH == "riscv":
        name = SCAUSES.get(fault.syndrome) if fault.cause != abi.FAULT_OWN else ""
        return f" (scause {fault.syndrome}{f', {name}' if name else ''})"
    is_exit = driver.ARCH == "x86" and fault.cause != abi.FAULT_OWN
    return f" ({'exit reason' if is_exit else 'syndrome'} {fault.syndrome:#x})"


def to_json(fault: Fault, frames: Frames = ()) -> dict[str, object]:
    on_cpu = fault.cause not in (abi.FAULT_NO_REPLY, abi.FAULT_DMA)
    accessed = fault.access != abi.ACCESS_NONE
    return {
        "cause": _cause(fault)[0],
        "cpu": fault.cpu if on_cpu else None,
        "pc": fault.pc if on_cpu else None,
        "access": ACCESSES.get(fault.access, UNKNOWN_ACCESS)[0] if accessed else None,
        "address": fault.address if accessed else None,
        "size": fault.size or None,
        "syndrome": fault.syndrome if on_cpu else None,
        "stream": fault.syndrome if fault.cause == abi.FAULT_DMA else None,
        "frames": [
            {"function": function, "file": file or None, "line": line or None}
            for function, file, line in frames
        ],
        "text": describe(fault, frames),
    }


def _cause(fault: Fault) -> tuple[str, str]:
    exception, reasons = {
        "arm64": (EXCEPTIONS.get(fault.syndrome >> 26 & 0x3F), {}),
        "x86": (VECTORS.get(fault.syndrome & 0xFF), ON_A_PC),
        "riscv": (SCAUSES.get(fault.syndrome), ON_RISCV),
    }[driver.ARCH]
    if fault.cause == abi.FAULT_OWN and fault.syndrome:
        return "own", f"the program has no handler for {exception or 'an exception'}"
    name, reason = CAUSES.get(fault.cause, ("unknown", f"unknown cause {fault.cause}"))
    return name, reasons.get(fault.cause, reason)
