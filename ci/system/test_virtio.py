# SPDX-License-Identifier: GPL-2.0-only
"""Debian's kernel in a cell, on devices that root serves. The tests build on each other."""

import signal

import pytest

from ci import backends
from ci.linux_cell import PATIENCE
from ci.system.cli_rig import DIRECTORY, Shell, wait_until
from ci.system.virtio_rig import (
    LINUX,
    MOUNT,
    PORTS,
    boot_linux,
    enabled,
    monitor,
    python,
    repeated,
    server,
    workers,
)

DEVICES = (
    "--disk own.img --vhost-user qsd.sock --ro-disk ro.img --net tap0 --vsock 3 --share share "
    "--ro-share / --vhost-user fs:fs.sock --rng --virtio-console"
)
LIBRARIES = "/host/usr/lib/*-linux-gnu"
SOCAT = f"{LIBRARIES}/ld-linux-*.so.? --library-path {LIBRARIES} /host/{backends.SOCAT}"
"""Root's, for the cell."""
# Four writers keep requests open. Each round has new data, and is read back past the cache.
WRITER = """
while [ ! -e /mnt/stop ]; do
    dd if=/dev/urandom of=/tmp/data bs=1M count=4 2>/dev/null
    writers=
    for n in 0 16 32 48; do
        dd if=/tmp/data of=$1 bs=64k skip=$n seek=$n count=16 oflag=direct conv=fsync 2>/dev/null &
        writers="$writers $!"
    done
    for writer in $writers; do wait $writer || exit 1; done
    dd if=$1 bs=1M count=4 iflag=direct 2>/dev/null | cmp - /tmp/data || exit 2
    echo >>/mnt/rounds
done
sha256sum </tmp/data
"""
SEARCH = """
import mmap
from pyjailhouse.descriptor import CellConfig
from pyjailhouse.driver import Driver
with Driver() as driver:
    fd = driver.open_memory(b"{cell}")
    regions = [r for r in CellConfig(driver.config(b"{cell}")).memory_regions if r.is_served()]
for r in regions:
    print(r.size >> 20, mmap.mmap(fd, r.size, offset=r.virt_start).find(b"{text}") >= 0)
"""


def start_back_end(root, command, socket):
    process = root.machine.start(f"cd {DIRECTORY} && rm -f {socket} && exec {command}")
    wait_until(lambda: root.sh(f"test -S {socket}").status == 0)
    return process


def start_daemon(root):
    return start_back_end(root, backends.storage_daemon("qsd.img", "qsd.sock"), "qsd.sock")


@pytest.fixture(scope="module", params=PORTS)
def root(boot, request):
    with enabled(boot, **request.param) as root:
        root.sh(
            "rm -rf share fs *.img; mkdir share fs && truncate -s 4M own.img qsd.img ro.img"
        ).check()
        root.put("share/writer", WRITER.encode())
        yield root


@pytest.fixture(scope="module")
def daemons(root):
    virtiofsd = f"/{backends.VIRTIOFSD} --shared-dir fs --socket-path fs.sock --sandbox none"
    running = {"qsd": start_daemon(root), "fs": start_back_end(root, virtiofsd, "fs.sock")}
    yield running
    for process in running.values():
        if process.running:
            process.kill()


@pytest.fixture(scope="module")
def cell(root, daemons):
    shell = boot_linux(root, "guest", f"--memory 192M {DEVICES}")
    shell.run(f"mkdir -p /mnt /host /fs && {MOUNT} share /mnt && {MOUNT} share2 /host").check()
    return shell


def test_the_console_and_the_rng_are_virtios(cell):
    assert cell.run("tty").stdout == "/dev/hvc0\n"
    assert cell.run("cat /sys/class/misc/hw_random/rng_current").stdout == "virtio_rng.0\n"
    assert int(cell.run("head -c 4096 /dev/hwrng | gzip | wc -c").stdout) > 4096


def test_the_network_carries_a_file(root, cell):
    root.sh(
        "ip address add 10.7.0.1/24 dev tap0 && dd if=/dev/urandom of=sent bs=1M count=3"
    ).check()
    cell.run("ip address add 10.7.0.2/24 dev eth0 && ip link set eth0 up").check()
    sender = root.machine.start(
        f"/{backends.SOCAT} -d -d -u {DIRECTORY}/sent TCP-LISTEN:9000,bind=10.7.0.1"
    )
    sender.stderr.wait_for("listening")
    cell.run("ping -c 1 -W 30 10.7.0.1").check()
    fetch = f"{SOCAT} -u TCP:10.7.0.1:9000 -"
    assert cell.run(f"{fetch} | sha256sum").stdout == root.sh("sha256sum <sent").stdout


def test_shares_work_both_ways_and_hold(root, cell):
    root.sh("echo one >share/a && echo two >fs/a").check()
    cell.run("mount -t virtiofs fs /fs").check()
    assert cell.run("cat /mnt/a /fs/a").stdout == "one\ntwo\n"
    cell.run(
        "cp -a /lib/modules /mnt && cp /bin/busybox /fs && diff -r /lib/modules /mnt/modules"
    ).check()
    assert root.sh("cmp fs/busybox /bin/busybox && ls share/modules").check().stdout
    assert "Read-only" in cell.run("touch /host/x").stdout
    assert cell.run("cat /sys/block/vdc/ro").stdout == "1\n"


