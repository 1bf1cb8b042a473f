# SPDX-License-Identifier: GPL-2.0-only
"""FreeRTOS and its board support, in a cell."""

import re

import pytest

from ci.harness import CELLS
from ci.harness.freertos import build_freertos

UART_IRQ = "uart-irq=145"
CHECKS = {"start": 1, "tick": 4, "preemption": 3, "nesting": 2, "wake": 1, "fpu": 2}

# The cell can hold less than this sends before it reads, so both sides have to wait for room.
ECHO = """
import random
from pyjailhouse.ivshmem import Link

generator = random.Random(1)
messages = [generator.randbytes(generator.randint(1, 0x4000)) for _ in range(100)]
answers, stalls = [], 0
with Link() as link:
    for sent, message in enumerate(messages):
        while True:
            try:
                link.send(message, timeout=0.1)
                break
            except TimeoutError:
                stalls += 1
                while len(answers) < sent:
                    answers.append(link.receive(timeout=60))
    while len(answers) < len(messages):
        answers.append(link.receive(timeout=60))
    print(answers == messages, stalls > 0, link.errors)
"""

RESTART = """
import subprocess, time
from pyjailhouse.ivshmem import Link

def ask(command):
    link.send(command)
    return link.receive(timeout=60).decode()

with Link() as link:
    link.wait_for_peer(timeout=60)
    for rpm in (b"700", b"10000", b"1"):
        print(ask(b"speed " + rpm))
        while not ask(b"status").startswith(rpm.decode() + " of"):
            time.sleep(0.05)
        subprocess.run(["jailhouse", "cell", "shutdown", "freertos"], check=True)
        link.send(b"status")
        subprocess.run(["jailhouse", "cell", "start", "freertos"], check=True)
        print(link.receive(timeout=60).decode().partition(" at ")[0])
    for command in (b"", b"speed ", b"speed 10001", b"speed -1", b"status" + bytes(5000)):
        print(ask(command).partition(",")[0])
"""


@pytest.fixture(scope="module")
def machine(boot):
    machine = boot()
    images = build_freertos(machine.arch)
    for name in ("demo", "test"):
        machine.put(f"/tmp/freertos-{name}.bin", images / f"freertos-{name}.bin")
    machine.run(f"jailhouse enable {CELLS}/qemu-arm64.cell && modprobe uio_ivshmem").check()
    yield machine
    machine.run("jailhouse disable --force && rmmod uio_ivshmem").check()


@pytest.fixture(scope="module")
def start(machine):
    """`start(image, cmdline)` runs it, and returns the process that follows the cell's log."""
    machine.run(f"jailhouse cell create {CELLS}/qemu-arm64-freertos.cell").check()
    console = machine.start("jailhouse cell console freertos --follow")

    def start(image, cmdline):
        console.stdout.clear()
        machine.run(
            f"jailhouse cell load freertos /tmp/freertos-{image}.bin -s '{cmdline}' -a 0x1000 && "
            "jailhouse cell start freertos"
        ).check()
        return console

    yield start
    console.kill()


def until_summary(console):
    text = console.stdout.wait_for(r"(?s)(.*?^SUMMARY: [^\n]*\n)", timeout=120)[1]
    assert re.search(r"^SUMMARY: [1-9]\d* passed, 0 failed", text, re.MULTILINE), text
    return text.replace("\r", "")


def test_tick_tasks_and_interrupts_also_after_a_restart(machine, start):
    console = start("test", f"test={','.join(CHECKS)}")
    first = until_summary(console)
    assert {case: first.count(f"PASS: {case}: ") for case in CHECKS} == CHECKS
    machine.run("jailhouse cell start freertos").check()
    assert until_summary(console) == first


def test_the_lines_of_two_tasks_do_not_mix(start):
    lines = until_summary(start("test", "test=printing")).splitlines()[:-2]
    assert sorted(lines) == [f"<{word:100}>" for word in ("left", "right") for _ in range(10)]


def test_input_beyond_the_fifo_arrives_whole(machine, start):
    console = start("test", f"test=input {UART_IRQ}")
    console.stdout.wait_for("^listening")
    data = bytes(range(256)).replace(b".", b"") * 12
    machine.run("jailhouse cell console freertos --attach", input=data + b".").check()
    total = sum(number * byte for number, byte in enumerate(data, 1))
    assert f"\n{len(data)} bytes, sum {total}\n" in until_summary(console)


def test_tasks_sleep_until_the_doorbell_for_messages_and_for_room(machine, start):
    console = start("test", "test=link")
    console.stdout.wait_for("^listening")
    assert machine.run("python3", 120, input=ECHO.encode()).check().stdout == "True True 0\n"
    assert "PASS: link: the doorbell wakes it" in until_summary(console)


def test_the_demo_starts_afresh_and_answers_what_was_sent_meanwhile(machine, start):
    start("demo", "").stdout.wait_for(r"^FreeRTOS V.*\n")
    answers = machine.run("python3", 120, input=RESTART.encode()).check().stdout.splitlines()
    assert answers == ["ok", "0 of 0 rpm"] * 3 + ['say "status"'] * 5


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("crash", "Unhandled exception on CPU 0x3: .* FAR 0x7000001230,"),
        ("overflow", 'Task "runner" has overflowed its stack'),
        ("urgent-call", r"port.c:\d+: assertion failed in vPortValidateInterruptPriority"),
        ("foreign-irq", "Interrupt 33 is not this cell's"),
    ],
)
def test_a_mistake_is_named_and_fails_the_cell(machine, start, case, message):
    start("test", f"test={case}").stdout.wait_for(rf"{message}.*\n")
    state = "/sys/devices/jailhouse/cells/*/state"
    machine.run(f"until grep -qx failed {state}; do sleep 0.05; done").check()
