# SPDX-License-Identifier: GPL-2.0-only
"""What a description asks for, with its files open and checked as far as each can be alone."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from typing import Any

from ... import driver
from ...descriptor import CellConfig, SystemConfig
from .. import commands, load, quantities, serving
from ..bringup import recovery, sharing
from ..bringup.cells import Wish
from ..bringup.launch import CMDLINE_OFFSET, cmdline_source, fit
from ..bringup.stock import BLOCK
from ..bringup.timing import Timing
from ..configs import parse
from ..failure import About, Failure
from ..files import Source, open_source, read_descriptor
from ..formats import ELF, KERNELS, identify
from ..grammar import Arguments, Image
from ..placement import Piece
from ..timing_advice import require_trusted_eoi
from .schema import CELL, ELASTIC, PATH, RECOVERY, ROOT_TIMING, SERVICE, TIMING, Entry, as_list

CHUNK = 1 << 20
LINUX_OPTIONS = {"initrd": commands.INITRD, "dtb": commands.DTB, "cmdline": commands.CMDLINE}
SHARING_OPTIONS = {
    option.spellings[-1].removeprefix("--"): option
    for option in (*commands.SERVICE, *commands.ELASTIC)
}
RESOURCE_KEYS = (
    "config",
    "name",
    "cpus",
    "memory",
    "devices",
    "start",
    *TIMING,
    *SERVICE,
    *ELASTIC,
    *RECOVERY,
)


def digest(source: Source) -> str:
    hasher = hashlib.sha256()
    for offset in range(0, source.size, CHUNK):
        hasher.update(source.read(offset, CHUNK))
    return hasher.hexdigest()


def open_file(path: str) -> Source:
    with About(path):
        if os.path.exists(path) and not os.path.isfile(path):
            raise Failure("this is no regular file; name one")
        return open_source(path, 0)


def _config(path: str) -> CellConfig | SystemConfig:
    open_file(path)
    with About(path):
        return parse(read_descriptor(path))


def choices(entry: Entry, keys: Collection[str]) -> Iterator[tuple[str, str]]:
    """Those of the keys that it has, with their values as an option's."""
    for key, value in entry.values.items():
        if key in keys and value is not False:
            yield key, str(value).strip("[]")


def _timing(entry: Entry, keys: Collection[str]) -> Timing:
    timing = Timing()
    for key, text in choices(entry, keys):
        with entry.about(key):
            timing = timing.with_choice(key, text)
    return timing


def _sharing(entry: Entry) -> sharing.Sharing:
    """It is read anew with each key, so that a mistake gets the line of the key that makes it."""
    wish, options = sharing.Sharing(), []
    for key, value in entry.values.items():
        if (option := SHARING_OPTIONS.get(key)) and value is not False:
            options += [(option, str(each)) for each in as_list(value)]
            with entry.about(key):
                wish = sharing.from_options(options, prefix="")
    return wish


def _recovery(entry: Entry) -> recovery.Wishes:
    wishes, options = recovery.Wishes(), []
    for option in (*commands.RECOVERY, commands.PARTNER):
        if (key := option.spellings[-1].removeprefix("--")) in entry.values:
            options.append((option, str(entry.values[key])))
            with entry.about(key):
                (wishes := recovery.from_options(options, prefix="")).check()
    return wishes


class WantedSystem:
    """Without a config, it is to be derived, with `memory` for cells unless that is 0."""

    def __init__(self, entry: Entry) -> None:
        self.entry, self.memory = entry, 0
        self.config: SystemConfig | None = None
        self.timing = _timing(entry, ROOT_TIMING)
        if path := entry.values.get("config"):
            with entry.about("config"):
                if not isinstance(config := _config(path), SystemConfig):
                    raise Failure(f"{path} is a cell's config; name the system's")
                self.config = config
        elif "memory" in entry.values:
            with entry.about("memory"):
                self.memory = quantities.size("memory", str(entry.values["memory"]), BLOCK)
        self.arch = self.config.arch if self.config else driver.ARCH
        self.choices = json.dumps([self.memory, self.timing])
        """Differs if another config would be derived."""