def test_a_shell_is_reached_through_a_forwarded_port(root, cell):
    cell.run(f"({SOCAT} -t 60 VSOCK-LISTEN:22,fork EXEC:/bin/sh &)").check()
    root.output("cell forward guest 2222:22 --detach")
    # The answer comes after the client has closed its half.
    ask = f"echo 'sleep 1; nproc' | /{backends.SOCAT} -t 60 - TCP:127.0.0.1:2222"
    wait_until(lambda: root.sh(ask).stdout == "1\n")
    assert root.sh(f"/{backends.SOCAT} - TCP:10.7.0.1:2222 </dev/null").status


def survives(root, cell, blows):
    def await_round():
        rounds = root.sh("wc -l <share/rounds").stdout
        wait_until(lambda: root.sh("wc -l <share/rounds").stdout != rounds, PATIENCE)

    root.sh("rm -f share/stop; : >share/rounds").check()
    cell.type("sh /mnt/writer /dev/vda; echo status=$?")
    for blow in blows:
        await_round()
        blow()
    await_round()
    root.sh("touch share/stop").check()
    match = cell.output.wait_for(r"(?:(\w{64})  -\s+)?status=(\d+)", PATIENCE)
    assert (match[1], match[2]) == (root.sh("sha256sum own.img").stdout[:64], "0")
    assert "I/O error" not in cell.run("dmesg").stdout


def kill_while_writing(root, victim):
    """As soon as the next round has begun to arrive."""
    python(
        root,
        f"import os, time\nfd = os.open('{DIRECTORY}/own.img', os.O_RDONLY)\n"
        f"old = os.pread(fd, 16, 0)\nwhile os.pread(fd, 16, 0) == old: time.sleep(0.001)\n"
        f"os.kill({victim}, 9)",
    )


@pytest.mark.thorough
def test_a_disk_survives_its_back_end_being_killed_under_load(root, cell):
    def kill_worker():
        kill_while_writing(root, workers(root, "block")[0])

    def kill_server():
        kill_while_writing(root, server(root))

    def kill_all():
        root.sh(f"kill -STOP {monitor(root)}").check()
        kill_server()
        root.sh(f"kill -9 {monitor(root)}").check()
        wait_until(lambda: "which nothing serves" in root.output("cell show guest"))
        root.do("cell serve guest --detach")

    survives(root, cell, [kill_worker, kill_worker, kill_server, kill_all])


def test_qemu_storage_daemon_can_be_replaced(root, cell, daemons):
    def write(text):
        return f"echo {text} | dd of=/dev/vdb bs=512 conv=fsync 2>/dev/null"

    def replace():
        daemons["qsd"].kill()
        daemons["qsd"].wait()
        wait_until(lambda: "closed the connection" in root.output("cell console guest"))

    cell.run(write("before")).check()
    replace()
    cell.run(f"({write('meanwhile')} &)").check()
    assert root.sh("head -n 1 qsd.img").stdout == "before\n"
    daemons["qsd"] = start_daemon(root)
    wait_until(lambda: root.sh("head -n 1 qsd.img").stdout == "meanwhile\n")

    # It answers in any order, so nothing tells its successor which requests are open.
    daemons["qsd"].kill(signal.SIGSTOP)
    cell.run(f"({write('open')} &)").check()
    wait_until(lambda: cell.run("cat /sys/block/vdb/inflight").stdout.split() != ["0", "0"])
    replace()
    daemons["qsd"] = start_daemon(root)
    wait_until(lambda: cell.run("cat /sys/block/vdb/device/status").stdout == "0x0000004f\n")
    assert "the device needs a reset" in root.output("cell console guest")


def test_all_goes_with_the_cell(root, cell):
    assert 'cell "guest" has disk' in root.error("cell run parrot.bin --disk own.img")
    pid = monitor(root)
    root.do("cell destroy guest")
    leftovers = f"ls -d /proc/{pid}/fd/0 /sys/class/net/tap0 /run/jailhouse/virtio/*"
    wait_until(lambda: not root.sh(f"{leftovers}; pidof jailhouse-device").stdout)


def check_private(root):
    root.sh("rm -f private.img && truncate -s 4M private.img").check()
    cell = boot_linux(root, "own", "--memory 128M --private --disk private.img --net tap1")
    cell.run(f"{repeated('kept')} >/tmp/kept").check()
    cell.run(
        f"{repeated('sent')} >/tmp/sent && dd if=/tmp/sent of=/dev/vda bs=1M conv=fsync"
    ).check()
    assert root.sh("head -c 14 private.img").stdout == "sent-42" * 2
    root.sh("ip address add 10.7.1.1/24 dev tap1").check()
    cell.run("ip a add 10.7.1.2/24 dev eth0 && ip l set eth0 up && ping -c1 -W30 10.7.1.1").check()
    assert python(root, SEARCH.format(cell="own", text="sent-42")) == "16 True\n"
    assert python(root, SEARCH.format(cell="own", text="kept-42")) == "16 False\n"
    root.do("cell destroy own")


@pytest.mark.not_behind_pmp("a private window is remapped")
def test_a_private_cell_shows_root_only_what_it_sends(root):
    if root.machine.arch == "x86":
        assert "do without --private" in root.error(f"{LINUX} --private --rng")
    else:
        check_private(root)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "6.1", "machine": "gic-version=2"},
        pytest.param({"kernel": "6.12-rt"}, marks=pytest.mark.long),
    ],
    ids=str,
)
@pytest.mark.thorough
def test_other_kernels_and_a_gicv2(boot, options):
    with Shell(boot(**options)).restoring() as root:
        root.do("enable --auto --memory 160M")
        check_private(root)
