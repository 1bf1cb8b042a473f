# SPDX-License-Identifier: GPL-2.0-only
"""Every command, against the real driver and firmware."""

import re
import signal
from functools import partial

import pytest

from ci.descriptors import COMM, MIB, VIRTUAL_CONSOLE_ACTIVE, ram
from ci.elf_files import Segment, elf
from ci.harness import INMATES
from ci.ports import port_for

from .cli_rig import SYSFS, Shell, wait_until
from .programs import FAULT_ADDRESS, FAULT_PC, ORDER, PROGRAMS, TEXT

pytestmark = [pytest.mark.usefixtures("port"), pytest.mark.once]

HOLDINGS = {
    "arm64": (["  memory      0x9000000-0x9000fff    shared"], range(32, 160), "Interrupts:"),
    "x86": ([], range(24), "IOAPIC pins:"),
    "riscv": (["  memory      0x10000000-0x10000fff  shared"], range(1, 96), "Interrupts:"),
}
"""What a cell has beside its RAM, root's interrupts, and their heading."""
NOT_ENABLED = (
    'the hypervisor is not enabled; run "jailhouse enable SYSCONFIG" first,'
    ' or "jailhouse enable --auto"'
)


@pytest.fixture(scope="module")
def disabled(boot, port):
    with Shell(boot()).restoring() as shell:
        yield shell


@pytest.fixture
def shell(disabled, port):
    """The hypervisor is enabled, and has only the root cell."""
    if disabled.sysfs("enabled") == "0":
        disabled.do(f"enable {port.config()}")
    disabled.machine.uart.clear()
    yield disabled
    for cell_id in disabled.sh(f"ls {SYSFS}/cells").stdout.split()[1:]:
        disabled.do(f"cell destroy {cell_id} --force")


@pytest.fixture
def motor(port):
    return port.cell(name="motor", irqs=[port.spare_irq])


def peek(shell, offset):
    """Four bytes of the first cell's RAM. Behind PMP, root has no access until that is gone."""
    port = port_for(shell.machine)
    if port.is_fenced and shell.sh(f"test -d {SYSFS}/cells/1").status == 0:
        shell.do("cell destroy 1 --keep-memory")
    word = shell.sh(f"devmem {port.cell_ram + offset:#x} 32").check().stdout
    return int(word, 16).to_bytes(4, "little")


def test_before_enable(disabled, port):
    disabled.do("cell list")
    for words in ("disable", "cell start motor", "cell show 0", "cell stats 0"):
        assert disabled.error(words) == NOT_ENABLED
    disabled.sh("rmmod jailhouse").check()
    try:
        assert '"modprobe jailhouse"' in disabled.error(f"enable {port.config()}")
    finally:
        disabled.sh("modprobe jailhouse").check()
    assert disabled.error("console") == NOT_ENABLED


def test_the_hypervisors_log_needs_its_flag(disabled, port):
    disabled.put("quiet.cell", port.system(flags=0))
    disabled.do("enable quiet.cell")
    assert "add JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE" in disabled.error("console -f")
    disabled.do("disable")


def test_a_cells_life(shell, port):
    if port.name != "x86":
        shell.do(f"cell create {port.config('inmate-demo')}")
    else:  # the shipped one prints only to its UART
        shell.create(port.cell())
    shell.do(f"cell load inmate-demo {INMATES}/hello.bin")
    assert shell.output("cell list") == "".join(
        "{:8}{:24}{:18}{:24}{:24}\n".format(*row)
        for row in [
            ("ID", "Name", "State", "Assigned CPUs", "Failed CPUs"),
            ("0", port.root_name, "running", "0-2", ""),
            ("1", "inmate-demo", "shut down", "3", ""),
        ]
    )
    shell.do("cell start 1")
    shell.machine.uart.wait_for("Hello from a cell!\n")
    assert "Hello from a cell!" in shell.output("cell console --name inmate-demo")
    shell.do("cell shutdown inmate-demo")
    assert shell.json("cell list")[1]["state"] == "shut down"
    shell.do("cell destroy 0x1")
    assert shell.sysfs("cells/*/cpus_assigned_list") == "0-3"
    shell.do("disable")
    assert "Hello from a cell!" in shell.output("console")


def test_only_list_and_stats_are_for_every_user(shell, port):
    def as_nobody(words):
        return shell.sh(f"su nobody -c '/usr/sbin/jailhouse {words}'")

    assert port.root_name in as_nobody("cell list").check().stdout
    assert "vmexits_total" in as_nobody("cell stats 0").check().stdout
    result = as_nobody("disable")
    message = "jailhouse: no permission to open /dev/jailhouse; run as root\n"
    assert (result.status, result.stderr) == (1, message)


