# SPDX-License-Identifier: GPL-2.0-only
"""Cells with no config, configs from the running machine, drift, and the self-test."""

import json
import subprocess
from dataclasses import replace

import pytest

from ci import descriptors as d
from ci.harness import INMATES, SOURCE

HELLO = f"{INMATES}/hello.bin"
LINUX = "/boot/vmlinuz -i /boot/initrd-cell"
RTC_DRIVER = "/sys/bus/amba/devices/9010000.pl031/driver"


def cleared(machine):
    yield machine
    if not machine.exit:
        machine.run("jailhouse disable; rm -rf /tmp/b")


@pytest.fixture
def machine(boot):
    yield from cleared(boot())


@pytest.fixture
def unreserved(boot):
    yield from cleared(boot(append="mem=2G"))


@pytest.fixture
def enabled(machine):
    assert silent(machine, "jailhouse enable --auto")
    return machine


def silent(machine, command):
    result = machine.run(command).check()
    assert (result.stdout, result.stderr) == ("", "")
    return True


def cells(machine):
    found = json.loads(machine.run("jailhouse cell list --json").check().stdout)
    return {cell["name"]: cell["cpus"] for cell in found[1:]}


def show(machine, name):
    return json.loads(machine.run(f"jailhouse cell show {name} --json").check().stdout)


def refusal(machine, command):
    result = machine.run(command)
    assert (result.status, result.stderr.count("\n")) == (1, 1), result
    return result.stderr


def follow(machine, arguments, pattern):
    """Start the command, and return it with its process ID once it has printed that."""
    process = machine.start(f"echo $$; exec jailhouse cell {arguments}")
    pid = process.stdout.wait_for(r"(\d+)\n")[1]
    process.stdout.wait_for(pattern, 180)
    return process, pid


@pytest.mark.parametrize(("signal", "status"), [("INT", 130), ("TERM", 143)])
def test_a_signal_ends_a_cell_and_gives_all_back(enabled, signal, status):
    process, pid = follow(enabled, f"run {HELLO} --device pl031", "Hello from a cell!")
    assert cells(enabled) == {"hello": [3]}
    assert enabled.run(f"test -e {RTC_DRIVER}").status == 1
    assert 34 in show(enabled, "hello")["interrupts"]
    enabled.run(f"kill -{signal} {pid}").check()
    result = process.wait(60)
    assert result.status == status
    assert (
        result.stderr == 'jailhouse: cell "hello" runs on CPU 3 with 16 MiB; Ctrl-C destroys it\n'
    )
    assert cells(enabled) == {}
    assert enabled.run("cat /sys/devices/system/cpu/online").stdout == "0-3\n"
    enabled.run(f"cat {RTC_DRIVER}/9010000.pl031/rtc/*/time").check()


def test_cells_at_once_get_resources_of_their_own(enabled):
    run = f"jailhouse cell run {HELLO} --detach"
    assert silent(enabled, f"{run} & a=$!; {run} & b=$!; {run} --memory 1M && wait $a && wait $b")
    assert sorted(cells(enabled)) == ["hello", "hello-2", "hello-3"]
    for name in cells(enabled):
        assert enabled.run(f"jailhouse cell console {name}").stdout == "Hello from a cell!\r\n"
    assert "Linux has only one left" in refusal(enabled, run)


def test_it_ends_with_the_cell(enabled):
    inmate = "/usr/libexec/jailhouse/selftest-isolation.bin"
    result = enabled.run(f"jailhouse cell run {inmate} -c try=manage").check()
    assert result.stdout == "result -1\r\n"
    result = enabled.run(f"jailhouse cell run {inmate} -c 'try=read at=0x40000000'")
    assert result.status == 1
    assert "has failed: CPU 3 at PC" in result.stderr
    assert "read from 0x40000000" in result.stderr
    assert cells(enabled) == {}


def test_a_program_gets_ram_where_it_is_linked(enabled):
    off = bytes.fromhex("00018052 0080b072 030000d4")  # w0 = SYSTEM_OFF; smc #0
    enabled.put("/tmp/b/off.bin", off)
    enabled.run("jailhouse cell run /tmp/b/off.bin -a 0x40080000 --save /tmp/b").check()
    assert ".cpu_reset_address = 0x40080000," in enabled.get("/tmp/b/off.c").decode()
    assert silent(
        enabled, f"jailhouse cell run {INMATES}/hello.elf --detach --cpus 1,2 --name 'a b'"
    )
    assert cells(enabled) == {"a b": [1, 2]}


def test_a_derived_config_has_nothing_to_learn(machine):
    assert "learning" in machine.run("jailhouse enable --auto --learn").check().stderr
    assert silent(machine, "cat /sys/class/rtc/*/time >/dev/null && jailhouse config learned")


def test_refusals_leave_nothing(enabled):
    for arguments, words in (
        (f"{HELLO} --memory 2G", "needs 2 GiB of RAM, and the largest free piece has 1276 MiB"),
        (f"{HELLO} --cpus 0-3 --device pl031", "last CPU"),
        (f"{HELLO} --device pl011@9040000", "is Linux's console, ttyAMA1"),
        (f"{HELLO} --name dummy-virt", "already exists"),
        (f"{HELLO} -a 0x8000000", "where the cell sees the GIC"),
        ("/boot/vmlinuz", '"jailhouse cell linux"'),
    ):
        assert words in refusal(enabled, f"jailhouse cell run {arguments}")
    assert cells(enabled) == {}
    enabled.run(f"test -e {RTC_DRIVER}").check()
    assert "already enabled" in refusal(enabled, "jailhouse enable --auto")


