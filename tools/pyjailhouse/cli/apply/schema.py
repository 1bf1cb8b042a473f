# SPDX-License-Identifier: GPL-2.0-only
"""The files in /etc/jailhouse that end in .toml are read in the order of their names. Together they
have one [system] table, and a [[cell]] table for each cell, in the order in which the cells start.
A relative path begins at the file's directory.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..failure import Failure, steps_of
from ..report import describe
from ..virtio.wishes import split_socket

if TYPE_CHECKING:
    from .document import Document, Keys

DIRECTORY = "/etc/jailhouse"
EXAMPLE = """\
[system]
config = "board.cell"

[[cell]]
config = "motor.cell"
image = "motor.elf"
cmdline = "period-us=100"

[[cell]]
name = "vision"
cpus = "1-2"
memory = "256M"
kernel = "/boot/vmlinuz"
initrd = "/boot/initrd-cell"
"""


class Kind(NamedTuple):
    accepts: Callable[[Any], bool]
    example: str


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_number(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1 << 64


def _list_of(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(accepts, value))


def _is_quantity(value: Any) -> bool:
    return _is_text(value) or _is_number(value)


TEXT = Kind(_is_text, '"text" in quotes')
PATH = Kind(lambda value: _is_text(value) and value != "", 'a path in quotes, as in "motor.cell"')
FLAG = Kind(lambda value: isinstance(value, bool), "true or false, without quotes")
SIZE = Kind(_is_quantity, 'a size, as in "16M"')
ADDRESS = Kind(_is_quantity, "an address, as in 0x1000")
CPUS = Kind(lambda v: _is_quantity(v) or _list_of(_is_number)(v), 'CPUs, as in 3, [2, 3] or "2-3"')
COLORS = Kind(
    lambda value: _is_text(value) or _list_of(_is_number)(value),
    'a list of colours, as in "0-7", "0-7/32" or [0, 1]',
)
"""A bare number could be meant as one colour, as so many, or as a mask."""
WAYS = Kind(COLORS.accepts, 'a range of ways, as in "0-3"')
RATE = Kind(_is_text, 'a limit in quotes, as in "30%" or "2000MB/s"')
MODE = Kind(_is_text, 'a mode in quotes, as in "trusted"')
BUDGET = Kind(_is_quantity, 'a count and a period, as in "5000/1ms"')
TEXTS = Kind(_list_of(_is_text), 'a list, as in ["serial2"]')
TABLES = Kind(_list_of(lambda v: isinstance(v, dict)), 'a list, as in [{file = "a", address = 0}]')
ONE_OR_MORE = Kind(lambda v: _is_text(v) or TEXTS.accepts(v), "text in quotes, or a list of such")
PLACES = Kind(
    lambda value: PATH.accepts(value) or _list_of(PATH.accepts)(value),
    'a path in quotes, or a list, as in ["a.img", "b.img"]',
)
"""What a cell uses while it runs. Unlike with a PATH, its content is no part of the description."""
TIME = Kind(_is_text, 'a time in quotes, as in "50ms"')
NUMBER = Kind(_is_quantity, "a number, as in 3")


class Key(NamedTuple):
    kind: Kind
    summary: str
    needs: str = ""
    """Keys of which one must be there too."""
    excludes: str = ""


ROOT_TIMING = {
    "hypervisor-colors": Key(COLORS, "with auto: the hypervisor's colours of the cache", "auto"),
    "root-irq": Key(MODE, "with auto: root's interrupt mode, as for a cell's irq", "auto"),
    "root-budget": Key(BUDGET, "with auto: root's budget, as for a cell's", "auto"),
    "root-local-tlbi": Key(FLAG, "with auto: as for a cell's local-tlbi", "auto"),
    "root-bandwidth": Key(RATE, "with auto: root's bandwidth, as for a cell's", "auto"),
    "monitor": Key(FLAG, "with auto, on RISC-V: true leaves root unvirtualized behind PMP", "auto"),
}
TIMING = {
    "colors": Key(COLORS, "with name: its colours of the shared cache", excludes="config"),
    "irq": Key(MODE, "with name: virtual, direct, trusted or trusted-sgi", excludes="config"),
    "budget": Key(BUDGET, "with name: COUNT[/PERIOD][:EVENT], as 5000/1ms", "", "config"),
    "local-tlbi": Key(FLAG, "with name: true keeps its TLB invalidations to itself", "", "config"),
    "cache-ways": Key(WAYS, "with name, on a PC: its ways of the shared cache", "", "config"),
    "bandwidth": Key(RATE, "with name, on a PC: 30% (Intel) or 2000MB/s (AMD)", "", "config"),
    "g-stage": Key(FLAG, "with name, under RISC-V's monitor: true translates it", "", "config"),
}
SERVICE = {
    "disk": Key(PLACES, "raw images or block devices, as virtio disks"),
    "ro-disk": Key(PLACES, "the same, read-only"),
    "net": Key(ONE_OR_MORE, "TAPs, each with a network card"),
    "vsock": Key(NUMBER, "the address of its vsock device, from 3 up"),
    "share": Key(PLACES, "directories, by 9p with the tags share, share2 and so on"),
    "ro-share": Key(PLACES, "the same, read-only"),
    "vhost-user": Key(PLACES, "sockets of programs that serve a device; also as TYPE:SOCKET"),
    "virtio-console": Key(FLAG, "true gives it a virtio console"),
    "rng": Key(FLAG, "true gives it a source of random numbers"),
    "balloon": Key(FLAG, "true gives it a balloon, as min-memory does"),
    "virtio": Key(MODE, "how it reaches those devices: mmio, window or polled"),
    "private": Key(FLAG, "true shares only a bounce window with root"),
}
"""Devices get their slots in the order of their keys."""
ELASTIC = {
    "min-memory": Key(SIZE, "with name: its RAM is a pool's, and may shrink to this", "", "config"),
    "pool": Key(SIZE, "with min-memory: the pool's size, if it is new", "min-memory"),
    "spare-cpus": Key(CPUS, "with name: CPUs that it may claim by hotplug", excludes="config"),
}
RECOVERY = {
    "restart": Key(TEXT, "never, on-reset, on-failure or always (default: as its config says)"),
    "restart-limit": Key(NUMBER, "how often in a row (default: 5); 0 is for ever", "restart"),
    "restart-delay": Key(TIME, "the wait before the second in a row, which doubles", "restart"),
    "watchdog": Key(TIME, "its timeout, as 50ms; 2s/30s allows longer at first; or guest"),
    "partner": Key(TEXT, "with name: the cell that gets their devices if it fails", "", "config"),
}
SYSTEM = {
    "config": Key(PATH, "the system's .cell file"),
    "auto": Key(FLAG, 'true, for the config that "enable --auto" derives', excludes="config"),
    "memory": Key(SIZE, "with auto: the RAM to have ready for cells", "auto"),
    **ROOT_TIMING,
}
CELL = {
    "config": Key(PATH, "the cell's .cell file, which has its name"),
    "name": Key(TEXT, "without a config: its name; it is made of what is free", excludes="config"),
    "cpus": Key(CPUS, "with name: its CPUs (default: the highest that is free)", excludes="config"),
    "memory": Key(SIZE, "with name: its RAM (default: 16M, or 256M for Linux)", excludes="config"),
    "devices": Key(TEXTS, "with name: its devices, as for --device", excludes="config"),
    **TIMING,
    **SERVICE,
    **ELASTIC,
    **RECOVERY,
    "image": Key(PATH, "its program, as an ELF file or flat"),
    "address": Key(ADDRESS, "where a flat image goes (default: the reset address)", "image"),
    "load": Key(TABLES, "more images, each with a file or a string, and an address", "", "kernel"),
    "kernel": Key(PATH, "in place of image: a Linux kernel", excludes="image"),
    "initrd": Key(PATH, "with kernel: the initial RAM disk", "kernel"),
    "dtb": Key(PATH, "with kernel: the cell's device tree (default: generate one)", "kernel"),
    "cmdline": Key(TEXT, "the command line of the kernel, or the inmate library", "image kernel"),
    "start": Key(FLAG, "false leaves it shut down, as a cell with nothing to load is"),
}
LOAD = {
    "file": Key(PATH, "an ELF file or a flat one"),
    "string": Key(TEXT, "text, which gets a NUL", "address", "file"),
    "address": Key(ADDRESS, "where the cell sees it"),
}


class Placed(Failure):
    """A failure that has its file and line."""


class Entry:
    """A table whose paths are absolute. `where` gives the file and line of keys within it."""

    def __init__(self, values: dict[str, Any], where: Callable[["Keys"], str]) -> None:
        self.values, self._where = values, where
        self.rank = 0
        """A cell's place in the order."""

    def failure(self, keys: "Keys", text: str, steps: str = "") -> Failure:
        return Placed(f"{self._where(keys)}: {text}", steps)

    @contextmanager
    def about(self, *keys: str | int) -> Iterator[None]:
        """A failure in the block is this key's, or the table's if it lacks the key."""
        try:
            yield
        except (Placed, BrokenPipeError):
            raise
        except (Failure, OSError) as error:
            known = keys if keys and keys[0] in self.values else ()
            raise self.failure(known, describe(error), steps_of(error)) from None


