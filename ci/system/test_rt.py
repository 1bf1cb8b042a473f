# SPDX-License-Identifier: GPL-2.0-only
"""The real-time kernel. Its test inmates check themselves, on the instruction clock."""

import re

import pytest

from ci import rt_cells
from ci.harness import INMATES, build, run_bare
from ci.harness.arch import ARCHES

from .conftest import DEFAULTS
from .remote import Python

SKEW = "clock-shift-us=123456789"
ECHO_AND_SCRIBBLE = """
import random, time
from pyjailhouse.ivshmem import Link
link = Link()
link.send(link.receive(60), 60)
dice = random.Random(1)
for head in range(20):
    time.sleep(0.03)
    link.device.output[128:4224] = dice.randbytes(4096)
    link.device.output[:8] = (2000 + 100 * head).to_bytes(8, "little")
"""


def assert_all_pass(output, least):
    summary = re.search(r"(?m)^SUMMARY: (\d+) passed, 0 failed", output)
    assert summary and int(summary[1]) >= least, output


@pytest.mark.parametrize(
    "arch", [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ARCHES]
)
def test_threads_and_programs_on_the_bare_board(arch):
    image = build(arch) / f"inmates/tests/{arch}/bare/rt-test.bin"
    output = run_bare(image, arch=arch, icount=True, timeout=300)
    assert_all_pass(output, 89)
    failures = re.findall(r'rt: failure (\d) of "rogue", at PC 0xffffffffc\w+: (.*)', output)
    told = {(number, re.sub(r"0x\w+", "X", words.strip())) for number, words in failures}
    assert ("2", "exception X, address X; it has ended") in told
    assert ("1", "its watchdog has expired; it starts afresh") in told


def test_a_task_needs_hardly_any_margin_on_the_bare_board():
    image = build("arm64") / "inmates/demos/arm64/bare/rt-budgets.bin"
    found = rt_cells.results(
        run_bare(image, icount=True, cmdline="jobs=60 margin-us=15", until="done")
    )
    assert (found["deadlines"], found["missed"]) == (60, 0)
    assert found["interrupts"] > 1000


@pytest.mark.once
def test_channels_and_moves_between_cells(port):
    with rt_cells.counted(port.name, cpus=3, board=DEFAULTS["board"]) as machine:
        rt_cells.create(machine, ["a", "b"], ["a,b", "a,b", "root,a"])
        machine.run("modprobe uio_ivshmem").check()
        rt_cells.start(machine, f"{INMATES}/tests/rt-peer.bin", {"b": f"second {SKEW}", "a": ""})
        python = Python(machine)
        python(ECHO_AND_SCRIBBLE)
        assert_all_pass(rt_cells.await_log(machine, "a", "SUMMARY", 10), 63)
        assert "fails amid a move" in machine.run("jailhouse cell console b").stdout