def test_it_keeps_clear_of_a_handwritten_system(machine):
    cells_directory = "/usr/share/jailhouse/cells"
    assert silent(machine, f"jailhouse enable {cells_directory}/qemu-arm64.cell")
    assert silent(machine, f"jailhouse cell create {cells_directory}/qemu-arm64-inmate-demo.cell")
    assert silent(machine, f"jailhouse cell run {HELLO} --detach --memory 250M 2>/dev/null")
    held = [h for h in show(machine, "hello")["holdings"] if h["space"] == "memory"]
    own = [(h["first"], h["last"]) for h in held if not h["snapshot"]]
    assert own == [(0x80000000, 0x8F9FFFFF)]


@pytest.mark.thorough
def test_linux_in_ram_from_linux_and_its_saved_configs(unreserved, tmp_path):
    def total():
        return int(unreserved.run("grep MemTotal /proc/meminfo").stdout.split()[1]) >> 10

    before = total()
    assert silent(unreserved, "jailhouse enable --auto --save /tmp/b")
    assert before - total() in (260, 261)
    arguments = f"linux {LINUX} --cpus 2-3 --name guest --save /tmp/b"
    process, _ = follow(unreserved, arguments, r"(?s)Total of 2 processors.*# ")
    unreserved.run("echo poweroff -f | jailhouse cell console guest --attach").check()
    assert process.wait(60).status == 0
    assert silent(unreserved, "jailhouse disable")
    assert total() == before

    for name in ("dummy-virt", "guest"):
        (tmp_path / "x.c").write_bytes(unreserved.get(f"/tmp/b/{name}.c"))
        compiler = ["gcc", "-Wall", "-Werror", f"-I{SOURCE}/hypervisor/include", "-c", "x.c"]
        subprocess.run(compiler, cwd=tmp_path, check=True)
        subprocess.run(["objcopy", "-Obinary", "-j.data", "x.o"], cwd=tmp_path, check=True)
        assert (tmp_path / "x.o").read_bytes() == unreserved.get(f"/tmp/b/{name}.cell")


def test_generated_configs_run(machine):
    wishes = "--cell a --cell b --device pl011@9000000 --link root,a"
    machine.run(
        f"""set -e; mkdir /tmp/b; cd /tmp/b
        jailhouse config create live.c {wishes}
        jailhouse config collect board.tar
        jailhouse config create -g collect.sh && sh collect.sh script.tar
        for archive in board script; do
            jailhouse config create -r $archive.tar $archive.c {wishes}
            cmp live.cell $archive.cell && cmp live-a.cell $archive-a.cell
        done""",
        120,
    ).check()
    assert silent(machine, "jailhouse enable /tmp/b/live.cell")
    machine.uart.clear()
    for name, inmate in (("a", "ivshmem-demo"), ("b", "hello")):
        load = f"jailhouse cell load {name} {INMATES}/{inmate}.bin && jailhouse cell start {name}"
        assert silent(machine, f"jailhouse cell create /tmp/b/live-{name}.cell && {load}")
    machine.uart.wait_for("Hello from a cell!")
    machine.put(
        "/tmp/b/talk.py",
        "from pyjailhouse.ivshmem import Link\n"
        "with Link() as link:\n"
        "    link.wait_for_peer(30); link.send(b'ping'); print(link.receive(30))",
    )
    assert (
        "ping"
        in machine.run("modprobe uio_ivshmem && python3 /tmp/b/talk.py").check().stdout.lower()
    )
    assert '"jailhouse disable"' in refusal(machine, "jailhouse config create /tmp/b/x.c")


def test_enable_reports_drift(machine):
    devices = [
        d.device(0x09000000),
        d.device(0x09020000, 0x2000000),
        d.device(0x4010000000, 1 << 28),
    ]
    rest = [region for region in d.ROOT.regions if not region.flags & d.IO]
    root = replace(d.ROOT, regions=[*devices, *rest], irqs=[n for n in d.ROOT.irqs if n != 34])
    machine.put("/tmp/b/old.cell", bytes(d.System(root=root)))
    prefix = "jailhouse: warning: /tmp/b/old.cell: "
    lines = machine.run("jailhouse enable /tmp/b/old.cell").check().stderr.splitlines()
    assert [line.removeprefix(prefix).partition(",")[0] for line in lines] == [
        "Linux has mapped 0x9010000-0x9010fff for pl031@9010000",
        "Linux uses interrupt 34 for rtc-pl031",
    ]


def test_the_selftest(unreserved):
    report = json.loads(unreserved.run("jailhouse selftest --seconds 1 --json", 180).check().stdout)
    assert [row for row in report["isolation"] if row["result"] != "ok"] == []
    assert len(report["isolation"]) == 14
    latency = [(row["irq"], row["samples"]) for row in report["latency"]]
    assert latency == [("virtual", 1000)] * 2 + [("direct", 1000)] * 2
    assert [row["neighbour"] for row in report["interference"] if row["samples"]] == [
        *("none", "thrashing", "in other colours"),
        "on a budget of 50000 cpu_cycles per 1 ms",
    ]
    # QEMU has no caches, so times would say nothing.
    times = {row[key] for row in report["interference"] for key in row if key.endswith("_ns")}
    assert (report["has_cache"], times) == (False, {None})
    assert unreserved.run("cat /sys/devices/jailhouse/enabled").stdout == "0\n"
