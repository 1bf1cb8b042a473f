# SPDX-License-Identifier: GPL-2.0-only
"""No cell reaches another's interrupts or CPUs, and root keeps its own."""

import signal
from dataclasses import replace
from pathlib import Path

import pytest

from ci.descriptors import CELL_RAM, COMM, GICD, MIB, ROOT, UART, Cell, device, ram

from .cli_rig import wait_until
from .gic_rig import GICV2, PATIENCE, VICTIM, await_verdict, created, start, undisturbed_victim

INTRUDER = Cell(
    name="intruder", cpus=[2], regions=[ram(CELL_RAM + MIB), UART, COMM], irqs=range(97, 128, 2)
)
ROOT_SPARE = range(128, 136)
ROOT_IRQS = [*range(34, 96), *ROOT_SPARE]

RTC, RTC_IRQ = device(0x09010000), 34
RTC_STATUS = RTC.phys_start + 0x18
ITARGETSR, IROUTER = GICD + 0x800, GICD + 0x6000
ANY_CPU = 1 << 31


@pytest.fixture
def native(boot, gic):
    shell = gic.shell(boot)
    shell.put("gic_guest.py", Path(__file__).with_name("gic_guest.py").read_bytes())
    return shell


@pytest.fixture
def shell(native, gic):
    with native.restoring():
        native.do(gic.enable)
        yield native


def try_in_root(shell, action, *numbers, cpu=0):
    words = " ".join(map(str, numbers))
    return shell.sh(f"taskset -c {cpu} python3 gic_guest.py {action} {words}")


def in_root(shell, action, *numbers, cpu=0):
    return try_in_root(shell, action, *numbers, cpu=cpu).check().stdout


def test_a_cell_changes_nothing_for_another_or_for_root(shell):
    # The CPU that root gives up later must not end what it had active before the victim came.
    in_root(shell, "hold", *VICTIM.irqs[1:], cpu=INTRUDER.cpus[0])
    with undisturbed_victim(shell), created(shell, INTRUDER):
        in_root(shell, "hold", *ROOT_SPARE)
        before = in_root(shell, "settings", *ROOT_IRQS)
        start(shell, INTRUDER, "gic-intruder")
        await_verdict(shell)
        assert in_root(shell, "settings", *ROOT_IRQS) == before
        assert in_root(shell, "states", *ROOT_SPARE) == "0 1 2 3 0 1 2 3\n"
        in_root(shell, "clear", *ROOT_SPARE)


def test_a_route_out_of_the_cell_faults(shell, gic):
    register, own = IROUTER + 8 * INTRUDER.irqs[0], INTRUDER.cpus[0]
    routes = [
        (f"route={VICTIM.cpus[0]}", register, 8),
        ("route=0 half=0", register, 4),
        (f"route={ANY_CPU | own}", register, 8),
        (f"route={1 << 32 | own} half=1", register + 4, 4),
    ]
    if gic == GICV2:
        masks = (1 << VICTIM.cpus[0], 1 << own | 1)
        routes = [(f"route={mask}", ITARGETSR + INTRUDER.irqs[0], 1) for mask in masks]
    with undisturbed_victim(shell):
        shell.create(INTRUDER)
        for words, address, size in routes:
            start(shell, INTRUDER, "gic-intruder", f"test=route {words}")
            outcome = shell.machine.uart.wait_for(r"^FAIL.*\n|aimed outside the cell", PATIENCE)
            assert "FAIL" not in outcome[0]
            shell.wait_for_state(2, "failed")
            fault = shell.json(f"cell show {INTRUDER.name}")["last_fault"]
            assert (fault["cause"], fault["cpu"]) == ("irq_route", own)
            assert (fault["address"], fault["size"]) == (address, size)


def test_root_changes_nothing_for_a_cell(shell):
    irq, cpu = ROOT_SPARE[0], VICTIM.cpus[0]
    in_root(shell, "route", irq, cpu)
    with undisturbed_victim(shell):
        assert in_root(shell, "intrude", cpu, *VICTIM.irqs) == ""
        assert try_in_root(shell, "route", irq, cpu).status == 128 + signal.SIGBUS
        assert shell.json("cell show 0")["last_fault"]["cause"] == "irq_route"
        assert in_root(shell, "settings", irq).endswith(" route=0\n")


def rtc_interrupts(shell):
    count = "awk '/rtc-pl031/ { print $2 + $3 + $4 + $5 }' /proc/interrupts"
    return int(shell.sh(count).check().stdout)


def rtc_line_is_up(shell):
    return int(shell.sh(f"devmem {RTC_STATUS}").check().stdout, 16) == 1


def ring_rtc_until(shell, condition):
    """An alarm that falls due while it is being set raises no interrupt, so this sets several."""
    alarm = "/sys/class/rtc/rtc0/wakealarm"

    def ring():
        shell.sh(f"echo 0 >{alarm}; echo +1 >{alarm}; sleep 1.1").check()
        return condition()

    wait_until(ring)


