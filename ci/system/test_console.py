# SPDX-License-Identifier: GPL-2.0-only
"""The emulated UART, and `jailhouse cell console`."""

import pytest

from ci.descriptors import COM1, PASSIVE_COMMREG, PL011, emulated_uart
from ci.harness import INMATES
from ci.ports import RISCV
from ci.system.puppet import PATIENCE, wait_until

pytestmark = [pytest.mark.usefixtures("port"), pytest.mark.once]

UARTS = {
    "arm64": ("load32", "store8", PL011.address + 0x18, 0x10, 0),
    "x86": ("in8", "out8", COM1 + 5, 0x01, 0x01),
    "riscv": ("load8", "store8", RISCV.uart.address + 5, 0x01, 0x01),
}
"""The actions that reach it; its status register, and a bit there with its value if input waits."""
LOG_SIZE = 0x10000
ATTACH = "jailhouse cell console guest --attach"
TITLE = b"\x1b]0;mine\x07"


def start_guest(stage):
    address = stage.port.uart.address
    cpu = stage.start("guest", [3], flags=PASSIVE_COMMREG, records=[emulated_uart(address)])[3]
    if address != COM1:
        cpu.call("map_page", address)
    return cpu


def print_bytes(cpu, data):
    port = cpu.cell.stage.port
    for byte in data:
        cpu.call(UARTS[port.name][1], port.uart.address, byte)


def read_bytes(cpu, count):
    port = cpu.cell.stage.port
    read, _, status, bit, waiting = UARTS[port.name]
    data = bytearray()
    while len(data) < count:
        wait_until(lambda: cpu.call(read, status) & bit == waiting)
        data.append(cpu.call(read, port.uart.address))
    assert cpu.call(read, status) & bit != waiting
    return data


def test_output_goes_to_the_log_and_stays_text(stage):
    print_bytes(start_guest(stage), b"hi " + TITLE + b"\x9b2J\r\n")
    log = stage.output("cell console guest")
    assert log.startswith("hi ") and "mine" in log
    assert log.removesuffix("\n").isprintable()
    assert "mine" not in stage.machine.uart.text


def test_attach_is_interactive_and_restores_the_terminal(stage):
    cpu = start_guest(stage)
    print_bytes(cpu, TITLE + b"old\n")
    session = stage.machine.start(f"stty -g; {ATTACH}; echo status $?; stty -g", terminal="xterm")
    session.stdout.wait_for("old", PATIENCE)
    assert TITLE.decode() not in session.stdout.text

    session.write(b"a\x03\r\xff")
    assert read_bytes(cpu, 4) == b"a\x03\r\xff"
    print_bytes(cpu, b"\x1b[1mnew")
    session.stdout.wait_for("\x1b\\[1mnew", PATIENCE)

    session.write(b"z\x1d")
    lines = session.wait().check().stdout.splitlines()
    assert lines[-2:] == ["status 0", lines[0]]
    assert read_bytes(cpu, 1) == b"z"


def test_attach_from_a_script_to_a_cell_that_reads_nothing(stage):
    start_guest(stage)
    result = stage.machine.run(ATTACH, input=bytes(1500))
    assert result.status == 1
    assert "the cell has stopped reading its console" in result.stderr


def test_a_script_cannot_type_to_a_stopped_cell(stage):
    start_guest(stage)
    stage.do("cell shutdown guest")
    result = stage.machine.run(ATTACH, input=b"version\n")
    assert (result.status, "the cell is shut down" in result.stderr) == (1, True)


def test_a_terminal_that_gives_no_input_gets_text(stage):
    cpu = start_guest(stage)
    print_bytes(cpu, b"old\n")
    session = stage.machine.start(f"sleep 1000 | {ATTACH}", terminal="xterm")
    session.stdout.wait_for("old", PATIENCE)
    print_bytes(cpu, TITLE + b"new\n")
    session.stdout.wait_for("new", PATIENCE)
    session.kill()
    assert "\x1b" not in session.stdout.text


def test_attach_ends_with_the_cell(stage):
    start_guest(stage)
    session = stage.machine.start(ATTACH, terminal="xterm")
    session.stdout.wait_for("Ctrl-] detaches", PATIENCE)
    stage.do("cell destroy guest")
    assert "the cell is gone" in session.wait().check().stdout


def test_attach_needs_a_uart(stage):
    stage.start("guest", [3])
    assert "add a JAILHOUSE_UART() record" in stage.refusal("cell console guest --attach")


def test_a_cell_waits_for_no_reader_and_dropped_bytes_are_counted(stage, port):
    uart = emulated_uart(port.uart.address)
    cell = stage.create("guest", [3], flags=PASSIVE_COMMREG, records=[uart], console=port.uart)
    stage.do(
        f"cell load guest {INMATES}/tests/chatter.bin -s lines=10000 -a {cell.origin + 0x1000}"
    )
    stage.do("cell start guest")
    wait_until(lambda: stage.show("guest")["state"] == "shut down")

    text = "".join(f"line {number}\r\n" for number in range(10000))
    dropped = len(text) - LOG_SIZE
    assert stage.show("guest")["log"] == {"written": len(text), "dropped": dropped}
    kept = text[dropped:].replace("\r", "")
    assert stage.output("cell console guest") == f"<missed {dropped} bytes of console log>\n{kept}"
