# SPDX-License-Identifier: GPL-2.0-only
"""Restarts, watchdogs, failover, events, dumps and the lock, as a user sees them."""

import json
import re

import pytest

from ci import backends
from ci.descriptors import DIRECT_IRQ, ram
from ci.harness import CELLS, INMATES, build
from ci.system.cli_rig import DIRECTORY, Shell, wait_until
from ci.system.virtio_rig import boot_linux, enabled, exits

pytestmark = pytest.mark.usefixtures("port")
ARM_OPTION = pytest.mark.only("arm64", "elsewhere there is no such option, or it changes nothing")
PLAIN = pytest.mark.only(("x86", "riscv"), "arm64 has these ends with options")
VIRTUAL = pytest.mark.only(("arm64", "riscv"), "on x86, it changes nothing")
DIRECT = pytest.mark.only(("arm64", "x86"), "a PLIC's interrupts cannot be direct")

PROGRAM = f"{INMATES}/tests/recovery.bin"
DEVICES = {
    "arm64": "--device /pl031@9010000",
    "x86": "--device port:0x3f8-0x3ff --device pin:4",
    "riscv": "--device /soc/rtc@101000 --memory 1M",  # which ends below that
}
WATCHDOGS = {"arm64": "SBSA Generic Watchdog", "x86": "wdat_wdt"}
MARK_REGISTERS = {"arm64": "$x23", "x86": "$r12", "riscv": "$s7"}
CAUSES = {"wild": 1, "panic": 1, "hang": 2, "reset": 3, "off": 4}
UEVENTS = """
import socket
listener = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, 15)
listener.bind((0, 1))
print("listening", flush=True)
while True:
    print(*listener.recv(4096).decode().split("\\0"), flush=True)
"""


@pytest.fixture(scope="module")
def root(boot, port):
    with enabled(boot) as root:
        root.put(
            "recovery.elf", (build(port.name) / f"inmates/tests/{port}/recovery.elf").read_bytes()
        )
        yield root


@pytest.fixture
def shell(root):
    yield root
    root.sh("for cell in 3 2 1; do jailhouse cell destroy $cell; done")


def run(shell, name, cmdline, options=""):
    shell.do(f"cell run {PROGRAM} --detach --name {name} -c '{cmdline}' {options}")
    return shell.machine.start(f"jailhouse cell console {name} --follow").stdout


def cmdline_of(shell, name):
    return shell.json(f"cell show {name}")["reset_address"] + 0x1000


def kinds(shell, name):
    """Since it was last created."""
    found = [event["event"] for event in shell.json("events") if event["name"] == name]
    return found[len(found) - found[::-1].index("created") :]


@pytest.mark.parametrize(
    ("end", "options"),
    [
        ("wild", "--cpus 2-3"),
        ("panic", ""),
        ("hang", ""),
        pytest.param("hang", "--irq direct --cpus 2-3", marks=DIRECT),
        pytest.param("hang", "--irq trusted-sgi", marks=ARM_OPTION),
        pytest.param("reset", "--budget 100000/1ms:cpu_cycles", marks=ARM_OPTION),
        pytest.param("off", "--colors 0-7", marks=ARM_OPTION),
        pytest.param("reset", "--cpus 2-3", marks=PLAIN),
        pytest.param("off", "", marks=PLAIN),
    ],
)
def test_each_end_brings_the_image_back(shell, end, options):
    watchdog = "--watchdog 1s" * (end == "hang")
    log = run(shell, "phoenix", f"end={end} runs=2", f"--restart always {watchdog} {options}")
    log.wait_for(f"run 2: cause={CAUSES[end]} data=42 ")
    assert shell.json("cell show phoenix")["num_restarts"] == 2


@pytest.mark.once
def test_by_default_only_a_reset_restarts(shell):
    result = shell.sh(f"jailhouse cell run {PROGRAM} -c end=wild")
    assert (result.status, "run 1" in result.stdout) == (1, False)
    result = shell.sh(f"jailhouse cell run {PROGRAM} -c 'end=reset runs=9' --restart-limit 2")
    assert re.findall(r"run (\d)", result.stdout) == ["0", "1", "2"]
    assert "is not restarted again" in result.stderr


@pytest.mark.once
def test_people_and_udev_learn_of_it(shell):
    shell.put("uevents.py", UEVENTS.encode())
    udev = shell.machine.start(f"python3 {DIRECTORY}/uevents.py")
    udev.stdout.wait_for("listening")
    follower = shell.machine.start("jailhouse events --follow --json")
    run(shell, "'mo\x1btor'", "end=wild runs=9", "--restart on-failure --restart-limit 1")
    for event in ("fault", "failed", "restarted", "gave_up"):
        udev.stdout.wait_for(rf"change@/devices/jailhouse/cells/1 .*EVENT={event} ")
    assert json.loads(follower.stdout.wait_for(r"(?m)^(?=.*tor)(.*gave_up.*)\n")[1])["value"] == 1
    udev.kill()
    follower.kill()
    assert kinds(shell, "mo\x1btor") == [
        *("started", "fault", "failed", "restarted", "fault", "failed", "gave_up")
    ]
    assert re.search(r"mo\\x1btor: fault: CPU 3 .* write to 0x3f000000", shell.output("events"))


@pytest.mark.parametrize(
    "mode", [pytest.param("virtual", marks=VIRTUAL), pytest.param("direct", marks=DIRECT)]
)
def test_a_standby_gets_the_device_and_its_interrupt(shell, port, mode):
    options = f"{DEVICES[port.name]} --irq {mode} --restart on-failure --partner"
    main = run(shell, "main", "device", f"{options} spare")
    main.wait_for("alarm 1")
    spare = run(shell, "spare", "device", f"{options} main")
    spare.wait_for("active=0")
    shell.do(f"cell load main -s end=wild -a {cmdline_of(shell, 'main')}")
    shell.do("cell start main")
    spare.wait_for("takeover: active=1(?s:.*)alarm 1")
    main.wait_for("run 1: cause=1 data=42 active=0")
    assert shell.json("cell show main")["status"] == ["stands_by"]