def test_show_tells_of_a_fault_and_of_what_moved(shell, port, motor):
    (devices, roots, heading), irq = HOLDINGS[port.name], port.spare_irq
    memory = f"{port.cell_ram:#x}-{port.cell_ram + MIB - 1:#x}"
    shell.create(motor)
    shell.run_parrot("motor", order="fault")
    shell.wait_for_state(1, "failed")
    text = shell.output("cell show motor")
    assert (
        f"Last fault:    CPU 3 at PC {port.origin + FAULT_PC:#x}, "
        f"4-byte write to {FAULT_ADDRESS:#x}: the address is in none of the cell's regions"
    ) in text
    assert f"State:         failed\nCPUs:          3\nFailed CPUs:   3\n{heading:15}{irq}\n" in text
    assert text.partition("Holds now:\n")[2].splitlines() == [
        *devices,
        f"  memory      {memory}",
        "  CPUs        3",
        f"  interrupts  {irq}",
    ]
    root = shell.json("cell show 0")
    assert root["interrupts"] == list(roots)
    irqs = [(held["first"], held["last"]) for held in root["holdings"] if held["space"] == "irq"]
    assert irqs == [(roots[0], irq - 1), (irq + 1, roots[-1])]

    shell.do("cell shutdown motor")
    is_lent = f"{memory}  lent to root for loading" in shell.output("cell show 1")
    assert is_lent != port.is_fenced


def test_elf_files(shell, port, motor):
    shell.create(motor)
    shell.do(f"cell load motor {INMATES}/hello.elf")
    shell.do("cell start motor")
    shell.machine.uart.wait_for("Hello from a cell!\n")

    # The string ends only because the rest of its segment is zeroed.
    text = Segment(port.origin + TEXT, b"from ELF\n", size=10, virtual=0xFFFF0000)
    code = Segment(port.origin, PROGRAMS[port.name].parrot(), size=ORDER + 1)
    shell.put("parrot.elf", elf(code, text, entry=port.origin, machine=port.elf_machine))
    shell.do(f"cell load motor -s 'under the text' -a {port.origin + TEXT} parrot.elf")
    shell.do("cell start motor")
    shell.machine.uart.wait_for("^from ELF\n")
    shell.do("cell shutdown motor")
    assert peek(shell, TEXT + 8) == b"\n\0te"


def test_an_image_in_several_steps_and_one_from_a_pipe(shell, port):
    shell.create(port.cell(name="large", regions=[ram(port.cell_ram, 64 * MIB), COMM]))
    shell.sh("truncate -s 40M large && printf tail >>large").check()
    load = f"jailhouse cell load large large /dev/stdin -a {port.origin + 16}"
    shell.sh(f"printf pipe | {load} && rm large").check()
    assert (peek(shell, 16), peek(shell, 40 * MIB)) == (b"pipe", b"tail")


@pytest.mark.parametrize("command", ["cell destroy motor", "disable"])
def test_keep_memory(shell, port, command, motor):
    for option, word in (("--keep-memory", b"kept"), ("", bytes(4))):
        shell.create(motor)
        shell.do("cell load motor -s kept")
        shell.do(f"{command} {option}")
        assert peek(shell, 0) == word
        if command == "disable":
            shell.do(f"enable {port.config()}")


def test_force_overrides_a_veto(shell, port):
    shell.create(port.cell(name="motor", flags=VIRTUAL_CONSOLE_ACTIVE, reply_timeout=10**9))
    shell.run_parrot("motor", b"up\n", "veto")
    load = f"cell load 1 -s x -a {port.origin + 0x2000}"
    for words in ("cell start 1", load, "cell shutdown 1", "disable"):
        shell.machine.uart.wait_for("^up\n")
        assert re.match('cell "motor" refused .*--force', shell.error(words))
        assert shell.sysfs("cells/1/state") == "running"
        shell.do(f"{words} --force")
        if words.startswith(("cell load", "cell shutdown")):
            assert shell.sysfs("cells/1/state") == "shut down"
            shell.do("cell start 1")
    assert shell.sysfs("enabled") == "0"


def test_force_overrides_a_lock(shell, port, motor):
    shell.create(motor)
    shell.run_parrot("motor", order="lock")
    shell.wait_for_state(1, "running/locked")
    shell.put("vision.cell", port.cell(name="vision", cpus=[2], regions=[ram(port.at(0x71000000))]))
    for words in ("cell create vision.cell", "cell destroy vision"):
        assert 'cell "motor" has locked the configuration' in shell.error(words)
        shell.do(f"{words} --force")
    assert shell.sysfs("cells/*/name").split() == [port.root_name, "motor"]


def test_following_a_log_ends_with_the_cell(shell, motor):
    shell.create(motor)
    shell.run_parrot("motor", b"first\n")
    follower = shell.machine.start("jailhouse cell console motor -f")
    follower.stdout.wait_for("first\n")
    shell.run_parrot("motor", b"second\n")
    follower.stdout.wait_for("second\n")

    # It sleeps through the destruction, and wakes to a new cell with the same name and ID.
    follower.kill(signal.SIGSTOP)
    shell.do("cell destroy motor")
    shell.create(motor)
    shell.run_parrot("motor", b"successor\n" * 100)
    follower.kill(signal.SIGCONT)
    result = follower.wait()
    assert (result.status, result.stderr) == (0, "")
    assert "successor" not in result.stdout


