# SPDX-License-Identifier: GPL-2.0-only
"""ELF files as images. Only the file header and the program headers are parsed."""

from collections.abc import Callable

from .. import abi
from ..descriptor import CellConfig
from . import terminal
from .failure import Failure
from .files import Source
from .placement import Piece, loadable_ranges, split_by_region
from .wording import span

try:
    # ELFFile would also import the DWARF parser, and read sections by their stated sizes.
    from elftools.elf.structs import ELFStructs
except ImportError:
    raise Failure(
        "loading an ELF file needs the Python package pyelftools; "
        'install it, or make a flat image with "objcopy -O binary"'
    ) from None

IDENT_SIZE = 16
CLASSES = {1: 32, 2: 64}
LITTLE_ENDIAN = {1: True, 2: False}
PF_X = 1
MACHINES = {
    "EM_AARCH64": "arm64",
    "EM_ARM": "arm",
    "EM_X86_64": "x86",
    "EM_386": "x86",
    "EM_RISCV": "riscv",
}


class Segment:
    def __init__(self, index: int, structs: ELFStructs, data: bytes) -> None:
        header = structs.Elf_Phdr.parse(data)
        self.index = index
        self.type: str | int = header["p_type"]
        self.executable = bool(header["p_flags"] & PF_X)
        self.offset: int = header["p_offset"]
        self.virtual: int = header["p_vaddr"]
        self.physical: int = header["p_paddr"]
        self.file_size: int = header["p_filesz"]
        self.size: int = header["p_memsz"]

    def __str__(self) -> str:
        return f"segment {self.index} {span(self.physical, self.size)}"


class Executable:
    """`check_arch` may refuse one for another machine, before its other faults show."""

    def __init__(self, source: Source, check_arch: Callable[[str], None] = lambda _: None) -> None:
        self._source = source
        self.segments, entry = self._parse(check_arch)
        # The cell starts with its MMU off, and the entry point is a virtual address.
        moves = [s.physical - s.virtual for s in self.segments if 0 <= entry - s.virtual < s.size]
        self.entry = entry + (moves[0] if moves else 0)

    def offset_for(self, reset: int) -> int:
        """How far it moves in a cell that starts there. RISC-V's inmates relocate themselves."""
        begins_at_entry = self.entry == min(segment.physical for segment in self.segments)
        is_movable = (self.arch, self._type) == ("riscv", "ET_DYN") and begins_at_entry
        return reset - self.entry if is_movable else 0

    def _parse(self, check_arch: Callable[[str], None]) -> tuple[list[Segment], int]:
        """Return the segments that take up memory, and the entry point."""
        ident = self._read("the header", 0, IDENT_SIZE)
        if ident[4] not in CLASSES or ident[5] not in LITTLE_ENDIAN:
            raise _damaged(f"its class is {ident[4]} and its byte order {ident[5]}")
        structs = ELFStructs(LITTLE_ENDIAN[ident[5]], CLASSES[ident[4]])
        structs.create_basic_structs()
        header = structs.Elf_Ehdr.parse(self._read("the header", 0, structs.Elf_Ehdr.sizeof()))
        self.arch = MACHINES.get(str(header["e_machine"]), f"machine {header['e_machine']}")
        check_arch(self.arch)
        kind = self._type = header["e_type"]
        if kind not in ("ET_EXEC", "ET_DYN"):
            raise Failure(f"the ELF file has type {kind}, so it is no program; pass a linked one")
        structs.create_advanced_structs(header["e_type"], header["e_machine"])

        count, size = header["e_phnum"], structs.Elf_Phdr.sizeof()
        if count and header["e_phentsize"] != size:
            raise _damaged(f"its program headers have {header['e_phentsize']} bytes, not {size}")
        table = self._read("the program header table", header["e_phoff"], count * size)
        segments = [Segment(i, structs, table[i * size : (i + 1) * size]) for i in range(count)]
        if any(segment.type == "PT_INTERP" for segment in segments):
            raise Failure("this program needs a dynamic linker; build it for bare metal")
        segments = [s for s in segments if s.type == "PT_LOAD" and (s.size or s.file_size)]
        if not segments:
            raise Failure("the ELF file has no segment to load; check its linker script")
        for segment in segments:
            if segment.file_size > segment.size:
                raise _damaged(f"{segment} has {segment.file_size} bytes in the file")
            self._require(str(segment), segment.offset, segment.file_size)
        # Linkers put this last, so it shows a cut anywhere.
        sections = header["e_shnum"] * header["e_shentsize"]
        self._require("the section header table", header["e_shoff"], sections)
        return segments, header["e_entry"]

    def _read(self, what: str, offset: int, size: int) -> bytes:
        self._require(what, offset, size)
        return self._source.read(offset, size)

    def _require(self, what: str, offset: int, size: int) -> None:
        if size and offset + size > self._source.size:
            raise Failure(
                f"the ELF file is truncated: it has {self._source.size} bytes, "
                f"and {what} needs {offset + size}; copy or build it again"
            )


class Program(Executable):
    """An executable whose segments all fit in the cell. `pieces` is what to load."""

    def __init__(self, label: str, source: Source, config: CellConfig) -> None:
        self.label = label
        self._config = config
        super().__init__(source, self._check_arch)
        offset = self.offset_for(config.cpu_reset_address)
        self.entry += offset
        for segment in self.segments:
            segment.physical += offset
        self.pieces = [piece for segment in self.segments for piece in self._place(segment)]

    def _check_arch(self, found: str) -> None:
        wanted = "arm" if self._config.flags & abi.CELL_AARCH32 else self._config.arch
        if found != wanted:
            raise Failure(
                f'the ELF file is for {found}, and cell "{self._config.name}" runs {wanted}; '
                "build it with that architecture's compiler"
            )

    def check_entry(self, others: list[Piece]) -> None:
        """See that the cell will start in code, given the pieces of the other images."""
        reset = self._config.cpu_reset_address
        if self.entry == reset or any(piece.covers(reset) for piece in others):
            return
        problem = (
            f"the entry point {self.entry:#x} is not the reset address {reset:#x} "
            f'of cell "{self._config.name}"'
        )
        for segment in self.segments:
            within = reset - segment.physical
            is_file_header = segment.offset + within == 0
            if segment.executable and 0 <= within < segment.file_size and not is_file_header:
                terminal.warn(f"{self.label}: {problem}; it will start in the code at {reset:#x}")
                return
        raise Failure(
            f"{self.label}: {problem}, and no code is loaded there; "
            "link the program for that address, "
            f"set .cpu_reset_address to {self.entry:#x}, or add start-up code to this command"
        )

    def _place(self, segment: Segment) -> list[Piece]:
        start, filled = segment.physical, segment.file_size
        label = f"{self.label}: {segment}"
        data = Piece(label, start, filled, self._source, segment.offset)
        zeros = Piece(label, start + filled, segment.size - filled, None)
        head, tail = split_by_region(self._config, data), split_by_region(self._config, zeros)
        if head is None or tail is None:
            raise Failure(
                f'{segment} does not fit in cell "{self._config.name}" '
                f"({loadable_ranges(self._config)}); "
                "link the program for those addresses, or change the cell's regions"
            )
        return head + tail


def _damaged(how: str) -> Failure:
    return Failure(f"the ELF file is damaged: {how}; copy or build it again")