class Description(NamedTuple):
    system: Entry | None
    """None if the hypervisor is to be disabled."""
    cells: list[Entry]


def read(path: str) -> Description:
    from .document import Document

    system, cells = None, []
    for document in map(Document, _files(path)):
        top = _entry(document, ())
        for name, value in document.content.items():
            if name == "system" and isinstance(value, dict):
                if system:
                    raise top.failure((name,), "an earlier file has [system] too; remove one")
                system = _checked(document, (name,), SYSTEM, "config", "auto")
            elif name == "cell" and TABLES.accepts(value):
                cells += [
                    _checked(document, (name, index), CELL, "config", "name")
                    for index in range(len(value))
                ]
            else:
                raise top.failure((name,), f'"{name}" cannot stand so; begin [system] or [[cell]]')
    if not system:
        raise Failure(f'{path}: there is no [system]; add one, with config = "FILE" or auto = true')
    for rank, cell in enumerate(cells):
        cell.rank = rank
    return Description(system, cells)


def _files(path: str) -> list[str]:
    if not os.path.isdir(path) and path != DIRECTORY:
        return [path]
    present = os.listdir(path) if os.path.exists(path) else []
    names = sorted(n for n in present if n.endswith(".toml") and not n.startswith("."))
    if not names:
        raise Failure(f'{path} has no .toml file; write one, as "man jailhouse.toml" shows')
    return [os.path.join(path, name) for name in names]