@pytest.mark.parametrize("words", ["console -f", "cell console 1 -f"])
def test_following_ends_quietly_on_ctrl_c_or_with_its_reader(shell, words, motor):
    shell.create(motor)
    shell.run_parrot("motor", b"marker\n")
    follower = shell.machine.start(f"exec jailhouse {words}", terminal="xterm")
    follower.stdout.wait_for("marker")
    follower.write(b"\x03")
    result = follower.wait()
    assert result.status == 128 + signal.SIGINT
    assert "Traceback" not in result.stdout

    result = shell.sh(f"jailhouse {words} | grep -m1 -o marker")
    assert (result.stdout, result.stderr) == ("marker\n", "")


def test_an_overrun_log_says_so_and_drives_no_terminal(shell, port):
    name = b"m\x1b[2J\xff\n"
    shell.create(port.cell(name=name))
    shell.run_parrot("1", b"filler\n" * 10000 + "é\x1b]0;x\x07\u202e\x9b\rend\r\n".encode())
    shell.machine.uart.wait_for("end\n")
    for words in ("cell console 1", "console"):
        text = shell.output(words)
        assert re.match(r"<missed \d+ bytes of console log>\n", text)
        assert text.endswith("filler\n" + r"é\x1b]0;x\x07\u202e\u009b\rend" + "\r\n")
    assert r"m\x1b[2J\xff\n " in shell.output("cell list")
    shell.do("cell destroy \"$(printf 'm\\033[2J\\377')\n\"")


def test_colour_is_for_terminals(shell):
    def on_terminal(settings):
        return shell.machine.start(f"{settings} jailhouse cell list", terminal="xterm").wait()

    assert "\x1b[32mrunning\x1b[0m" in on_terminal("").stdout
    assert on_terminal("NO_COLOR=1").stdout.replace("\r", "") == shell.output("cell list")


def test_stats(shell, port):
    shell.create(port.cell(name="motor", cpus=[2, 3]))
    shell.run_parrot("motor", b"x" * 776 + b"\n")
    wait_until(lambda: shell.sysfs("cells/1/statistics/vmexits_hypercall") == "777")
    rows = [line.split() for line in shell.output("cell stats motor").splitlines()]
    assert rows[0] == ["COUNTER", "SUM", "CPU2", "CPU3"]
    assert ["vmexits_hypercall", "777", "777", "0"] in rows
    assert shell.json("cell stats 1")["counters"]["vmexits_hypercall"] == 777

    view = shell.machine.start("jailhouse cell stats motor && stty", terminal="xterm")
    # Only changes are sent, and a resize makes it send the whole screen.
    sizes = iter(range(100, 200))

    def shows(pattern):
        view.stdout.clear()
        view.resize(24, next(sizes))
        screen = view.stdout.wait_for(r"(?s)Statistics.*?q: quit")[0]
        return re.search(pattern, re.sub(r"(\x1b[\[(][\d;?]*\w|\s)+", " ", screen))

    view.stdout.wait_for("q: quit")
    assert shows(r'"motor", all CPUs COUNTER SUM PER SEC .*vmexits_hypercall 777 0 ')
    for key, scope, count in ((b"c", "CPU 2", 777), (b"c", "CPU 3", 0), (b"a", "all CPUs", 777)):
        view.write(key)
        wait_until(partial(shows, f'"motor", {scope} .*vmexits_hypercall {count} '))
    view.resize(1, 1)
    view.write(b"q")
    result = view.wait()
    assert result.status == 0
    assert "speed" in result.stdout
    assert not re.search(r"-(echo|icanon)\s", result.stdout)

    view = shell.machine.start("jailhouse cell stats motor", terminal="xterm")
    view.stdout.wait_for("q: quit")
    shell.do("cell destroy motor")
    result = view.wait()
    assert result.status == 1
    assert result.stdout.endswith(' cell "motor" has been destroyed\r\n')


def test_stats_on_a_terminal_that_cannot_show_it(shell):
    result = shell.machine.start("jailhouse cell stats 0", terminal="unheard-of").wait()
    assert result.check().stdout.startswith("COUNTER ")


def test_from_python(shell, port, motor):
    shell.put("motor.cell", motor)
    script = f"""
from pyjailhouse.cell import JailhouseCell
from pyjailhouse.config_parser import CellConfig
config = CellConfig(open("motor.cell", "rb").read())
JailhouseCell(config)
cell = JailhouseCell(config)
cell.load(open("{INMATES}/hello.bin", "rb").read(), {port.origin})
cell.start()
try:
    cell.load(b"x", 1 << 30)
except OSError as error:
    print(error.errno, error.name)
"""
    assert shell.sh(f"python3 -c '{script}'").check().stdout == "22 IMAGE_OUTSIDE\n"
    shell.machine.uart.wait_for("Hello from a cell!\n")
