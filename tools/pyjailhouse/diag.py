# SPDX-License-Identifier: GPL-2.0-only
"""Refusals in words. The texts are read from diag-codes.h, the table that the C code includes."""

import errno
import os
from collections.abc import Sequence

from . import abi
from .numbering import pci_name

TABLE = os.path.join(os.path.dirname(__file__), "include/jailhouse/diag-codes.h")


class Entry:
    """One JAILHOUSE_DIAG() of the table, from the text after its opening parenthesis."""

    def __init__(self, source: str) -> None:
        head, *pieces = source.replace("\\\\", "\1").replace('\\"', "\0").split('"')
        number, self.name, self.errno_name, _ = (word.strip() for word in head.split(","))
        self.number = int(number)
        texts = [""]
        for literal, after in zip(pieces[::2], pieces[1::2], strict=False):
            texts[-1] += literal.replace("\0", '"').replace("\1", "\\")
            if after.lstrip().startswith(")"):
                break
            if after.lstrip().startswith(","):
                texts.append("")
        self.message, self.fix = texts


def read_table() -> list[Entry]:
    with open(TABLE, encoding="utf-8") as header:
        return [Entry(source) for source in header.read().split("\nJAILHOUSE_DIAG(")[1:]]


class _Value:
    """A number that also knows the table's formats `arch`, `errno` and `pci`."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __format__(self, spec: str) -> str:
        if spec == "arch":
            return abi.architectures.get(self.number, f"unknown ({self.number})")
        if spec == "pci":
            return pci_name(self.number >> 16, self.number & 0xFFFF)
        if spec == "errno":
            magnitude = min(self.number, -self.number % (1 << 64))
            return os.strerror(magnitude) if magnitude < 4096 else f"error {self.number}"
        return format(self.number, spec)


class Refusal(OSError):
    """An operation that was refused for a reason in the table. `name` is the entry's."""

    def __init__(self, entry: Entry, values: Sequence[int], item: int, cell: bytes) -> None:
        self.name = entry.name
        self.cell = cell.decode(errors="surrogateescape")
        self.position = 0
        """Which of the images of a load was refused."""
        numbers = [_Value(value) for value in (*values, 0, 0, 0, 0)]
        self.message, self.fix = (
            text.format(*numbers, item=item, cell=self.cell) for text in (entry.message, entry.fix)
        )
        super().__init__(getattr(errno, entry.errno_name), f"{self.message}; {self.fix}")


def refusal(name: str, *values: int, item: int = 0, cell: bytes = b"") -> Refusal:
    """A refusal for a reason that shows without asking the driver."""
    return Refusal({entry.name: entry for entry in read_table()}[name], values, item, cell)


def explain(number: int, diag: bytes) -> OSError:
    """The exception for a command that failed with this errno and struct jailhouse_diag."""
    code, item, _, *values, name = abi.Diag.unpack_from(diag)
    reason = os.strerror(number)
    if code:
        for entry in read_table():
            if entry.number == code:
                return Refusal(entry, values, item, abi.c_string(name))
        advice = "use a command, driver and firmware of one version"
        return OSError(number, f"refused for unknown reason {code} ({reason}); {advice}")
    if number in (errno.EINVAL, errno.ENOTTY):
        advice = "load the jailhouse.ko that came with this command"
        return OSError(number, f"the driver does not know this request ({reason}); {advice}")
    return OSError(number, f'the driver could not finish ({reason}); "dmesg" may say more')
