# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse apply` on a running machine."""

import json
import signal

import pytest

from ci import descriptors as d
from ci.harness import INMATES

from .cli_rig import NO_IOMMU
from .programs import ORDER, PROGRAMS
from .puppet import wait_until

pytestmark = [pytest.mark.usefixtures("port"), pytest.mark.once]

ETC = "/etc/jailhouse"
SYSTEM = '[system]\nconfig = "system.cell"\n'
CPUS = {"c": 1, "b": 2, "a": 3}
NO_DEVICE = {
    "arm64": 'no device "pl013"',
    "x86": '"pl013" is no device of a PC',
    "riscv": 'no device "pl013"',
}
INSTANCES = """python3 -c '
from pyjailhouse import driver, sysfs
with driver.Driver() as d:
    infos = [d.info(cell.id) for cell in sysfs.cells()[1:]]
    print(*(f"{i.name.decode()}:{i.instance}:{i.log_written}:{i.state}" for i in infos))'"""


def ram_of(port, cpu):
    return port.cell_ram + cpu * 0x1000000


def config(port, name, cpu, flags=d.PASSIVE_COMMREG, size=d.MIB, **more):
    regions = [d.ram(ram_of(port, cpu), size), port.comm]
    flags |= d.VIRTUAL_CONSOLE_ACTIVE
    return bytes(port.cell(name=name, cpus=[cpu], regions=regions, flags=flags, **more))


class Etc:
    def __init__(self, machine, port):
        self.machine, self.port, self.parrot = machine, port, PROGRAMS[port.name].parrot()
        self.put("system.cell", machine.get(port.config()))
        self.put("parrot.bin", self.parrot)
        for name, cpu in CPUS.items():
            self.put(f"{name}.cell", config(port, name, cpu))

    def put(self, name, data):
        self.machine.put(f"{ETC}/{name}", data)

    def cell(self, name, says, order="s", more=""):
        origin = self.port.seen(ram_of(self.port, CPUS[name]))
        load = f'load = [{{ string = "{order}", address = {origin + ORDER} }}]'
        keys = f'config = "{name}.cell"\nimage = "parrot.bin"\ncmdline = "{says}\\n"\n{load}'
        return f"[[cell]]\n{keys}\n{more}"

    def attempt(self, text, options=""):
        self.put("x.toml", text)
        return self.machine.run(f"jailhouse apply {options}", 180)

    def apply(self, text, options="-v"):
        result = self.attempt(text, options).check()
        assert NO_IOMMU.sub("", result.stderr) == ""
        return result.stdout.replace('cell "', "").replace('"', "").splitlines()

    def refusal(self, text):
        result = self.attempt(text)
        assert result.status == 1
        return result.stderr

    def out(self, command):
        return self.machine.run(command).check().stdout

    def await_log(self, name, text):
        wait_until(lambda: self.out(f"jailhouse cell console {name}") == text)

    def states(self):
        cells = json.loads(self.out("jailhouse cell list --json"))[1:]
        return {cell["name"]: cell["state"] for cell in cells}

    def marks(self):
        """They change if a cell is made anew, stopped or started."""
        return sorted(self.out(INSTANCES).split())


@pytest.fixture
def etc(boot, port):
    machine = boot()
    yield Etc(machine, port)
    machine.run(f"jailhouse apply --down --force && rm -r {ETC}").check()


def test_only_what_differs_is_changed(etc, port):
    both = SYSTEM + etc.cell("a", "one") + etc.cell("b", "two")
    steps = ["enable the hypervisor", "create a", "create b", "start a", "start b"]
    assert etc.apply(both, "--dry-run") == steps
    assert etc.out("cat /sys/devices/jailhouse/enabled") == "0\n"
    assert etc.apply(both) == steps
    etc.await_log("a", "one\n")
    etc.await_log("b", "two\n")
    marks = etc.marks()

    etc.put("parrot.bin", etc.parrot)
    assert etc.apply(f"# a comment\n{both}") == []
    assert etc.marks() == marks
    assert etc.apply(SYSTEM + etc.cell("a", "one") + etc.cell("b", "three")) == ["start b"]
    etc.await_log("b", "two\nthree\n")
    etc.put("b.cell", config(port, "b", 2, size=2 * d.MIB))
    assert etc.apply(both) == ["destroy b", "create b", "start b"]
    assert etc.apply(SYSTEM + etc.cell("a", "one") + etc.cell("c", "x", more="start = false")) == [
        *("destroy b", "create c", "load c")
    ]
    assert etc.states() == {"a": "running", "c": "shut down"}
    assert etc.marks()[0] == marks[0]

    etc.out(f"jailhouse cell load a {INMATES}/hello.bin && jailhouse cell start a")
    assert etc.apply(SYSTEM + etc.cell("c", "x") + etc.cell("a", "one")) == ["start c", "start a"]
    assert etc.apply("broken", "--down -v") == ["destroy a", "destroy c", "disable the hypervisor"]
    assert etc.out("ls /run/jailhouse | grep -c copy- || true") == "0\n"


