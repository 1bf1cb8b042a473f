# SPDX-License-Identifier: GPL-2.0-only
"""Nobody sets, takes, ends or receives another's interrupts. The victim has the real-time clock."""

import pytest

from ci import descriptors as d
from ci.riscv_descriptors import APLIC, PLIC, UART
from ci.system.puppet import wait_until

from .rig import (
    EXTERNAL,
    HART_STATUS,
    HART_STOP,
    RTC_CLEAR,
    RTC_SOURCE,
    STOPPED,
    file_of,
    ring_rtc,
    take_pending,
)

OWN_SOURCE, SOME_ID = RTC_SOURCE + 1, 100
RTC_BIT = 1 << RTC_SOURCE
PRIORITY, PENDING = PLIC + 4 * RTC_SOURCE, PLIC + 0x1000

SETIP, IN_CLRIP, SETIE, CLRIE = (APLIC + offset for offset in (0x1C00, 0x1D00, 0x1E00, 0x1F00))
BY_NUMBER, SETIPNUM_LE, GENMSI = 0xDC, APLIC + 0x2000, APLIC + 0x3000
DOMAIN_ON, DETACHED, RISING_EDGE = 0x104, 1, 4


class Hands:
    """Those of a puppet's CPU, or of root, for registers of 32 bits."""

    def __init__(self, stage, cpu=None):
        self._stage, self._cpu = stage, cpu

    def __getitem__(self, address):
        return self._cpu.call("load32", address) if self._cpu else self._stage.devmem(address, 32)

    def __setitem__(self, address, value):
        if self._cpu:
            self._cpu.call("store32", address, value)
        else:
            self._stage.devmem(address, 32, value)


def intruder_on(stage, who):
    if who == "root":
        return Hands(stage)
    return Hands(stage, stage.start("intruder", [1], irqs=[OWN_SOURCE])[1])


ROOT = pytest.param("root", marks=pytest.mark.once)
by_anyone = pytest.mark.parametrize("who", ["cell", ROOT])


def test_a_level_comes_once_for_each_time_that_it_rises(stage):
    cell = stage.start_with_rtc("cell", [2, 3])
    cell[3].call("acknowledge_at", RTC_CLEAR)
    cell[3].call("listen", RTC_SOURCE, True)
    for count in 1, 2, 3:
        ring_rtc(cell[2])
        wait_until(lambda count=count: cell[3].call("irqs_seen", RTC_SOURCE) == count)
    assert [cell[cpu].call("irqs_seen", RTC_SOURCE) for cpu in cell.cpus] == [0, 3]


# The PLIC


class Context:
    def __init__(self, hart, is_of_machine_mode=False):
        number = 2 * hart + (not is_of_machine_mode)
        self.enables = PLIC + 0x2000 + 0x80 * number
        self.threshold = PLIC + 0x200000 + d.PAGE * number
        self.claim = self.threshold + 4


class Poller(Hands):
    """A cell with the clock's source enabled, which claims it only when told to."""

    def __init__(self, stage, name="victim", number=3):
        self.cell = stage.start_with_rtc(name, [number])
        self.cpu, self.context = self.cell[number], Context(stage.harts[number])
        super().__init__(stage, self.cpu)

    def listen(self):
        self.cpu.call("mask", EXTERNAL)
        self[self.context.enables], self[PRIORITY] = RTC_BIT, 1
        return self

    def claim(self):
        return self[self.context.claim]


@by_anyone
def test_anothers_priority(plic, who):
    victim, intruder = Poller(plic).listen(), intruder_on(plic, who)
    victim[PRIORITY] = 5
    before = intruder[PRIORITY]
    assert before == (who == "root"), "root reads what Linux has set"
    intruder[PRIORITY] = 0
    ring_rtc(victim.cpu)
    assert (victim[PRIORITY], victim.claim()) == (5, RTC_SOURCE)
    intruder[PRIORITY] = before


def test_enabling_anothers_source(plic):
    victim, cell = Poller(plic).listen(), plic.start("intruder", [1], irqs=[OWN_SOURCE])
    intruder, context = Hands(plic, cell[1]), Context(plic.harts[1])
    cell[1].call("mask", EXTERNAL)
    intruder[context.enables] = -1
    ring_rtc(victim.cpu)
    assert (intruder[context.claim], intruder[PENDING]) == (0, 0)
    assert intruder[context.enables] == 1 << OWN_SOURCE
    assert (victim[PENDING], victim.claim()) == (RTC_BIT, RTC_SOURCE)


def test_root_still_enables_a_source_that_it_has_given_away(plic):
    """Linux's driver has asked for it, and would claim it at once."""
    victim, root = Poller(plic).listen(), Hands(plic)
    assert any(root[Context(hart).enables] & RTC_BIT for hart in plic.harts[:3])
    ring_rtc(victim.cpu)
    assert (root[PENDING] & RTC_BIT, victim.claim()) == (0, RTC_SOURCE)