class WantedCell:
    """It has a config, or else a wish. `arch` is the system's."""

    def __init__(self, entry: Entry, arch: str) -> None:
        self.entry, values = entry, entry.values
        self._has_irq_modes = arch == "arm64"
        self.is_linux = "kernel" in values
        self.has_images = any(map(values.get, ("image", "kernel", "load")))
        self.runs: bool = self.has_images and values.get("start", True)
        self.sources: dict[str, Source] = {}
        """By path, the files to load."""
        contents = {key: value for key, value in values.items() if key not in RESOURCE_KEYS}
        for key in contents:
            if CELL[key].kind is PATH:
                contents[key] = self._open(values[key], key)
        contents["load"] = [
            {**item, "file": "file" in item and self._open(item["file"], "load", index)}
            for index, item in enumerate(values.get("load", []))
        ]
        self.contents = json.dumps(contents, sort_keys=True)
        """Differs if anything else would be loaded."""

        self.config: CellConfig | None = None
        self.wish = Wish("")
        if "config" in values:
            with entry.about("config"):
                if not isinstance(config := _config(values["config"]), CellConfig):
                    raise Failure(f"{values['config']} is a system config; name a cell's")
                config = _recovery(entry).applied_to(config, is_linux=self.is_linux)
                self.service = _sharing(entry).service_for(config, self.is_linux)
                serving.check_config(self.service, config)
            self.config, self.name = config, config.name
        else:
            self._make_wish(values)
            self.name, self.service = self.wish.name, self.wish.service
        if self.is_linux and self._has_irq_modes:
            with entry.about("config" if self.config else "irq"):
                require_trusted_eoi(self.config.irq_mode if self.config else self.wish.timing.irq)
        self.resources = json.dumps(vars(self.wish), sort_keys=True)
        """Differs if the wish does."""

    def _open(self, path: str, *keys: str | int) -> str:
        with self.entry.about(*keys):
            self.sources[path] = open_file(path)
            with About(path):
                return digest(self.sources[path])

    def _address(self, table: dict[str, Any], *keys: str | int) -> int | None:
        if "address" not in table:
            return None
        with self.entry.about(*keys, "address"):
            return quantities.address("address", str(table["address"]))

    def _make_wish(self, values: dict[str, Any]) -> None:
        wish, about = self.wish, self.entry.about
        wish.is_linux, wish.devices = self.is_linux, values.get("devices", [])
        with about("name"):
            wish.name = quantities.cell_name(values["name"])
        if "cpus" in values:
            with about("cpus"):
                wish.cpus = quantities.cpu_list("cpus", str(values["cpus"]).strip("[]"))
        if "memory" in values:
            with about("memory"):
                wish.memory = quantities.size("memory", str(values["memory"]))
        wish.timing, wish.sharing = _timing(self.entry, TIMING), _sharing(self.entry)
        wish.recovery = _recovery(self.entry)
        if path := values.get("image"):
            address = self._address(values)
            with about("image"), About(path):
                if identify(self.sources[path]) in KERNELS:
                    raise Failure("this is a Linux kernel; write kernel in place of image")
                fit(wish, self.sources[path], address)
        with about():
            wish.check_sharing(wish.timing if self._has_irq_modes else Timing())
        # So that a program may grow without its cell being made anew.
        wish.least = 0

    def pieces(self, config: CellConfig, system: SystemConfig) -> list[Piece]:
        """What to load into a cell of that config, if it fits."""
        if self.is_linux:
            with self.entry.about("kernel"):
                return self._linux(config, system)
        return self.program(config)

    def program(self, config: CellConfig) -> list[Piece]:
        images, sources = [], []
        for keys, image, source in self._images(config):
            images.append(image)
            sources.append(source)
            with self.entry.about(*keys):
                load.place(config, image, source)
        with self.entry.about("image"):
            return load.plan(config, images, sources)

    def _images(self, config: CellConfig) -> list[tuple[tuple[str | int, ...], Image, Source]]:
        values, found = self.entry.values, []

        def add(table: dict[str, Any], key: str, address: int | None, *keys: str | int) -> None:
            image = Image(table[key], is_string=key in ("string", "cmdline"))
            with self.entry.about(*keys):
                if key == "cmdline":
                    source = cmdline_source(image.text)
                elif key == "string":
                    source = Source(os.fsencode(image.text) + b"\0")
                else:
                    source = self.sources[image.text]
                is_elf = not image.is_string and identify(source) == ELF
                if is_elf and address is not None:
                    raise Failure(
                        f"{image.text}: an ELF file has its own addresses; remove address"
                    )
            is_default = address is None and not is_elf
            image.address = config.cpu_reset_address if is_default else address
            found.append((keys, image, source))

        if "image" in values:
            add(values, "image", self._address(values), "image")
        if "cmdline" in values:
            add(values, "cmdline", config.cpu_reset_address + CMDLINE_OFFSET, "cmdline")
        for index, item in enumerate(values.get("load", [])):
            key = "file" if "file" in item else "string"
            add(item, key, self._address(item, "load", index), "load", index)
        return found

    def check_linux_files(self) -> None:
        """What pieces() also finds, of that which needs no board."""
        from ..linux.initrd import check_initrd
        from ..linux.plan import check_kernel

        kernel, initrd = self.entry.values["kernel"], self.entry.values.get("initrd")
        with self.entry.about("kernel"), About(kernel):
            arch = check_kernel(self.sources[kernel])
        if initrd:
            with self.entry.about("initrd"), About(initrd):
                check_initrd(self.sources[initrd], arch)

    def _linux(self, config: CellConfig, system: SystemConfig) -> list[Piece]:
        from ..linux import inputs
        from ..linux.plan import Plan

        values, arguments = self.entry.values, Arguments()
        arguments.files = [values["kernel"]]
        for key, option in LINUX_OPTIONS.items():
            arguments.options |= {option: values[key]} if key in values else {}
        return Plan(arguments, config, self.service, system).pieces(*inputs.loader(arguments))