def _entry(document: "Document", keys: "Keys") -> Entry:
    values: Any = document.content
    for key in keys:
        values = values[key]
    return Entry(values, lambda more: f"{document.path}:{document.line_of((*keys, *more))}")


def _checked(document: "Document", keys: "Keys", known: Mapping[str, Key], *one_of: str) -> Entry:
    entry = _entry(document, keys)
    values, directory = entry.values, Path(document.path).absolute().parent
    for name, value in values.items():
        if name not in known:
            raise entry.failure((name,), f'"{name}" is no key here; {_choices(name, known)}')
        if not (key := known[name]).kind.accepts(value):
            raise entry.failure((name,), f"{name} has the wrong form; give {key.kind.example}")
    given = {name for name, value in values.items() if value is not False}
    for name in filter(given.__contains__, values):
        key = known[name]
        if key.excludes in given:
            raise entry.failure((name,), f"{name} does not go with {key.excludes}; remove one")
        if key.needs and given.isdisjoint(key.needs.split()):
            raise entry.failure((name,), f"{name} needs {key.needs.replace(' ', ' or ')}; add it")
        if key.kind is PATH:
            values[name] = str(directory / values[name])
        elif key.kind is PLACES:
            values[name] = [_place(directory, name, text) for text in as_list(values[name])]
    if given.isdisjoint(one_of):
        raise entry.failure((), f"this table has neither {' nor '.join(one_of)}; add one")
    for index in range(len(values.get("load", ()))):
        _checked(document, (*keys, "load", index), LOAD, "file", "string")
    return entry


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _place(directory: Path, key: str, text: str) -> str:
    kind, path = split_socket(text) if key == "vhost-user" else ("", text)
    return f"{kind}:" * bool(kind) + str(directory / path)


def _choices(name: str, known: Mapping[str, Key]) -> str:
    import difflib

    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.7)
    return f'did you mean "{close[0]}"?' if close else f"use {', '.join(known)}"
