# SPDX-License-Identifier: GPL-2.0-only
"""Between a Tree and its flat form, with libfdt."""

import ctypes
import functools
import struct
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

from .. import formats, library
from ..failure import Failure
from ..files import Source
from .tree import Node, Tree

LARGEST = 2 << 20
"""What the arm64 boot protocol allows."""
MOST_PADDED = 64 << 20
DEEPEST = 62
"""Linux ignores what is nested deeper."""
HEADER = struct.Struct(">4xI20xI8x")
BOOT_CPU = slice(28, 32)
NO_SPACE = -3
NAMES = "latin-1"
"""Any bytes survive this encoding."""


@functools.cache
def _libfdt() -> ctypes.CDLL:
    libfdt = library.load("libfdt.so.1", "libfdt1")
    libfdt.fdt_strerror.restype = libfdt.fdt_get_name.restype = c_char_p
    libfdt.fdt_getprop_by_offset.restype = c_void_p
    return libfdt


def read_tree(source: Source) -> Tree:
    total_size, boot_cpu = _header(source)
    blob = ctypes.create_string_buffer(source.read(0, total_size))
    libfdt = _libfdt()
    if error := libfdt.fdt_check_full(blob, c_size_t(total_size)):
        raise _damaged(error)
    tree = Tree(_read_node(blob, 0, 0))
    tree.boot_cpu = boot_cpu
    for index in range(libfdt.fdt_num_mem_rsv(blob)):
        address, size = c_uint64(), c_uint64()
        libfdt.fdt_get_mem_rsv(blob, index, byref(address), byref(size))
        tree.reservations.append((address.value, size.value))
    return tree


def _header(source: Source) -> tuple[int, int]:
    if (kind := formats.identify(source)) != formats.TREE:
        if b"/dts-v1/" in source.read(0, 0x4000).replace(b"\0", b""):
            raise Failure('this is a tree\'s source; compile it with "dtc -O dtb"')
        what = f"{kind}, not a" if kind else "no"
        raise Failure(f"this is {what} device tree; pass a compiled .dtb file")
    total_size, boot_cpu = HEADER.unpack(source.read(0, HEADER.size).ljust(HEADER.size, b"\0"))
    total_size = max(total_size, HEADER.size)
    if source.size < total_size:
        raise Failure(
            f"it is truncated: it has {source.size} bytes, and its header calls for {total_size}; "
            "copy or build it again"
        )
    if total_size > MOST_PADDED:
        raise _too_large(f"{total_size} bytes")
    return total_size, boot_cpu


def _read_node(blob: object, offset: int, depth: int) -> Node:
    libfdt, length, key = _libfdt(), c_int(), c_char_p()
    if (name := libfdt.fdt_get_name(blob, offset, byref(length))) is None:
        raise _damaged(length.value)
    if depth > DEEPEST:
        raise Failure(f"its nodes are nested more than {DEEPEST} deep; flatten the tree")
    node = Node(name.decode(NAMES))
    for at in _offsets(blob, offset, "fdt_first_property_offset", "fdt_next_property_offset"):
        if not (value := libfdt.fdt_getprop_by_offset(blob, at, byref(key), byref(length))):
            raise _damaged(length.value)
        node.properties[(key.value or b"").decode(NAMES)] = ctypes.string_at(value, length.value)
    for at in _offsets(blob, offset, "fdt_first_subnode", "fdt_next_subnode"):
        node.add(_read_node(blob, at, depth + 1))
    return node


def _offsets(blob: object, node: int, first: str, following: str) -> Iterator[int]:
    offset = getattr(_libfdt(), first)(blob, node)
    while offset >= 0:
        yield offset
        offset = getattr(_libfdt(), following)(blob, offset)


def flatten(tree: Tree) -> bytes:
    libfdt, blob = _libfdt(), ctypes.create_string_buffer(LARGEST)

    def check(error: int) -> None:
        if error:
            values = (value for node in tree.root.walk() for value in node.properties.values())
            size = f"over {max(sum(map(len, values)), LARGEST)} bytes"
            raise _too_large(size) if error == NO_SPACE else _damaged(error)

    def write(node: Node) -> None:
        check(libfdt.fdt_begin_node(blob, node.name.encode(NAMES)))
        for name, value in node.properties.items():
            check(libfdt.fdt_property(blob, name.encode(NAMES), value, len(value)))
        for child in node.children:
            write(child)
        check(libfdt.fdt_end_node(blob))

    check(libfdt.fdt_create(blob, LARGEST))
    for address, size in tree.reservations:
        check(libfdt.fdt_add_reservemap_entry(blob, c_uint64(address), c_uint64(size)))
    check(libfdt.fdt_finish_reservemap(blob))
    write(tree.root)
    check(libfdt.fdt_finish(blob))
    data = bytearray(ctypes.string_at(blob, HEADER.unpack_from(blob)[0]))
    data[BOOT_CPU] = tree.boot_cpu.to_bytes(4, "big")  # libfdt has only a macro for this
    return bytes(data)


def _damaged(error: int) -> Failure:
    name = _libfdt().fdt_strerror(error).decode()
    return Failure(f"the tree is damaged ({name}); copy or build it again")


def _too_large(size: str) -> Failure:
    return Failure(f"the tree has {size}, and Linux takes {LARGEST}; remove nodes from it")
