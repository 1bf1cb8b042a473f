# SPDX-License-Identifier: GPL-2.0-only
"""A fault record in words."""

from .. import abi
from ..driver import Fault

CAUSES = {
    abi.FAULT_UNMAPPED: ("unmapped", "the address is in none of the cell's regions"),
    abi.FAULT_PERMISSION: ("permission", "the region does not allow this kind of access"),
    abi.FAULT_WIDTH: ("width", "that width or alignment is not allowed there"),
    abi.FAULT_UNDECODABLE: ("undecodable", "this instruction cannot access emulated registers"),
    abi.FAULT_BUS: ("bus", "the hardware refused the access"),
    abi.FAULT_IRQ_ROUTE: ("irq_route", "it aimed an interrupt at a CPU outside the cell"),
    abi.FAULT_INSTRUCTION: ("instruction", "the instruction or system register is forbidden"),
    abi.FAULT_NO_REPLY: ("no_reply", "the cell did not answer a message in time"),
}
ACCESSES = {
    abi.ACCESS_READ: ("read", "read from"),
    abi.ACCESS_WRITE: ("write", "write to"),
    abi.ACCESS_EXECUTE: ("execute", "instruction fetch from"),
}
UNKNOWN_ACCESS = ("unknown", "access to")


def describe(fault: Fault) -> str:
    reason = _cause(fault)[1]
    if fault.cause == abi.FAULT_NO_REPLY:
        return reason
    place = f"CPU {fault.cpu} at PC {fault.pc:#x}"
    if fault.access != abi.ACCESS_NONE:
        width = f"{fault.size}-byte " if fault.size else ""
        place += f", {width}{ACCESSES.get(fault.access, UNKNOWN_ACCESS)[1]} {fault.address:#x}"
    return f"{place}: {reason}" + (f" (syndrome {fault.syndrome:#x})" if fault.syndrome else "")


def to_json(fault: Fault) -> dict[str, object]:
    on_cpu = fault.cause != abi.FAULT_NO_REPLY
    accessed = fault.access != abi.ACCESS_NONE
    return {
        "cause": _cause(fault)[0],
        "cpu": fault.cpu if on_cpu else None,
        "pc": fault.pc if on_cpu else None,
        "access": ACCESSES.get(fault.access, UNKNOWN_ACCESS)[0] if accessed else None,
        "address": fault.address if accessed else None,
        "size": fault.size or None,
        "syndrome": fault.syndrome if on_cpu else None,
        "text": describe(fault),
    }


def _cause(fault: Fault) -> tuple[str, str]:
    return CAUSES.get(fault.cause, ("unknown", f"unknown cause {fault.cause}"))
