# SPDX-License-Identifier: GPL-2.0-only
"""The emulated i.MX8MP EVK, ZCU102 and Raspberry Pi 4. The tests share one boot of each."""

import random

import pytest

from ci.board_configs import SHIPPED
from ci.harness import CELLS, INMATES, Exit
from ci.linux_cell import PATIENCE, QUICKLY, CellShell

MODELS = {
    "imx8mp": "NXP i.MX8MPlus EVK board",
    "zcu102": "ZynqMP ZCU102 Rev1.0",
    "rpi4": "Raspberry Pi 4 Model B",
}
CELLS_TTY = {"imx8mp": "/dev/ttymxc1", "zcu102": "/dev/ttyPS0", "rpi4": "/dev/ttyS1"}


@pytest.fixture(scope="module", params=MODELS)
def machine(request, boot):
    return boot(board=request.param)


def test_linux_runs_on_the_board_and_leaves_memory_free(machine):
    assert f"Machine model: {MODELS[machine.board]}" in machine.kernel_log
    assert machine.run("nproc").stdout == "4\n"
    ram = machine.run("grep 'System RAM' /proc/iomem").stdout
    assert f"-{machine.hardware.free_memory.start - 1:08x} : " in ram.splitlines()[-1]


def test_data_and_the_kernels_log_share_a_uart(machine):
    data = random.Random(1).randbytes(40_000)
    noise = machine.start(r"for n in $(seq 100); do printf 'é\377 %d\n' $n >/dev/kmsg; done")
    assert machine.run("tee /tmp/data | wc -c", input=data).stdout == f"{len(data)}\n"
    noise.wait().check()
    noise = machine.start(r"for n in $(seq 101 200); do printf 'é\377 %d\n' $n >/dev/kmsg; done")
    assert machine.get("/tmp/data") == data
    noise.wait().check()
    lines = [line for line in machine.kernel_log.splitlines() if "é" in line]
    assert [int(line.split()[-1]) for line in lines] == list(range(1, 201))


def talk_on_the_cells_uart(machine):
    tty = CELLS_TTY[machine.board]
    # In a subshell: the end of a session's leader would hang the line up, and drop the answer.
    reader = machine.start(f"(echo ready; read line; echo got $line) <{tty} >{tty} && true")
    machine.uart.wait_for("ready\n")
    machine.write_uart(b"word\n")
    machine.uart.wait_for("got word\n")
    reader.wait().check()


def test_the_cells_uart_works_both_ways(machine):
    talk_on_the_cells_uart(machine)


@pytest.mark.thorough
def test_the_shipped_configs_run(machine):
    """Linux has just closed the UART, which switches its transmitter off."""
    (name,) = (board.name for board in SHIPPED if board.emulated_as == machine.board)
    configs = f"{CELLS}/{name}"

    def run(command):
        return machine.run(f"jailhouse {command}", PATIENCE).check().stdout

    def start_inmate(program, cmdline):
        machine.uart.clear()
        run(f"cell load inmate-demo {INMATES}/{program}.bin -s '{cmdline}' -a 0x1000")
        run("cell start inmate-demo")

    run(f"enable {configs}.cell")
    run(f"cell linux {configs}-linux-demo.cell /boot/vmlinuz -i /boot/initrd-cell -c '{QUICKLY}'")
    run(f"cell create {configs}-inmate-demo.cell")
    start_inmate("latency", "samples=50")
    machine.uart.wait_for("^latency: samples 50, .*\n")
    start_inmate("hello", "con-divider=54")
    machine.uart.wait_for("Hello from a cell!\n")  # QEMU's Pi prints the divider first
    # This time it is the hypervisor that drives the UART.
    start_inmate("hello", "con-type=none con-virtual")
    machine.uart.wait_for("^Hello from a cell!\n")

    shell = CellShell.attach(machine, "linux-demo")
    shell.wait_for_boot()
    assert shell.run("nproc; cat /sys/class/uio/uio0/name").stdout == "2\nuio_ivshmem\n"
    run("disable")
    assert machine.run("nproc").stdout == "4\n"
    talk_on_the_cells_uart(machine)


def test_power_off_is_seen(machine):
    machine.start("poweroff")
    assert machine.wait_exit() is Exit.POWER_OFF
