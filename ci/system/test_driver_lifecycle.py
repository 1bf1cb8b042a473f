# SPDX-License-Identifier: GPL-2.0-only
"""The life cycle beside what else Linux does: hotplug, power, other commands and signals."""

import random
from dataclasses import replace

import pytest

from ci.descriptors import NO_FORCE, ram, shared
from ci.harness import INMATES, Exit
from ci.ports import ports_with

from .driver_rig import (
    APPROVED,
    CMD_INFO,
    DENIED,
    OK,
    disabled,
    rig_on,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("port")

GATE = 0x7A000000


@pytest.fixture
def native(boot):
    with rig_on(boot()).for_one_test() as rig:
        yield rig


@pytest.fixture
def rig(native, port):
    assert native.enable(port.system()) == OK, native.kernel_messages()
    return native


def online(rig) -> str:
    return rig.snapshot()["online"]


# CPU hotplug


def test_root_hotplugs_its_own_cpus(rig, port):
    rig.run_cell(rig.cell_on(3), rig.code.idler())
    for cpu in range(port.lowest_cpu, 3):
        assert [rig.set_online(cpu, False), rig.set_online(cpu, True)] == [OK] * 2
    # A CPU that came back without the hypervisor could not make this call.
    for cpu in (0, 1, 2):
        state = rig.machine.run(f"taskset -c {cpu} cat /sys/devices/jailhouse/cells/1/state")
        assert state.stdout == "running\n"
    assert rig.disable() == OK
    assert [rig.set_online(1, False), rig.set_online(1, True)] == [OK] * 2


def test_linux_cannot_online_a_cells_cpu(rig):
    rig.run_cell(rig.cell_on(3), rig.code.idler())
    with rig.unchanged():
        assert rig.set_online(3, True) == "EPERM"
    assert rig.kernel_messages() == "jailhouse: CPU 3 cannot come online: it is not the root cell's"
    assert rig.destroy(1) == OK
    assert online(rig) == "0-3"


def test_cell_can_have_the_lowest_cpu_and_the_callers(rig, port):
    cpu = port.lowest_cpu
    rig.machine.put("/tmp/lowest.cell", bytes(rig.cell_on(cpu, cpu + 1)))
    rig.machine.run(f"taskset -c {cpu} jailhouse cell create /tmp/lowest.cell").check()
    assert online(rig) == ("2-3", "0,3")[cpu]
    assert rig.disable() == OK
    assert rig.snapshot() == disabled()


@pytest.mark.once
def test_destroy_onlines_only_what_create_offlined(rig):
    assert [rig.set_online(2, False), rig.create(rig.cell_on(2, 3))] == [OK] * 2
    with rig.unchanged():
        assert rig.disable() == "EBUSY"
    assert 'CPU 2 was offline before cell "cell2" got it' in rig.kernel_messages()
    assert rig.destroy(1) == OK
    assert online(rig) == "0-1,3"


@pytest.mark.only(("arm64", "riscv"), "on x86, CPU 0 stays online")
def test_failed_create_brings_back_what_it_offlined(rig):
    """The firmware would leave root CPU 0, but Linux refuses to give up its last online one."""
    assert [rig.set_online(0, False), rig.set_online(1, False)] == [OK] * 2
    with rig.unchanged():
        assert rig.create(rig.cell_on(1, 2, 3)) == "EBUSY"
    assert "Linux cannot take CPU 3 offline" in rig.kernel_messages()
    assert rig.set_online(1, True) == OK


def test_disable_is_refused_while_a_root_cpu_is_offline(rig, port):
    rig.run_cell(rig.cell_on(3), rig.code.idler())
    assert rig.set_online(1, False) == OK
    with rig.unchanged():
        assert rig.disable() == "EBUSY"
    assert f'CPU 1 of root cell "{port.root_name}" is offline' in rig.kernel_messages()
    assert [rig.set_online(1, True), rig.disable()] == [OK] * 2


@pytest.mark.once
def test_no_sleep_while_enabled(rig, port):
    assert rig.write_file("/sys/power/pm_test", "freezer") == OK
    try:
        with rig.unchanged():
            assert rig.write_file("/sys/power/state", "freeze") == "EBUSY"
        assert "cannot sleep while the hypervisor is enabled" in rig.kernel_messages()
        assert rig.disable() == OK
        assert rig.write_file("/sys/module/suspend/parameters/pm_test_delay", "0") == OK
        assert rig.write_file("/sys/power/state", "freeze") == OK
        assert rig.enable(port.system()) == OK
    finally:
        rig.write_file("/sys/power/pm_test", "none")


# Commands at the same time, and commands that are killed


def begin_slow_destroy(rig) -> int:
    """Return the process that destroys "cell3", which agrees once GATE is poked."""
    gate = rig.port.at(GATE)
    rig.poke(gate, 0)
    cell = rig.cell_on(3, flags=0, reply_timeout=2**40)
    cell = replace(cell, regions=[*cell.regions, shared(gate)])
    rig.run_cell(cell, rig.code.answerer(APPROVED, gate))
    destroyer = rig.spawn("destroy", "cell3")
    wait_until(lambda: b"?" in rig.cell_log("cell3"), "the cell has been asked")
    return destroyer


def assert_still_asks(rig, destroyer: int) -> None:
    """It wakes for each poll, and Linux shows no stack of a task while that runs."""
    wait_until(lambda: rig.sleeps_in(destroyer, "jh_request"), "the command waits for the cell")


@pytest.fixture(scope="class")
def booted(port):
    """Machines to close when the class is done."""
    machines = []
    yield machines
    for machine in machines:
        machine.close()


@pytest.mark.once
class TestBesideASlowDestroy:
    """The firmware waits ten seconds for a cell. Under icount, a busy host uses up none of them."""

    @pytest.fixture
    def native(self, boot, booted):
        booted.append(boot(icount=True))
        with rig_on(booted[-1]).for_one_test() as rig:
            yield rig

    def test_queries_do_not_wait_for_a_command(self, rig):
        destroyer = begin_slow_destroy(rig)
        assert rig.snapshot()["cells"]["1"] == ["cell3", "running", "3"]
        assert set(rig.read_everything()) == {OK}
        assert rig.command(CMD_INFO, "cell3")["outcome"] == OK
        assert_still_asks(rig, destroyer)
        rig.poke(rig.port.at(GATE), 1)
        assert rig.reap(destroyer) == OK

    def test_killed_command_finishes_and_one_still_waiting_does_nothing(self, rig):
        before = rig.snapshot()
        destroyer = begin_slow_destroy(rig)
        creator = rig.spawn("create", rig.cell_on(2))
        wait_until(lambda: rig.sleeps_in(creator, "[jailhouse]"), "the second command waits")
        rig.kill(destroyer)
        rig.kill(creator)
        assert rig.reap(creator) == "killed"
        assert_still_asks(rig, destroyer)
        rig.poke(rig.port.at(GATE), 1)
        assert rig.reap(destroyer) == "killed"
        assert rig.snapshot() == before


@pytest.mark.once
def test_commands_killed_at_any_moment(rig, port):
    before = rig.snapshot()
    cell = port.placed(
        replace(rig.cell_on(2, 3), regions=[ram(port.cell_ram, 16 << 20), port.comm])
    )
    delays = random.Random(1)
    for _ in range(12):
        life = ("live_for_ever", cell.name, cell, rig.code.idler())
        assert rig.kill_after(delays.uniform(0, 0.4), *life) == "killed"
        now = rig.snapshot()
        if "1" in now["cells"]:
            assert (now["online"], now["cells"]["1"][2]) == ("0-1", "2-3")
            assert [rig.start(1), rig.destroy(1)] == [OK] * 2
        assert rig.snapshot() == before


def test_lives_at_the_same_time(rig):
    lives = [("live", f"cell{cpu}", rig.cell_on(cpu), rig.code.idler()) for cpu in (1, 2, 3)]
    with rig.unchanged():
        *workers, reader = rig.race(5, lives, [("read_everything",)])
    assert workers == [[OK]] * 3
    assert OK in reader
    assert set(reader) <= {OK, "ENOENT", "ENODEV"}  # of a cell that has just gone


def test_user_hotplugs_the_cpu_that_a_cell_is_getting(rig):
    before = rig.snapshot()
    life, toggler = rig.race(
        12, [("live", "cell3", rig.cell_on(3), rig.code.idler())], [("toggle", 3)]
    )
    assert life == [OK]
    assert set(toggler) <= {OK, "EPERM"}
    assert rig.set_online(3, True) == OK
    assert rig.snapshot() == before


def test_enable_and_disable_race_with_all_else(native, port):
    switch = ("enable_and_disable", port.system())
    others = [
        ("toggle", 1),
        ("read_everything",),
        ("live", "cell3", native.cell_on(3), native.code.idler()),
    ]
    outcomes = native.race(10, [switch, switch], others)
    assert {outcome for seen in outcomes for outcome in seen} <= {
        *(OK, "EBUSY", "EINVAL", "ENOENT", "ENODEV", "EEXIST")
    }
    assert native.set_online(1, True) == OK
    native.disable()
    assert [native.enable(port.system()), native.disable()] == [OK] * 2
    assert native.snapshot() == disabled()


# Each kernel and CPU, ending in each way to turn the machine off


def no_cell(rig):
    return "the hypervisor is disabled"


def cell_that_refuses(rig):
    rig.run_cell(rig.cell_on(3, flags=0), rig.code.answerer(DENIED))
    return "the hypervisor is disabled"


def cell_and_offline_cpu(rig):
    rig.run_cell(rig.cell_on(3), rig.code.idler())
    assert rig.set_online(1, False) == OK
    return "the hypervisor is disabled"


def cell_that_cannot_be_forced(rig):
    rig.run_cell(rig.cell_on(3, flags=NO_FORCE), rig.code.answerer(DENIED))
    assert rig.set_online(1, False) == OK
    return "shutting down with the hypervisor enabled"


ARM_CPU = pytest.mark.only("arm64", "the PC has that CPU anyway, and riscv/ has tests on it")
MORE_KERNELS = pytest.mark.only(ports_with("6.1"), "RISC-V has one kernel")
RESET = pytest.mark.only(("x86", "riscv"), "for arm64, 6.12-max has it")


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "prepare", "command", "end"),
    [
        ({}, cell_that_cannot_be_forced, "poweroff -f", Exit.POWER_OFF),
        pytest.param(
            {"kernel": "6.1"}, cell_and_offline_cpu, "reboot -f", Exit.RESET, marks=MORE_KERNELS
        ),
        pytest.param(
            {"kernel": "6.12-rt"},
            cell_that_refuses,
            "poweroff -f",
            Exit.POWER_OFF,
            marks=MORE_KERNELS,
        ),
        pytest.param(
            {"qemu": "-cpu max"}, cell_that_cannot_be_forced, "reboot -f", Exit.RESET, marks=ARM_CPU
        ),
        pytest.param(
            {"kernel": "6.1", "qemu": "-cpu max"},
            no_cell,
            "poweroff -f",
            Exit.POWER_OFF,
            marks=ARM_CPU,
        ),
        pytest.param({}, cell_that_cannot_be_forced, "reboot -f", Exit.RESET, marks=RESET),
    ],
    ids=["6.12", "6.1", "6.12-rt", "6.12-max", "6.1-max", "6.12-reset"],
)
def test_life_cycle_then_shutdown(boot, port, options, prepare, command, end):
    machine = boot(hardened=True, **options)
    with rig_on(machine).for_one_test() as rig:
        machine.run(f"""set -e
            jailhouse enable {port.config()}
            jailhouse cell create {port.config("inmate-demo")}
            jailhouse cell load inmate-demo {INMATES}/hello.bin
            jailhouse cell start inmate-demo""").check()
        machine.uart.wait_for("Hello from a cell!")
        assert [rig.set_online(1, False), rig.set_online(1, True)] == [OK] * 2
        machine.run("jailhouse cell destroy inmate-demo && jailhouse disable").check()
        assert rig.snapshot() == disabled()

        assert rig.enable(port.system()) == OK
        last_words = prepare(rig)
        rig.assert_kernel_is_well()
        machine.run("dmesg -n 7").check()
        logged = len(machine.kernel_log)
        machine.start(command)
        assert machine.wait_exit() == end
        assert f"jailhouse: {last_words}" in machine.kernel_log[logged:]
        assert "Call trace" not in machine.kernel_log[logged:]