@pytest.mark.once
def test_a_standby_is_started_when_it_is_needed(shell, port):
    run(shell, "main", "", f"{DEVICES[port.name]} --partner spare")
    assert "spare, which does not exist" in shell.output("cell show main")
    spare = run(shell, "spare", "device", f"{DEVICES[port.name]} --partner main")
    shell.do("cell start spare --standby")
    assert "no partner that could fail over" in shell.error("cell start main --standby")
    shell.do(f"cell load main -s end=panic -a {cmdline_of(shell, 'main')}")
    shell.do("cell start main")
    spare.wait_for("run 0: cause=0 data=42 active=1(?s:.*)alarm 1")


@pytest.mark.once
@pytest.mark.parametrize("end", ["wild", "hang"])
def test_gdb_opens_a_dump(shell, port, end):
    run(shell, "dead", f"end={end}", "--cpus 2-3 --watchdog 1s --memory 2M")
    wait_until(lambda: "watchdog" in kinds(shell, "dead"))
    shell.do("cell dump dead core")
    commands = (
        f"-ex bt -ex 'p data' -ex 'p/x {MARK_REGISTERS[port.name]}' -ex 'thread apply all bt'"
    )
    said = shell.sh(f"/{backends.GDB} -nx -batch {commands} recovery.elf core").check().stdout
    assert re.search(r"#0 .*end_run(?s:.*)#1 .* in inmate_main", said), said
    assert ("$1 = 43" in said, "$2 = 0x1234567890" in said, "spin" in said) == (True,) * 3, said


@pytest.mark.once
def test_the_lock_holds_until_the_cell_agrees(shell, port):
    run(shell, "safe", "unlock=1").wait_for("run 0")
    is_warned = "DMA is not confined" in shell.sh("jailhouse lock").check().stderr
    assert is_warned == (port.name != "x86")  # only the PC has an IOMMU
    for words in (
        "cell destroy safe --force",
        "apply --down --dry-run",
        "cell dump safe core2",
        f"cell run {PROGRAM}",
    ):
        assert "the system is locked" in shell.error(words)
    assert 'cell "safe" has not agreed' in shell.error("unlock")
    shell.do("unlock")
    assert kinds(shell, "safe") == ["started", "locked", "unlocked"]


@pytest.mark.once
@pytest.mark.only(("arm64", "x86"), "Linux for RISC-V has no driver for the watchdog")
@pytest.mark.thorough
def test_linux_feeds_its_watchdog_reboots_and_keeps_its_disk(shell, port):
    def free():
        return int(shell.sh("grep MemTotal /proc/meminfo").stdout.split()[1])

    before = free()
    shell.sh("truncate -s 1M disk.img").check()
    options = "--memory 128M --disk disk.img --restart on-failure --watchdog 10s/10min"
    cell = boot_linux(shell, "linux", options)
    assert free() < before - {"arm64": 20_000, "x86": 16_000}[port.name]  # a bzImage is packed
    count = exits(shell, "linux")["vmexits_mmio"]
    assert WATCHDOGS[port.name] in cell.run("cat /sys/class/watchdog/*/identity").stdout
    cell.run("echo first >/dev/vda; sync").check()
    wait_until(lambda: exits(shell, "linux")["vmexits_mmio"] > count)

    cell.type("reboot -f")
    cell.wait_for_boot()
    assert cell.run("head -n 1 /dev/vda").stdout == "first\n"
    cell.type("echo c >/proc/sysrq-trigger")
    cell.wait_for_boot()
    assert kinds(shell, "linux")[1:] == ["reset", "restarted", "fault", "watchdog", "restarted"]

    shell.do("cell shutdown linux")
    shell.do("cell dump linux core")
    said = shell.sh(f"/{backends.GDB} -nx -batch -ex 'x/i $pc' -c core 2>&1; rm core").stdout
    assert re.search(r"=> 0xffff[0-9a-f]+:\t\w+", said), said
    assert "Cannot" not in said
    shell.do("cell destroy linux")
    assert free() == before


@pytest.mark.once
@pytest.mark.parametrize("gic", ["", pytest.param("gic-version=2", marks=ARM_OPTION)])
def test_cells_restart_after_root_has_panicked(boot, port, gic):
    machine = boot(machine=gic, append="panic=0", outlives_kernel=True)
    shell = Shell(machine)
    shell.do(f"enable {CELLS}/{port.prefix}{'-gicv2' * bool(gic)}.cell")
    flags = port.cell().flags | (0 if gic or port.name == "riscv" else DIRECT_IRQ)
    shell.put("a.cell", port.cell(flags=flags, regions=[ram(port.cell_ram), port.comm]))
    shell.do("cell create a.cell --restart on-failure --restart-limit 0 --watchdog 1s")
    shell.do(
        f"cell load 1 {PROGRAM} -s 'end=hang runs=1000 after-ms=200' -a {port.origin + 0x1000}"
    )
    shell.do("cell start 1")
    try:
        machine.start("echo c >/proc/sysrq-trigger")
        wait_until(lambda: "end Kernel panic" in machine.kernel_log)
        machine.uart.clear()
        first = int(machine.uart.wait_for(r"run (\d+): cause=2 data=42")[1])
        machine.uart.wait_for(f"run {first + 1}: cause=2 data=42")
    finally:
        machine.close()
