# SPDX-License-Identifier: GPL-2.0-only
"""Splitting what a recipe installed into packages, and making a root file system of some."""

import glob
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .build import Recipe

UNSHIPPED = "(no package)"


@dataclass(frozen=True)
class Package:
    files: dict[str, Path]
    """By their paths on the target."""
    depends: list[str]
    provides: list[str]


def _files(path: Path) -> list[Path]:
    below = path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]
    return [file for file in below if file.is_symlink() or not file.is_dir()]


def split(name: str, recipe: Recipe) -> dict[str, Package]:
    """The first package whose FILES matches a file gets it."""
    image = Path(recipe.variables["D"])
    left = set(_files(image)) if image.exists() else set()

    def claim(files: Iterable[Path]) -> dict[str, Path]:
        claimed = left.intersection(files)
        left.difference_update(claimed)
        return {f"/{file.relative_to(image)}": file for file in claimed}

    packages = {}
    if recipe.variables["SPLITS_MODULES"]:
        for module in image.glob("**/lib/modules/**/*.ko"):
            package = f"kernel-module-{module.stem.replace('_', '-')}"
            packages[package] = Package(claim([module]), [], [])
    modules = list(packages)
    for package, values in recipe.packages.items():
        matches = [match for pattern in values["FILES"] for match in glob.glob(f"{image}{pattern}")]
        files = claim(file for match in matches for file in _files(Path(match)))
        depends = values["RDEPENDS"] + (modules if package == name else [])
        packages[package] = Package(files, depends, values["RPROVIDES"])
    packages[UNSHIPPED] = Package(claim(list(left)), [], [])
    return packages


def closure(packages: Mapping[str, Package], names: Iterable[str]) -> set[str]:
    """Those packages and all that they depend on, including names from other layers."""
    providers = {alias: name for name, package in packages.items() for alias in package.provides}
    found, wanted = set(), list(names)
    while wanted:
        name = wanted.pop()
        name = name if name in packages else providers.get(name, name)
        if name not in found:
            found.add(name)
            wanted += packages[name].depends if name in packages else []
    return found


def install(packages: Mapping[str, Package], names: Iterable[str], root: Path) -> None:
    for name in closure(packages, names) & packages.keys():
        for path, file in packages[name].files.items():
            target = root / path.lstrip("/")
            assert not os.path.lexists(target), f"{name} is not alone in having {path}"
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target, follow_symlinks=False)
