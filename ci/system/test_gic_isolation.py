# SPDX-License-Identifier: GPL-2.0-only
"""No cell reaches another's interrupts or CPUs, and root keeps its own."""

import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from ci.descriptors import CELL_RAM, COMM, GICD, MIB, UART, Cell, device, ram
from ci.harness import CELLS

from .gic_rig import PATIENCE, UART_IRQ, await_verdict, created, enabled, show, start

VICTIM = Cell(name="victim", cpus=[3], irqs=[UART_IRQ, *range(96, 128, 2)])
INTRUDER = Cell(
    name="intruder", cpus=[2], regions=[ram(CELL_RAM + MIB), UART, COMM], irqs=range(97, 128, 2)
)
ROOT_SPARE = range(128, 136)
ROOT_IRQS = [*range(34, 96), *ROOT_SPARE]

RTC, RTC_IRQ = device(0x09010000), 34
IROUTER = GICD + 0x6000
ANY_CPU = 1 << 31


@pytest.fixture(scope="module")
def native(boot):
    machine = boot(append="iomem=relaxed")
    machine.put("/tmp/gic_guest.py", Path(__file__).with_name("gic_guest.py").read_bytes())
    yield machine
    machine.close()


@pytest.fixture(scope="class")
def machine(native):
    with enabled(native):
        yield native


@pytest.fixture(scope="class")
def victim(machine):
    with created(machine, VICTIM):
        yield


def try_in_root(machine, action, *numbers):
    command = f"python3 /tmp/gic_guest.py {action} {' '.join(map(str, numbers))}"
    return machine.run(command, timeout=PATIENCE)


def in_root(machine, action, *numbers):
    return try_in_root(machine, action, *numbers).check().stdout


@contextmanager
def undisturbed_victim(machine):
    start(machine, VICTIM.name, "gic-victim")
    machine.uart.wait_for(r"^Ready\n", PATIENCE)
    yield
    machine.uart.clear()
    machine.write_uart(b".")
    await_verdict(machine)


def await_fault(machine, name):
    until = f'until jailhouse cell show {name} --json | grep -q \'"state": "failed\'; do :; done'
    machine.run(until, timeout=PATIENCE).check()
    return show(machine, name)["last_fault"]


@pytest.mark.usefixtures("victim")
class TestBesideAVictim:
    def test_a_cell_changes_nothing_for_another_or_for_root(self, machine):
        with undisturbed_victim(machine), created(machine, INTRUDER):
            in_root(machine, "hold", *ROOT_SPARE)
            before = in_root(machine, "settings", *ROOT_IRQS)
            start(machine, INTRUDER.name, "gic-intruder")
            await_verdict(machine)
            assert in_root(machine, "settings", *ROOT_IRQS) == before
            assert in_root(machine, "states", *ROOT_SPARE) == "0 1 2 3 0 1 2 3\n"
            in_root(machine, "clear", *ROOT_SPARE)

    def test_a_route_out_of_the_cell_faults(self, machine):
        register, own = IROUTER + 8 * INTRUDER.irqs[0], INTRUDER.cpus[0]
        routes = [
            (f"route={VICTIM.cpus[0]}", register, 8),
            ("route=0 half=0", register, 4),
            (f"route={ANY_CPU | own}", register, 8),
            (f"route={1 << 32 | own} half=1", register + 4, 4),
        ]
        with undisturbed_victim(machine), created(machine, INTRUDER):
            for words, address, size in routes:
                start(machine, INTRUDER.name, "gic-intruder", f"test=route {words}")
                machine.uart.wait_for(r"^FAIL|interrupt aimed outside the cell", PATIENCE)
                assert "FAIL" not in machine.uart.text
                fault = await_fault(machine, INTRUDER.name)
                assert (fault["cause"], fault["cpu"]) == ("irq_route", own)
                assert (fault["address"], fault["size"]) == (address, size)

    def test_root_changes_nothing_for_a_cell(self, machine):
        irq, cpu = ROOT_SPARE[0], VICTIM.cpus[0]
        with undisturbed_victim(machine):
            assert in_root(machine, "intrude", cpu, *VICTIM.irqs) == ""

            before = in_root(machine, "settings", irq)
            assert try_in_root(machine, "route", irq, cpu).status == 128 + signal.SIGBUS
            assert show(machine, "0")["last_fault"]["cause"] == "irq_route"
            assert in_root(machine, "settings", irq) == before


class TestLending:
    def test_an_interrupt_returns_to_root_in_working_order(self, machine):
        """Root's driver has it enabled throughout, and never sets it up again."""
        borrower = Cell(
            name="borrower", regions=[ram(), UART, COMM, RTC], irqs=[RTC_IRQ, *INTRUDER.irqs]
        )
        count = "awk '/rtc-pl031/ { print $2 + $3 + $4 + $5 }' /proc/interrupts"
        before = in_root(machine, "settings", *borrower.irqs)
        with created(machine, borrower):
            start(machine, borrower.name, "gic-intruder", f"test=abandon irq={RTC_IRQ}")
            await_verdict(machine)
        assert in_root(machine, "settings", *borrower.irqs) == before
        assert in_root(machine, "states", RTC_IRQ) == "0\n"

        # An alarm can be overtaken while it is being set, and then needs no interrupt.
        alarm = "/sys/class/rtc/rtc0/wakealarm"
        ring = f"echo 0 >{alarm}; echo +2 >{alarm}; sleep 2"
        machine.run(f"n=$({count}); while [ $({count}) = $n ]; do {ring}; done", PATIENCE).check()


def test_root_loses_no_interrupt_while_the_hypervisor_comes_and_goes(native):
    """Each line passes through every CPU, so it takes a device's interrupt and a chain of IPIs."""
    relay = " | ".join(f"taskset -c {cpu} cat" for cpu in range(native.cpus))
    echo = native.start(relay)
    load = native.start(f"while usleep 500; do echo; done | {relay} >/dev/null")
    toggle = f"jailhouse enable {CELLS}/qemu-arm64.cell && jailhouse disable"
    toggling = native.start(f"for n in $(seq 3); do {toggle} || exit; done")

    lines = 0
    while toggling.running:
        lines += 1
        echo.write(b"%d\n" % lines)
        echo.stdout.wait_for(rf"^{lines}\n", PATIENCE)
    toggling.wait().check()
    assert lines > 10
    assert load.running
    load.kill()
    echo.close_input()
    assert echo.wait().stdout.split() == [str(n + 1) for n in range(lines)]
    native.run("for cpu in 0 1 2 3; do taskset -c $cpu usleep 1000 || exit; done").check()