def test_a_mistake_touches_nothing(etc, port):
    etc.put("linux-ram.cell", bytes(port.cell(name="x", cpus=[1], regions=[d.ram(port.linux_ram)])))
    etc.apply(SYSTEM + etc.cell("a", "one"))
    etc.await_log("a", "one\n")
    marks = etc.marks()
    for text, words in (
        ('config = "linux-ram.cell"', "is RAM in use by Linux"),
        ('cpus = 3\nname = "x"', 'CPU 3 belongs to cell "a"'),
        ('devices = ["pl013"]\nname = "x"', NO_DEVICE[port.name]),
        ('kernel = "parrot.bin"\nname = "x"', "parrot.bin: "),
    ):
        error = etc.refusal(f"{SYSTEM}{etc.cell('a', 'changed')}[[cell]]\n{text}\n")
        assert error.startswith(f"jailhouse: {ETC}/x.toml:9: ")
        assert words in error
    assert etc.marks() == marks


def test_a_veto_is_followed_by_the_way_back(etc, port):
    etc.put("a.cell", config(port, "a", 3, flags=0, reply_timeout=1 << 40))
    etc.apply(SYSTEM + etc.cell("a", "veto", "v") + etc.cell("b", "old") + etc.cell("c", "still"))
    for name, text in (("a", "veto\n"), ("b", "old\n"), ("c", "still\n")):
        etc.await_log(name, text)
    marks = etc.marks()

    # The old files are gone, and b is destroyed before a is asked.
    etc.put("b.cell", config(port, "b", 2, size=2 * d.MIB))
    etc.put("parrot.bin", etc.parrot + b"new")
    new = SYSTEM + etc.cell("b", "new") + '[[cell]]\nconfig = "c.cell"\n'
    error = etc.refusal(new)
    assert 'cell "a" refused to shut down' in error
    assert error.count("\n") == 1
    etc.await_log("b", "old\n")
    assert "1 MiB" in etc.out("jailhouse cell show b")
    assert etc.marks()[::2] == marks[::2]
    assert etc.apply(new, "-v --force") == [
        *("destroy b", "destroy a", "create b", "start b", "shut down c")
    ]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
@pytest.mark.thorough
def test_a_signal_is_followed_by_the_way_back_while_another_apply_waits(etc, port, ending):
    # Cell a never answers, which holds the command for ten seconds.
    etc.put("a.cell", config(port, "a", 3, flags=0, reply_timeout=1 << 40))
    etc.apply(SYSTEM + etc.cell("a", "mute") + etc.cell("b", "old"))
    etc.out(f"jailhouse cell create {ETC}/c.cell")
    etc.put("empty", SYSTEM)
    first = etc.machine.start(f"exec jailhouse apply -v {ETC}/empty")
    wait_until(lambda: 'destroy cell "a"' in first.stdout.text)
    first.kill(signal.SIGSTOP)

    # The way back must not bring back a cell that its owner has ended meanwhile.
    etc.out("jailhouse cell destroy c --force")
    second = etc.machine.start("jailhouse apply -v")
    wait_until(lambda: "-> FLOCK" in etc.out("cat /proc/locks"))
    first.kill(ending)
    first.kill(signal.SIGCONT)
    result = first.wait(180)
    assert (result.status, result.stderr) == (128 + ending, "")
    assert second.wait(180).check().stdout == ""
    assert etc.states() == {"a": "running", "b": "running"}
    etc.await_log("b", "old\n")


def test_a_failure_on_the_way_up_leaves_it_disabled(etc, port):
    # No check foresees that the hypervisor's memory runs out, or knows OpenSBI's ranges.
    pages, words = [d.device(0x100000000 + (n << 30)) for n in range(600)], "hypervisor_memory"
    if port.is_fenced:
        pages, words = [d.device(0x2000000)], "only OpenSBI may touch"
    etc.put(
        "b.cell", bytes(port.cell(name="b", cpus=[2], regions=[d.ram(ram_of(port, 2)), *pages]))
    )
    error = etc.refusal(SYSTEM + etc.cell("a", "one") + etc.cell("b", "two"))
    assert error.startswith(f"jailhouse: {ETC}/x.toml:9: ")
    assert words in error
    assert (
        etc.out("cat /sys/devices/jailhouse/enabled /sys/devices/system/cpu/online") == "0\n0-3\n"
    )


def test_others_cells_stay_and_a_new_system_starts_over(etc, port):
    etc.out(f"jailhouse enable {port.config()} && jailhouse cell create {ETC}/a.cell")
    etc.out(f"jailhouse cell run {INMATES}/hello.bin --detach")
    assert etc.apply(SYSTEM + etc.cell("a", "one", "l")) == ["start a"]
    wait_until(lambda: etc.states() == {"a": "running/locked", "hello": "running"})

    auto = f"""[system]\nauto = true
        [[cell]]\nname = "first"\nimage = "{INMATES}/hello.elf"
        [[cell]]\nname = "guest"\ncpus = 3\nkernel = "/boot/vmlinuz"\ninitrd = "/boot/initrd-cell"
        cmdline = "quiet rdinit=/bin/sh -- -c \\"echo guest speaks; read x\\""
    """
    assert 'would end cell "hello"' in etc.refusal(auto)
    etc.out("jailhouse cell destroy hello --force")
    assert etc.apply(auto)[:3] == ["destroy a", "disable the hypervisor", "enable the hypervisor"]
    etc.await_log("first", "Hello from a cell!\r\n")
    wait_until(lambda: "guest speaks" in etc.out("jailhouse cell console guest"))
    assert etc.apply(auto) == []