@by_anyone
def test_anothers_context(plic, who):
    victim, intruder = Poller(plic).listen(), intruder_on(plic, who)
    ring_rtc(victim.cpu)
    for context in victim.context, Context(plic.harts[3], is_of_machine_mode=True):
        assert (intruder[context.enables], intruder[context.claim]) == (0, 0)
        intruder[context.enables], intruder[context.threshold] = 0, 7
        assert intruder[context.threshold] == 0
    assert victim.claim() == RTC_SOURCE


@pytest.mark.parametrize("who", ["cell", "cell, by its sibling's context", ROOT])
def test_completing_anothers_interrupt(plic, who):
    """A hart's own context has a path of its own."""
    victim = Poller(plic).listen()
    if who == "root":
        intruder, cpus = Hands(plic), [0, 1, 2]
    else:
        # Without an emulated interrupt, a fenced cell has its own context's page. A PLIC ignores
        # the completion of a source that is not enabled there, but QEMU's does not.
        uart = d.emulated_uart(UART.address, OWN_SOURCE)
        cell = plic.start("intruder", [1, 2], irqs=[OWN_SOURCE], records=[uart])
        intruder = Hands(plic, cell[1])
        cpus = [1 if who == "cell" else 2]
    ring_rtc(victim.cpu)
    assert victim.claim() == RTC_SOURCE
    ring_rtc(victim.cpu)
    for cpu in *cpus, 3:
        intruder[Context(plic.harts[cpu]).claim] = RTC_SOURCE
    assert victim.claim() == 0
    victim[victim.context.claim] = RTC_SOURCE
    assert victim.claim() == RTC_SOURCE


def test_a_source_that_is_left_claimed_works_for_the_next_owner(plic):
    def use_and_abandon(owner):
        context = owner.context
        assert [owner[at] for at in (PRIORITY, PENDING, context.enables, context.threshold)] == [
            0
        ] * 4
        assert owner.listen().claim() == 0
        ring_rtc(owner.cpu)
        assert owner.claim() == RTC_SOURCE
        ring_rtc(owner.cpu)
        owner[RTC_CLEAR], owner[context.threshold] = 1, 7

    first = Poller(plic, "first")
    use_and_abandon(first)
    first.cell.start()
    use_and_abandon(first)
    plic.do("cell destroy first")
    use_and_abandon(Poller(plic, "second", 2))
    plic.do("cell destroy second")
    plic.root.await_rtc()


# The APLIC and the IMSIC


def mode_of(source):
    return APLIC + 4 * source


def target_of(source):
    return GENMSI + 4 * source


def aim(hands, source, hart, identity, mode=DETACHED, guest=0):
    hands[APLIC], hands[mode_of(source)] = DOMAIN_ON, mode
    hands[target_of(source)] = hart << 18 | guest << 12 | identity
    hands[SETIE + BY_NUMBER] = source


def start_listener(stage):
    """The clock's source goes to its file, where the identity is not enabled and so stays."""
    cpu = stage.start_with_rtc("victim", [3])[3]
    cpu.call("store32", RTC_CLEAR, 1)
    aim(Hands(stage, cpu), RTC_SOURCE, stage.harts[3], SOME_ID, RISING_EDGE)
    assert take_pending(cpu) == set()
    return cpu


@by_anyone
@pytest.mark.parametrize(
    "register",
    [mode_of(RTC_SOURCE), target_of(RTC_SOURCE), CLRIE, CLRIE + BY_NUMBER],
    ids=["mode", "target", "clrie", "clrienum"],
)
def test_changing_anothers_source(aia, who, register):
    victim, intruder = start_listener(aia), intruder_on(aia, who)
    mode, target = intruder[mode_of(RTC_SOURCE)], intruder[target_of(RTC_SOURCE)]
    assert target & 0x7FF != SOME_ID and (who == "root" or (mode, intruder[SETIE]) == (0, 0))
    intruder[register] = {CLRIE: RTC_BIT, CLRIE + BY_NUMBER: RTC_SOURCE}.get(register, 0)
    ring_rtc(victim)
    assert take_pending(victim) == {SOME_ID}
    own = Hands(aia, victim)
    assert [own[mode_of(RTC_SOURCE)], own[target_of(RTC_SOURCE)] & 0x7FF, own[SETIE]] == [
        RISING_EDGE,
        SOME_ID,
        RTC_BIT,
    ]
    own[RTC_CLEAR] = 1
    aim(intruder, RTC_SOURCE, target >> 18, target & 0x7FF, mode)


