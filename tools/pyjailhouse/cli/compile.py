# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse config build`. A config is packed and little-endian, so any C compiler will do."""

import io
import os
import shlex
import shutil
import subprocess
import tempfile

from .. import abi
from . import terminal
from .commands import DEFINE, INCLUDE, OUTPUT
from .configs import parse
from .failure import About, Failure
from .files import open_source, write_file
from .formats import identify
from .grammar import Arguments, UsageError

HEADERS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "include")
COMPILERS = ("cc", "gcc", "clang", "aarch64-linux-gnu-gcc", "riscv64-linux-gnu-gcc")
FLAGS = "-Wall -Wextra -Werror -ffreestanding -fno-common -fno-lto -fno-zero-initialized-in-bss"


def build(arguments: Arguments) -> None:
    sources = arguments.files
    if OUTPUT in arguments.options and len(sources) > 1:
        raise UsageError("--output goes with one SOURCE")
    command = [*_compiler(), *FLAGS.split(), f"-I{HEADERS}"]
    for option, value in arguments.sequence:
        if option in (INCLUDE, DEFINE):
            command += [option.spellings[0], value]

    built = []
    for source in sources:
        with About(source):
            built.append(_compile(command, source))
    for source, data in zip(sources, built, strict=True):
        path = arguments.options.get(OUTPUT, f"{source.removesuffix('.c')}.cell")
        write_file(path, data, sources)


def _compiler() -> list[str]:
    try:
        given = shlex.split(os.environ.get("CC", ""))
    except ValueError as error:
        raise Failure(f"cannot make words of $CC ({error}); correct it") from None
    if given and not shutil.which(given[0]):
        raise Failure(f'cannot find "{given[0]}", which $CC names; correct that, or unset it')
    if not (found := given or [name for name in COMPILERS if shutil.which(name)][:1]):
        raise Failure("this needs a C compiler; install gcc, or name one in $CC")
    return found


def _compile(command: list[str], source: str) -> bytes:
    if not os.path.isfile(source) and os.path.exists(source):
        raise Failure("this is no regular file; name a config's C file")
    text = open_source(source, 0)
    if kind := identify(text):
        raise Failure(f"this is {kind}; name a config's C file")
    if b"\0" in text.read(0, 0x400):
        raise Failure("this is not text in UTF-8; name a config's C file, or save it so")
    with tempfile.TemporaryDirectory() as directory:
        output = os.path.join(directory, "config.o")
        # To a compiler, a word that begins with - or @ is no file.
        path = os.path.join(".", source) if source[:1] in "-@" else source
        result = subprocess.run(
            [*command, "-c", "-x", "c", path, "-o", output],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        terminal.relay(result.stdout)
        if result.returncode or not os.path.exists(output):
            raise Failure("it does not compile; correct what the compiler says above")
        with open(output, "rb") as file:
            data = _extract(file.read())
    if not data.startswith((abi.SYSTEM_SIGNATURE, abi.CELL_DESC_SIGNATURE)):
        raise Failure('"config" does not begin with a signature; set .signature in its header')
    parse(data, "make its counts agree with its arrays, and set .architecture and .revision")
    return data


def _extract(data: bytes) -> bytes:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    try:
        elf = ELFFile(io.BytesIO(data))
    except ELFError:
        elf = None
    if not elf or not elf.little_endian:
        raise Failure(
            "the compiler makes no little-endian ELF files; "
            'name another in $CC, such as "clang --target=aarch64-none-elf"'
        )
    table = elf.get_section_by_name(".symtab")
    symbols = isinstance(table, SymbolTableSection) and table.get_symbol_by_name("config")
    if not symbols or not isinstance(symbols[0]["st_shndx"], int):
        raise Failure('it defines no global named "config"; give the descriptor that name')
    start, size = symbols[0]["st_value"], symbols[0]["st_size"]
    return bytes(elf.get_section(symbols[0]["st_shndx"]).data()[start : start + size])
