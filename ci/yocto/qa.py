# SPDX-License-Identifier: GPL-2.0-only
"""Our own equivalents of the checks in OpenEmbedded's insane.bbclass, under the same names."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from .build import Recipe
from .packages import UNSHIPPED, split

MACHINES = {"aarch64": "EM_AARCH64", "riscv64": "EM_RISCV", "x86_64": "EM_X86_64"}
INTERPRETERS = {b"#!/usr/bin/env python3": "python3-core", b"#!/bin/sh": ""}


def findings(name: str, recipe: Recipe) -> list[str]:
    found = list(_licences(recipe))
    for package, contents in split(name, recipe).items():
        for path, file in contents.files.items():
            checks = _file(recipe, package, contents.depends, path, file)
            found += [f"{check}: {path} in {package}" for check in checks]
    return found


def _licences(recipe: Recipe) -> Iterator[str]:
    for entry in (recipe.variables["LIC_FILES_CHKSUM"] or "").split():
        name, expected = entry.removeprefix("file://").split(";md5=")
        actual = hashlib.md5(Path(recipe.variables["S"], name).read_bytes()).hexdigest()
        if actual != expected:
            yield f"license-checksum: {name} has {actual}"


def _file(recipe: Recipe, package: str, depends: list[str], path: str, file: Path) -> Iterator[str]:
    build = recipe.variables["TMPDIR"]
    if package == UNSHIPPED:
        yield "installed-vs-shipped"
    if "usrmerge" in recipe.variables["DISTRO_FEATURES"] and not path.startswith(("/usr", "/etc")):
        yield "usrmerge"
    if path.endswith(".a") and not package.endswith("-staticdev"):
        yield "staticdev"
    if file.is_symlink():
        if os.readlink(file).startswith(build) or not file.exists():
            yield "symlink-to-sysroot"
        return

    data = file.read_bytes()
    if os.fsencode(build) in data:
        yield "buildpaths"
    is_executable = bool(file.stat().st_mode & 0o111)
    if data.startswith(b"#!") and is_executable:
        needed = INTERPRETERS.get(data.partition(b"\n")[0])
        if needed not in ("", *depends):
            yield "file-rdeps"
    if data.startswith(b"\x7fELF"):
        with file.open("rb") as stream:
            yield from _elf(ELFFile(stream), recipe.variables["TARGET_ARCH"], is_executable)


def _elf(elf: ELFFile, arch: str, is_executable: bool) -> Iterator[str]:
    if elf["e_machine"] != MACHINES[arch] or not elf.little_endian:
        yield "arch"
    if is_executable and not elf.get_section_by_name(".symtab"):
        yield "already-stripped"
    dynamic = elf.get_section_by_name(".dynamic")
    if isinstance(dynamic, DynamicSection):
        tags = {tag["d_tag"] for tag in dynamic.iter_tags()}
        if "DT_GNU_HASH" not in tags:
            yield "ldflags"
        if tags & {"DT_RPATH", "DT_RUNPATH"}:
            yield "rpaths"
        if "DT_TEXTREL" in tags:
            yield "textrel"
