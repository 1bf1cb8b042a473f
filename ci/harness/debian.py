# SPDX-License-Identifier: GPL-2.0-only
"""Debian packages of any suite and architecture, verified and unpacked without root."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from . import host
from .cache import cache_root, cached, locked
from .mirror import debian_mirror
from .report import HarnessError

SUITE = "trixie"
"""Where the tools and the guest's programs come from."""

KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"

# Read after the machine's own configuration, whose proxies and certificates stay in force.
APT_CONFIGURATION = """
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "{architecture}";
APT::Architectures {{ "{architecture}"; }};
APT::Default-Release "{suite}";
APT::Get::AllowUnauthenticated "false";
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Sandbox::User "root";
APT::Update::Error-Mode "any";
Acquire::AllowInsecureRepositories "false";
Acquire::GzipIndexes "false";
Acquire::Retries "3";
Dir::Cache "{state}";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::Preferences "{state}/empty";
Dir::Etc::PreferencesParts "{state}/empty.d";
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "{state}/empty.d";
Dir::State "{state}";
Dir::State::lists "{state}/lists";
Dir::State::status "{state}/empty";
"""


class Archive:
    """One suite and architecture, through a private instance of apt."""

    def __init__(self, configuration: Path) -> None:
        self._options = ["-q", "-c", str(configuration)]

    def dependency(self, package: str, pattern: str) -> str:
        """Return the name of the dependency of `package` that matches `pattern`."""
        listing = host.run(["apt-cache", *self._options, "--no-all-versions", "show", package])
        found = re.search(rf"^Depends:.*? ({pattern})(?=[ ,:]|$)", listing, re.MULTILINE)
        if not found:
            raise HarnessError(f"Debian's {package} no longer depends on {pattern}")
        return found[1]

    def dependencies(self, package: str) -> list[str]:
        listing = host.run(["apt-cache", *self._options, "depends", package])
        return re.findall(r"Depends: (\S+)", listing)

    def header_parts(self, headers: str) -> tuple[str, str]:
        """Return what a kernel's headers need: those that its flavours share, and Kbuild."""
        common = self.dependency(headers, r"linux-headers-[^\s,:]*-common[^\s,:]*")
        return common, self.dependency(headers, r"linux-kbuild-[^\s,:]*")

    def closure(self, packages: Sequence[str]) -> list[str]:
        """Return the packages along with all that they depend on."""
        plan = host.run(["apt-get", *self._options, "--simulate", "install", *packages])
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def unpack(self, packages: Sequence[str], root: Path, register: bool = False) -> None:
        """With `register`, the dpkg in `root` takes them for installed."""
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as downloads:
            host.run(["apt-get", *self._options, "download", *packages], cwd=Path(downloads))
            commands = [
                ["dpkg-deb", "-x", str(deb), str(root)] for deb in Path(downloads).iterdir()
            ]
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(host.run, commands))
            for deb in sorted(Path(downloads).iterdir()) if register else ():
                _register(deb, root / "var/lib/dpkg")

    def unpack_source(self, package: str, root: Path) -> None:
        """What upstream has released, without Debian's own files."""
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as downloads:
            fetch = ["apt-get", *self._options, "source", "--download-only", package]
            host.run(fetch, cwd=Path(downloads))
            (release,) = Path(downloads).glob("*.orig.tar.?z")
            host.run(
                ["tar", "--extract", "--no-same-owner", "--strip-components=1", "-f", release], root
            )


def _register(deb: Path, database: Path) -> None:
    control = host.run(["dpkg-deb", "--field", deb])
    name, _, architecture = deb.stem.split("_")
    for directory in ("info", "updates"):
        (database / directory).mkdir(parents=True, exist_ok=True)
    with (database / "status").open("a") as status:
        status.write(f"{control.rstrip()}\nStatus: install ok installed\n\n")
    (database / "info/format").write_text("1\n")
    qualifier = f":{architecture}" * ("\nMulti-Arch: same" in control)
    (database / f"info/{name}{qualifier}.list").write_text("/.\n")


@cache
def host_architecture() -> str:
    return host.run(["dpkg", "--print-architecture"]).strip()


@contextmanager
def archive(
    suite: str,
    architecture: str,
    keyring: Path | None = None,
    non_free: bool = False,
    sources: bool = False,
) -> Iterator[Archive]:
    """Open an archive with fresh lists: mirrors drop a package once it is superseded."""
    keyring = keyring or _current_keyring()
    mirror = debian_mirror()
    state = (
        cache_root() / "apt" / f"{suite}-{architecture}{'-non-free' * non_free}{'-src' * sources}"
    )
    components = "main non-free" if non_free else "main"
    kind, target = ("deb-src", "Sources") if sources else ("deb", "Packages")
    with locked(state):
        for directory in ("lists/partial", "archives/partial", "empty.d"):
            (state / directory).mkdir(parents=True, exist_ok=True)
        (state / "empty").touch()
        (state / "sources.list").write_text(
            "".join(
                f"{kind} [signed-by={keyring} target={target}] {mirror} {part} {components}\n"
                for part in sorted({suite, suite.removesuffix("-backports")})
            )
        )
        configuration = state / "apt.conf"
        configuration.write_text(
            APT_CONFIGURATION.format(architecture=architecture, state=state, suite=suite)
        )
        update = host.attempt(["apt-get", "-q", "-c", configuration, "update"])
        if update.returncode:
            raise HarnessError(
                f"cannot read Debian {suite} from {mirror}; check the network, "
                f"or set CELLBLOCK_MIRROR to another mirror\n{update.stderr.strip()}"
            )
        yield Archive(configuration)


def _current_keyring() -> Path:
    """Older hosts lack SUITE's keys, but can verify the suite before it, which has them."""

    def fill(entry: Path) -> None:
        host.require({f"/{KEYRING}": "debian-archive-keyring"})
        with archive("bookworm", host_architecture(), Path("/", KEYRING)) as bookworm:
            bookworm.unpack(["debian-archive-keyring"], entry)

    return cached("keyring", SUITE, fill) / KEYRING


def write_launcher(launcher: Path, program: Path, root: Path, argv0: Path) -> None:
    """Write a script that runs `program` with the loader and libraries unpacked in `root`."""
    directories = [
        directory
        for pattern in ("usr/lib/*-linux-gnu", "lib/*-linux-gnu")
        for directory in root.glob(pattern)
    ]
    loader = next(file for directory in directories for file in directory.glob("ld-linux*.so.*"))
    libraries = ":".join(map(str, directories))
    command = shlex.join(map(str, [loader, "--library-path", libraries, "--argv0", argv0, program]))
    launcher.parent.mkdir(exist_ok=True)
    launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o755)