@by_anyone
def test_anothers_pending_bit(aia, who):
    victim, intruder = start_listener(aia), intruder_on(aia, who)
    intruder[SETIP] = RTC_BIT
    intruder[SETIP + BY_NUMBER] = intruder[SETIPNUM_LE] = RTC_SOURCE
    assert take_pending(victim) == set()

    own = Hands(aia, victim)
    own[CLRIE] = RTC_BIT
    ring_rtc(victim)
    assert (own[SETIP], own[IN_CLRIP]) == (RTC_BIT, RTC_BIT)
    assert (intruder[SETIP] | intruder[IN_CLRIP]) & RTC_BIT == 0
    intruder[IN_CLRIP], intruder[IN_CLRIP + BY_NUMBER] = RTC_BIT, RTC_SOURCE
    own[SETIE], own[RTC_CLEAR] = RTC_BIT, 1
    assert take_pending(victim) == {SOME_ID}


def test_a_cell_turns_off_only_its_own_domain(aia):
    victim, intruder = start_listener(aia), intruder_on(aia, "cell")
    own = Hands(aia, victim)
    intruder[APLIC] = 0
    own[SETIPNUM_LE] = RTC_SOURCE
    assert take_pending(victim) == {SOME_ID}
    own[APLIC], own[SETIPNUM_LE] = 0, RTC_SOURCE
    assert take_pending(victim) == set()


def test_aiming_a_source_at_anothers_hart(aia):
    victim, cell = aia.start("victim", [3]), aia.start("intruder", [1, 2], irqs=[OWN_SOURCE])
    intruder = Hands(aia, cell[1])
    for cpu in 3, 2:
        for guest in 0, 1, 2:
            aim(intruder, OWN_SOURCE, aia.harts[cpu], SOME_ID + guest, guest=guest)
            intruder[SETIPNUM_LE] = OWN_SOURCE
    assert take_pending(victim[3]) == set()
    assert take_pending(cell[2]) == {SOME_ID, SOME_ID + 1, SOME_ID + 2}


@by_anyone
@pytest.mark.parametrize("way", ["genmsi", "file"])
def test_sending_to_anothers_hart(aia, who, way):
    victim, intruder = aia.start("victim", [2, 3]), intruder_on(aia, who)
    hart = aia.harts[3]
    writes = {
        "genmsi": [(GENMSI, hart << 18 | SOME_ID)],
        "file": [(file_of(hart), SOME_ID), (file_of(hart) + d.PAGE, SOME_ID)],
    }[way]
    for address, value in writes:
        intruder[address] = value
    assert take_pending(victim[3]) == set()
    victim[2].call("store32", *writes[0])
    assert take_pending(victim[3]) == {SOME_ID}


def test_a_source_of_roots_does_not_follow_its_hart_into_a_cell(aia):
    root, source = Hands(aia), aia.port.spare_irq
    aim(root, source, aia.harts[3], SOME_ID)
    cell = aia.start("cell", [3])
    root[SETIPNUM_LE] = source
    assert take_pending(cell[3]) == set()
    root[mode_of(source)] = 0


def test_nothing_follows_a_spare_hart_into_the_next_cell(aia):
    spare, fields = aia.harts[3], {"alone": True, "records": [d.spares([3], 1)]}
    first = aia.start("first", [1, 3], irqs=[OWN_SOURCE], **fields)
    second, hands = aia.start("second", [2, 3], **fields), Hands(aia, first[1])

    def send():
        hands[SETIPNUM_LE], hands[file_of(spare)] = OWN_SOURCE, SOME_ID + 1

    assert first[1].call("start_cpu", spare) == 0
    assert first[3].responds()
    aim(hands, OWN_SOURCE, spare, SOME_ID)
    send()
    assert take_pending(first[3]) == {SOME_ID, SOME_ID + 1}
    send()
    first[3].post("sbi_error", HART_STOP)
    wait_until(lambda: first[1].call("sbi_value", HART_STATUS, spare) == STOPPED)

    assert second[2].call("start_cpu", spare) == 0
    assert second[3].responds()
    send()
    assert take_pending(second[3]) == set()


def test_the_next_owner_finds_a_source_inactive(aia):
    victim = start_listener(aia)
    own = Hands(aia, victim)
    own[CLRIE] = RTC_BIT
    ring_rtc(victim)
    own[RTC_CLEAR] = 1
    assert own[SETIP] == RTC_BIT
    victim.cell.start()
    assert [own[at] for at in (mode_of(RTC_SOURCE), target_of(RTC_SOURCE), SETIP, SETIE)] == [0] * 4
    aim(own, RTC_SOURCE, aia.harts[3], SOME_ID, RISING_EDGE)
    assert take_pending(victim) == set()
    aia.do("cell destroy victim")
    aia.root.await_rtc()
