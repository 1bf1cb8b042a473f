# SPDX-License-Identifier: GPL-2.0-only
"""From an address in a program to its function and line, by an ELF file's symbols and DWARF."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from .failure import Failure
from .files import ELF_MAGIC, open_source

PATIENCE = 30
"""Seconds. A damaged file can keep the parser busy for ever."""
LARGEST_FLAT = 64 << 20
FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.function} ({self.file}:{self.line})" if self.file else self.function


def locate(path: str, pc: int, reset: int = 0) -> list[Frame]:
    """The function that holds `pc`, and then those that it was inlined in; or nothing.

    `reset` is where the cell starts.
    """
    try:
        from elftools.elf.elffile import ELFFile
    except ImportError:
        raise Failure("reading symbols needs the Python package pyelftools; install it") from None

    from .elf import Executable

    if (source := open_source(path, 0)).read(0, len(ELF_MAGIC)) != ELF_MAGIC:
        raise Failure("this is no ELF file; pass the one that the cell's image was made from")
    with suppress(Failure):  # one with only the debug information cannot be loaded
        pc -= Executable(source).offset_for(reset)
    frames: list[Frame] = []
    # The parser raises all kinds of exceptions on bad input. What was found until then holds.
    with open(path, "rb") as file, suppress(Exception), _deadline():
        elf = ELFFile(file)
        name, start = _symbol(elf, pc)
        frames = [Frame(name)] if name else []
        frames = _Dwarf(elf.get_dwarf_info(), pc, start == 0).frames(name) or frames
    return frames


def elf_for(path: str) -> str | None:
    """The file itself, or the X.elf beside X.bin if that has the same bytes."""
    with suppress(Failure):
        image = open_source(path, 0)
        if image.read(0, len(ELF_MAGIC)) == ELF_MAGIC:
            return path
        from .elf import Executable

        source = open_source(candidate := f"{os.path.splitext(path)[0]}.elf", 0)
        segments = [segment for segment in Executable(source).segments if segment.file_size]
        base = min((segment.physical for segment in segments), default=0)
        if 0 < sum(segment.file_size for segment in segments) <= LARGEST_FLAT and all(
            source.read(s.offset, s.file_size) == image.read(s.physical - base, s.file_size)
            for s in segments
        ):
            return candidate
    return None


@contextmanager
def _deadline() -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError

    before = signal.signal(signal.SIGALRM, expire)
    signal.alarm(PATIENCE)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


def _symbol(elf: Any, pc: int) -> tuple[str, int | None]:
    for table in elf.iter_sections():
        for symbol in table.iter_symbols() if table["sh_type"] == "SHT_SYMTAB" else ():
            start = symbol["st_value"] & ~1  # the lowest bit marks Thumb code
            if symbol["st_info"]["type"] == "STT_FUNC" and 0 <= pc - start < symbol["st_size"]:
                return symbol.name, start
    return "", None


class _Dwarf:
    """The linker leaves the functions that it discards at 0, where an inmate has real code."""

    def __init__(self, dwarf: Any, pc: int, is_at_zero: bool) -> None:
        self._dwarf, self._pc, self._is_at_zero = dwarf, pc, is_at_zero

    def frames(self, symbol: str) -> list[Frame]:
        for unit in self._units(bool(symbol)):
            program = self._dwarf.line_program_for_CU(unit)
            if not (row := program and self._row(program)):
                continue
            file, line, frames = row.file, row.line, []
            for scope in reversed(list(self._scopes(unit.get_top_DIE()))):
                frames.append(Frame(_name(scope), _file_name(program, file), line))
                file, line = _value(scope, "call_file"), _value(scope, "call_line")
            return frames or [Frame(symbol or "assembly", _file_name(program, file), line)]
        return []

    def _holds(self, start: int, end: int) -> bool:
        return start <= self._pc < end and (start > 1 or self._is_at_zero)

    def _units(self, is_in_a_function: bool) -> Iterator[Any]:
        index = self._dwarf.get_aranges()
        for entry in index.entries if index else ():
            if self._holds(entry.begin_addr, entry.begin_addr + entry.length):
                yield self._dwarf.get_CU_at(entry.info_offset)
        # There, a discarded function has no length either, and so ends its unit's list.
        if not index or (is_in_a_function and self._dwarf.config.machine_arch == "RISC-V"):
            yield from self._dwarf.iter_CUs()

    def _row(self, program: Any) -> Any:
        rows: list[Any] = []
        for state in filter(None, (entry.state for entry in program.get_entries())):
            rows.append(state)
            if state.end_sequence:
                if self._holds(rows[0].address, state.address):
                    return [row for row in rows if row.address <= self._pc][-1]
                rows = []
        return None

    def _scopes(self, parent: Any) -> Iterator[Any]:
        """From the outermost function inwards."""
        for child in parent.iter_children():
            if child.tag in FUNCTIONS and any(self._holds(*span) for span in self._spans(child)):
                yield child
                yield from self._scopes(child)
                return
            if child.tag in ("DW_TAG_lexical_block", "DW_TAG_namespace"):
                yield from self._scopes(child)

    def _spans(self, scope: Any) -> Iterator[tuple[int, int]]:
        if high := scope.attributes.get("DW_AT_high_pc"):
            low = _value(scope, "low_pc")
            yield low, high.value + (0 if "addr" in high.form else low)
        elif "DW_AT_ranges" in scope.attributes:
            base = _value(scope.cu.get_top_DIE(), "low_pc")
            lists = self._dwarf.range_lists()
            for item in lists.get_range_list_at_offset(_value(scope, "ranges"), scope.cu):
                if hasattr(item, "base_address"):
                    base = item.base_address
                elif item.is_absolute:
                    yield item.begin_offset, item.end_offset
                elif base or self._is_at_zero or _value(scope.cu.get_top_DIE(), "high_pc") == 0:
                    yield base + item.begin_offset, base + item.end_offset


def _value(entry: Any, name: str) -> int:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    return int(attribute.value) if attribute else 0


def _name(entry: Any) -> str:
    while "DW_AT_name" not in entry.attributes:
        links = [key for key in entry.attributes if key.endswith(("_origin", "_specification"))]
        entry = entry.get_DIE_from_attribute(links[0])
    return _text(entry.attributes["DW_AT_name"].value)


def _file_name(program: Any, number: int) -> str:
    return _text(program["file_entry"][number - (program["version"] < 5)].name)


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
