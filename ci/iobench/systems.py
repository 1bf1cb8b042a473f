# SPDX-License-Identifier: GPL-2.0-only
"""The same guest on the same back ends, as a cell and under KVM."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ci import backends
from ci.compare import kvm, programs
from ci.compare.programs import ARCH
from ci.compare.subject import CPUS, LIFETIME, MACHINE_CPUS, PARAMETERS, PATIENCE
from ci.harness import INMATES, Machine, host
from ci.harness.cpio import Cpio
from ci.harness.debian_programs import add_programs, fetch

from .jobs import BARE_CID, HOST

HERE = Path(__file__).parent
GUEST, CID, MEMORY = "10.7.0.2", 3, "384M"
GUEST_PARAMETERS = f"{PARAMETERS} rdinit=/io/init quiet panic=-1 cryptomgr.notests cma=0"
PREPARE = f"""set -e
cat /boot/initrd-cell /io/additions >initrd
for disk in own.img daemon.img; do dd if=/dev/zero of=$disk bs=1M count=64; done
modprobe -a tun vhost_net vhost_vsock
{backends.storage_daemon("daemon.img", "daemon.sock")} --daemonize
"""
SERVE = f"""set -e
until ip address add {HOST}/24 dev tap0; do sleep 0.1; done
ip link set tap0 up
iperf3 --server --daemon
for transport in tcp vsock; do round-trip $transport >/dev/null 2>&1 & done
until echo true | socat1 - TCP:{GUEST}:23,connect-timeout=1; do sleep 0.1; done
"""

CELL = f"""set -e
modprobe jailhouse
jailhouse enable --auto --memory 400M
jailhouse cell linux /boot/vmlinuz -i initrd -c '{GUEST_PARAMETERS}' --detach --cpus 2-3 \
    --memory {MEMORY} --disk own.img --vhost-user daemon.sock --net tap0 --vsock {CID}
"""
BARE_METAL = f"""set -e
jailhouse cell run {INMATES}/virtio-demo.bin --memory 2M --vsock {BARE_CID} --detach
until jailhouse cell console 2 | grep -q Listening; do sleep 0.1; done
"""
EXITS = "cat /sys/devices/jailhouse/cells/{}/statistics/vmexits_total"
# PCI and MSI-X, with which neither a kick nor an interrupt goes through QEMU.
QEMU = (
    f"/{programs.qemu_path()} -nodefaults -no-user-config -no-reboot -display none -daemonize "
    "-name guest,debug-threads=on -machine virt,gic-version=3,memory-backend=ram -accel kvm "
    f"-cpu host -smp {CPUS} -object memory-backend-memfd,id=ram,size={MEMORY},prealloc=on "
    f"-serial null -kernel /boot/vmlinuz -initrd initrd -append '{GUEST_PARAMETERS}' "
    "-object iothread,id=io -drive if=none,id=own,format=raw,file=own.img "
    "-device virtio-blk-pci,drive=own,iothread=io,num-queues=1 "
    "-chardev socket,id=daemon,path=daemon.sock "
    "-device vhost-user-blk-pci,chardev=daemon,num-queues=1,queue-size=256 "
    "-netdev tap,id=net,ifname=tap0,script=no,downscript=no,vhost=on "
    f"-device virtio-net-pci,netdev=net,romfile= -device vhost-vsock-pci,guest-cid={CID}"
)


@cache
def _tools() -> bytes:
    archive = Cpio()
    packages = fetch(ARCH, "iobench", "fio and iperf3", ("fio", "iperf3", "socat"), ())
    add_programs(archive, ARCH, packages, ["usr/bin/fio", "usr/bin/iperf3", backends.SOCAT])
    programs.link_loader(archive, ARCH)
    archive.copy("io/init", HERE / "guest/init")
    host.require_toolchain(ARCH)
    with tempfile.TemporaryDirectory() as directory:
        flags = ["-O2", "-static", "-Wall", "-Wextra", "-Werror", "-o", "round-trip"]
        host.run([f"{ARCH.triplet}-gcc", *flags, HERE / "round-trip.c"], Path(directory))
        archive.copy("usr/bin/round-trip", Path(directory, "round-trip"))
    return bytes(archive)


class Guest(NamedTuple):
    machine: Machine
    count_exits: str
    """A command that prints how often its CPUs have left it."""
    shell: str = f"socat1 -t 3600 - TCP:{GUEST}:23"

    def run(self, command: str) -> str:
        return self.machine.run(self.shell, PATIENCE, input=f"{command}\n".encode()).check().stdout

    def add_bare_metal(self) -> "Guest":
        self.machine.run(BARE_METAL, PATIENCE).check()
        return Guest(self.machine, EXITS.format(2), "sh")

    def exits(self) -> int:
        return int(self.machine.run(self.count_exits, PATIENCE).check().stdout)


@contextmanager
def _machine(append: str, start: str, files: bytes = b"") -> Iterator[Machine]:
    additions = Cpio()
    additions.file("io/additions", _tools())
    files += _tools() + bytes(additions) + backends.archive(ARCH, backends.STORAGE_DAEMON)
    with Machine(
        arch=ARCH.name,
        hardened=True,
        cpus=MACHINE_CPUS,
        icount=True,
        append=f"{PARAMETERS} {append}",
        files=files,
        load_module=False,
        timeout=LIFETIME,
    ) as machine:
        for script in (PREPARE, start, SERVE):
            machine.run(f"cd /tmp; {script}", PATIENCE).check()
        yield machine


@contextmanager
def cell() -> Iterator[Guest]:
    with _machine("mem=2G", CELL) as machine:
        yield Guest(machine, EXITS.format(1))


@contextmanager
def kvm_guest() -> Iterator[Guest]:
    append = f"{kvm.HOST_PARAMETERS} {kvm.COUNTED_PARAMETERS}"
    with _machine(append, f"set -e; {QEMU}\n{kvm.PIN}", programs.qemu()) as machine:
        yield Guest(machine, "cat /sys/kernel/debug/kvm/exits")


SYSTEMS: dict[str, Callable[[], AbstractContextManager[Guest]]] = {"cell": cell, "kvm": kvm_guest}
