# SPDX-License-Identifier: GPL-2.0-only
"""Sizes, lists of numbers and address ranges, as people type them."""

import re
import unicodedata

from .. import abi
from ..check.findings import ADDRESS_BITS
from ..check.form import MAX_CPUS
from ..check.spans import Span
from .failure import Failure

SIZE = re.compile(r"(0x[0-9a-f]{1,32}|[0-9]{1,32}(?:\.[0-9]{1,9})?) ?(?:([kmgt])(?:i?b?)|b|)")
DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(ms|msec|s|secs?|seconds?|mins?|minutes?)")
UNITS = {"ms": 1, "s": 1000, "mi": 60_000}
DAY = 86_400_000
DASHES = dict.fromkeys((*range(0x2010, 0x2016), 0x2212), "-")
"""What word processors make of a hyphen."""


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(DASHES).lower()
    return " ".join("".join(c for c in text if unicodedata.category(c) != "Cf").split())


def _number(text: str) -> int | None:
    """K, M, G and T are powers of 1024 however they are spelled, as for the kernel."""
    if not (match := SIZE.fullmatch(text.strip().replace("_", ""))):
        return None
    digits, unit = match.groups()
    scale: int = 1024 ** " kmgt".index(unit or " ")
    if digits.startswith("0x"):
        return int(digits, 16) * scale
    whole, _, decimals = digits.partition(".")
    return int(whole + decimals) * scale // int("1" + "0" * len(decimals))


def address(option: str, text: str) -> int:
    if (value := _number(plain(text))) is None or value >> ADDRESS_BITS:
        raise Failure(f'{option} is "{text}"; give an address, such as 0x40000000')
    return value


def size(option: str, text: str, unit: int = 0x1000) -> int:
    """Rounded up to that unit."""
    if (value := _number(plain(text))) is None:
        raise Failure(f'{option} is "{text}"; give a size, such as 16M, 16MiB or 0x1000000')
    if value < 0x1000:
        raise Failure(f'{option} is "{text}", less than a page; give a size with a unit, as in 16M')
    if value >> ADDRESS_BITS:
        raise Failure(f'{option} is "{text}", more than any machine has; give a smaller size')
    return value + -value % unit


def count(option: str, text: str, least: int, most: int) -> int:
    if not re.fullmatch("[0-9]{1,9}", word := plain(text)) or not least <= int(word) <= most:
        raise Failure(f'{option} is "{text}"; give a whole number from {least} to {most}')
    return int(word)


def milliseconds(option: str, text: str, least: int) -> int:
    """A number alone could mean either unit, unless it is 0."""
    match = DURATION.fullmatch(word := plain(text))
    if not match and word != "0":
        raise Failure(
            f'{option} has "{text}"; give a time with its unit: ms, s or min, up to a day'
        )
    whole, _, decimals = (match[1] if match else word).partition(".")
    unit = UNITS[match[2][:2].removesuffix("e")] if match else 1
    value, rest = divmod(int(whole + decimals) * unit, 10 ** len(decimals))
    if rest or not least <= value <= DAY:
        raise Failure(f'{option} has "{text}"; give whole milliseconds, from {least}ms to a day')
    return int(value)


def cell_name(name: str) -> str:
    if not 0 < (size := len(name.encode(errors="surrogateescape"))) <= abi.CELL_ID_NAMELEN:
        raise Failure(f'the name "{name}" has {size} bytes; use 1 to {abi.CELL_ID_NAMELEN}')
    return name


def cpu_list(option: str, text: str) -> list[int]:
    return numbers(option, text, "CPU", MAX_CPUS, "the hypervisor handles")


def numbers(option: str, text: str, noun: str, count: int, limit: str) -> list[int]:
    """A list of those below `count`. `limit` begins the sentence that says so."""
    found: set[int] = set()
    for word in re.split(" ?, ?| ", re.sub(" ?- ?", "-", plain(text)).removesuffix(",")):
        if not (match := re.fullmatch("([0-9]{1,9})(?:-([0-9]{1,9}))?", word)):
            raise Failure(f'{option} is "{text}"; give {noun}s by number, such as 3, 2,3 or 2-3')
        first, last = int(match[1]), int(match[2] or match[1])
        if first > last:
            raise Failure(f'{option} has "{word}", which runs backwards; write {last}-{first}')
        if last >= count:
            raise Failure(f"{option} has {noun} {last}; {limit} 0 to {count - 1}")
        found.update(range(first, last + 1))
    return sorted(found)


def ranges(option: str, text: str) -> list[Span]:
    """Each is START+SIZE, START-LAST, or SIZE@START as for the kernel's memmap=."""
    found = []
    for word in plain(text).split(","):
        parts = re.split("([-+@$:])", word)
        one, other = (_number(parts[0]), _number(parts[2])) if len(parts) == 3 else (None, None)
        if one is None or other is None:
            raise Failure(f'{option} has "{word}"; give START+SIZE, such as 0x80000000+2G')
        if parts[1] in "@$":
            one, other = other, one
        # The end may be the last byte, or the one after it.
        span = Span(one, other + other % 2 if parts[1] == "-" else one + other)
        if span.size < 0x1000 or span.end > 1 << ADDRESS_BITS:
            raise Failure(
                f'{option} has "{word}", which is less than a page or beyond '
                f"{ADDRESS_BITS}-bit addresses; correct it"
            )
        found.append(span)
    return found