def test_an_interrupt_returns_to_root_in_working_order(shell):
    """Root's driver has it enabled throughout, and never sets it up again."""
    borrower = Cell(regions=[ram(), UART, COMM, RTC], irqs=[RTC_IRQ, *INTRUDER.irqs])
    before, count = in_root(shell, "settings", *borrower.irqs), rtc_interrupts(shell)
    with created(shell, borrower):
        start(shell, borrower, "gic-intruder", f"test=abandon irq={RTC_IRQ}")
        await_verdict(shell)
    assert in_root(shell, "settings", *borrower.irqs) == before
    assert in_root(shell, "states", RTC_IRQ) == "0\n"
    ring_rtc_until(shell, lambda: rtc_interrupts(shell) > count)


def test_an_interrupt_returns_to_where_linux_has_moved_it(shell):
    find = "awk -F: '/rtc-pl031/ { print $1 + 0 }' /proc/interrupts"
    affinity = f"/proc/irq/{int(shell.sh(find).check().stdout)}/smp_affinity_list"
    online = "/sys/devices/system/cpu/cpu1/online"
    shell.sh(f"echo 1 >{affinity}").check()
    with created(shell, Cell(irqs=[RTC_IRQ])):
        shell.sh(f"echo 2 >{affinity} && echo 0 >{online}").check()
    assert in_root(shell, "settings", RTC_IRQ).endswith(" route=2\n")
    shell.sh(f"echo 1 >{online} && echo 0-3 >{affinity}").check()


def test_root_keeps_nothing_of_an_interrupt_that_it_held(shell):
    """An edge whose priority is below Linux's mask stays in a list register of root's."""
    irq = ROOT_SPARE[1]
    bit, word = 1 << irq % 32, GICD + irq // 32 * 4
    enable, disable, pend, activate, deactivate = (word + n * 0x80 for n in (2, 3, 4, 6, 7))

    def is_pending():
        return bool(int(shell.sh(f"devmem {pend}").check().stdout, 16) & bit)

    def write(*registers):
        shell.sh(" && ".join(f"devmem {at} 32 {bit}" for at in registers)).check()

    priority, trigger = GICD + 0x400 + irq, GICD + 0xC00 + irq // 16 * 4
    shell.sh(f"devmem {priority} 8 0xf8 && devmem {trigger} 32 {2 << irq % 16 * 2}").check()
    write(enable, pend)
    assert is_pending()
    with created(shell, Cell(irqs=[irq])):
        pass
    write(activate)  # which has the hypervisor look for it in the list registers
    pending = is_pending()
    write(disable, deactivate)
    shell.sh(f"devmem {priority} 8 0xa0 && devmem {trigger} 32 0").check()
    assert not pending


def test_root_can_switch_an_interrupt_that_is_away(shell):
    irq, online = ROOT_SPARE[0], "/sys/devices/system/cpu/cpu1/online"
    in_root(shell, "route", irq, 1)
    with created(shell, Cell(irqs=[irq])):
        in_root(shell, "switch", irq, 1)
        shell.sh(f"echo 0 >{online}").check()
    settings = in_root(shell, "settings", irq)
    assert "enabled=1" in settings
    assert settings.endswith(" route=0\n"), "it is aimed at a CPU that is off"
    with created(shell, Cell(irqs=[irq])):
        in_root(shell, "switch", irq, 0)
    assert "enabled=0" in in_root(shell, "settings", irq)
    shell.sh(f"echo 1 >{online}").check()


def test_an_interrupt_of_no_cell_waits_until_the_hypervisor_is_gone(native, gic):
    root = replace(ROOT, irqs=[irq for irq in ROOT.irqs if irq != RTC_IRQ])
    warning = f"interrupt {RTC_IRQ} is in no cell's irqchips"
    native.put("system.cell", gic.system(root=root))
    with native.restoring():
        native.sh("jailhouse enable system.cell").check()
        count = rtc_interrupts(native)
        ring_rtc_until(native, lambda: warning in native.output("console"))
        assert rtc_interrupts(native) == count
        ring_rtc_until(native, lambda: rtc_line_is_up(native))
    wait_until(lambda: rtc_interrupts(native) > count)


def test_root_loses_no_interrupt_while_the_hypervisor_comes_and_goes(native, gic):
    """Each line passes through every CPU, so it takes a device's interrupt and a chain of IPIs."""
    machine = native.machine
    relay = " | ".join(f"taskset -c {cpu} cat" for cpu in range(machine.cpus))
    echo = machine.start(relay)
    load = machine.start(f"while usleep 500; do echo; done | {relay} >/dev/null")
    toggle = f"jailhouse {gic.enable} && jailhouse disable"
    toggling = machine.start(f"for n in $(seq 3); do {toggle} || exit; done")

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
    machine.run("for cpu in 0 1 2 3; do taskset -c $cpu usleep 1000 || exit; done").check()
