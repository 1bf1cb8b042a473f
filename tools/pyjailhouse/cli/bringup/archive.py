# SPDX-License-Identifier: GPL-2.0-only
"""A machine's files in a tar archive, under their own paths."""

import io
import lzma
import posixpath
import tarfile
import time
import zlib

from .. import formats
from ..devicetree.board import RUNNING_TREE
from ..failure import Failure
from ..files import Source
from . import linux_state

PC_FILES = (
    linux_state.IOPORTS,
    *(f"/sys/bus/pci/devices/*/{name}" for name in ("config", "resource", "irq")),
    "/sys/bus/pnp/devices/*/resources",
    "/sys/devices/system/cpu/cpu[0-9]*/uevent",
    *(f"/sys/class/dmi/id/{name}" for name in ("product_name", "sys_vendor")),
    *(f"/sys/class/tty/*/{name}" for name in ("iomem_base", "iomem_reg_shift", "io_type", "port")),
    *(f"/sys/class/tty/ttyS*/{name}" for name in ("type", "irq", "uartclk")),
    *(f"/sys/class/graphics/fb0/{name}" for name in ("name", "virtual_size", "stride")),
    *(f"/sys/firmware/memmap/*/{name}" for name in ("start", "end", "type")),
    *(f"/sys/firmware/acpi/tables/{name}" for name in ("MCFG", "FACP", "DMAR", "IVRS", "APIC")),
)
BOARD_FILES = (*linux_state.FILES, linux_state.CPUINFO, RUNNING_TREE)
FILES = {
    "arm64": BOARD_FILES,
    "riscv": BOARD_FILES,
    "x86": (*linux_state.FILES, linux_state.CPUINFO, *PC_FILES),
}
"""What tells the architecture comes last, so that no archive that is cut short can seem whole."""
KNOWN = (*FILES["x86"], RUNNING_TREE)
LARGEST = 64 << 20
DAMAGE = (
    *(tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError),
    *(OverflowError, IndexError, RecursionError),  # tarfile trusts extended headers
)

SCRIPT = f"""#!/bin/sh
# Archives what "jailhouse config create --root FILE" needs to know of this machine.
set -eu
[ $# = 1 ] || {{ echo "usage: $0 FILE.tar" >&2; exit 1; }}
case $(uname -m) in
x86_64 | i686) files="{" ".join(FILES["x86"])}" ;;
*) files="{" ".join(BOARD_FILES)}" ;;
esac
last=${{files##* }}
[ -r "$last" ] || {{ echo "$0: cannot read $last; run as root" >&2; exit 1; }}
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
names=
for file in $files; do
	[ -r "$file" ] || continue
	mkdir -p "$copy${{file%/*}}"
	cat "$file" >"$copy$file"
	names="$names ${{file#/}}"
done
# shellcheck disable=SC2086
tar -C "$copy" -cf - $names >"$1"
"""


def pack(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, data in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size, member.mtime = len(data), int(time.time())
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def unpack(source: Source) -> dict[str, bytes]:
    """Nothing is written to disk, so its names cannot lead anywhere."""
    if kind := formats.identify(source):
        fix = "pass it with --dtb" if kind == formats.TREE else 'make one with "config collect"'
        raise Failure(f"this is {kind}, not a tar archive; {fix}")
    too_large = Failure('it is too large for an archive of "config collect"; make one with that')
    if source.size > LARGEST:
        raise too_large

    files, opened = {}, False
    try:
        with tarfile.open(fileobj=io.BytesIO(source.read(0, LARGEST))) as archive:
            opened = True
            for member in archive:
                if max(member.offset_data, member.size) > LARGEST or member.size < 0:
                    raise too_large
                path = posixpath.normpath(f"/{member.name.lstrip('/')}")
                is_known = any(linux_state.matches(path, pattern) for pattern in KNOWN)
                if is_known and member.isfile() and (file := archive.extractfile(member)):
                    files[path] = file.read()
            archive.fileobj.read(LARGEST)  # to the checksum, if it is compressed
    except DAMAGE:
        what = (
            "it is truncated or damaged" if opened else "this is no tar archive, or a truncated one"
        )
        raise Failure(f'{what}; copy it again, or make one with "config collect"') from None
    return files
