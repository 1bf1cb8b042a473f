# SPDX-License-Identifier: GPL-2.0-only
"""Colours, interrupt modes and budgets, as a user asks for them."""

import pytest

from ci.harness import INMATES
from ci.harness.freertos import build_freertos
from ci.linux_cell import QUICKLY
from ci.system.cli_rig import Shell, wait_until

HELLO = f"{INMATES}/hello.bin"
TOOLS = "/usr/libexec/jailhouse"
LINUX = "/boot/vmlinuz -i /boot/initrd-cell"
MIB = 1 << 20


@pytest.fixture
def shell(boot):
    with Shell(boot()).restoring() as shell:
        yield shell


def memory(shell, name):
    held = [h for h in shell.json(f"cell show {name}")["holdings"] if not h["snapshot"]]
    return [(h["first"], h["last"], h["colored"]) for h in held if h["space"] == "memory"]


def exits(shell, name, kind):
    return shell.json(f"cell stats {name}")["counters"][f"vmexits_{kind}"]


def await_text(shell, name, text):
    wait_until(lambda: text in shell.output(f"cell console {name}"), 120)


def test_cells_of_other_colours_share_a_range(shell):
    shell.do("enable --auto --hypervisor-colors 30-31 --save .")
    assert shell.json("cell show 0")["colors"] == {"numbers": [30, 31], "count": 32}
    shell.do(f"cell run {HELLO} --name a --colors 0-7 --irq direct --detach --save .")
    shell.do(f"cell run {INMATES}/hello.elf --name b --colors 8-15 --detach --save .")
    result = shell.sh(f"jailhouse cell run {HELLO} --name c --colors 15-22 --detach --save .")
    result.check()
    assert 'cell "c": it shares colour 15 of 32 with cell "b"; ' in result.stderr
    for name in "abc":
        await_text(shell, name, "Hello from a cell!")

    (start, _, is_colored), (_, last, _) = memory(shell, "a")[0], memory(shell, "b")[-1]
    assert is_colored and start == memory(shell, "b")[0][0] and 63 * MIB < last - start < 64 * MIB
    assert memory(shell, "c")[-1][1] < start
    shown = shell.output("cell show a")
    assert "IRQ mode:      direct\nColours:       0-7 of 32\n" in shown
    assert "JAILHOUSE_COLORS(0xff00, 32)" in shell.output("config show b.cell")
    report = shell.output("config check --dtb /sys/firmware/fdt dummy-virt.cell [abc].cell")
    assert "a.cell: warning: with JAILHOUSE_CELL_DIRECT_IRQ, the cell is trusted" in report
    assert 'c.cell: warning: it shares colour 15 of 32 with cell "b"; ' in report

    shell.do(f"cell load a {TOOLS}/selftest-latency.bin -s samples=20 -a 0x1000")
    shell.do("cell start a")
    await_text(shell, "a", "latency: samples 20,")
    assert exits(shell, "a", "deactivate") >= 20 and exits(shell, "a", "virt_irq") == 0


def test_refusals_name_the_fix(shell):
    assert "choose from 0 to 31" in shell.error("enable --auto --hypervisor-colors 32-33")
    shell.do("enable --auto")
    for arguments, words in (
        (f"run {HELLO} --budget 5000/1ms", "does not count l2d_cache_refill; end the budget with"),
        (f"run {HELLO} --colors 0 --memory 64M", "spread over 2 GiB, and 40832 KiB of them"),
        (f"linux {LINUX} --irq direct", "--irq trusted"),
    ):
        assert words in shell.error(f"cell {arguments}")
    assert len(shell.json("cell list")) == 1


def test_a_guest_that_does_not_split_eoi_is_told_its_mode(shell):
    shell.put("rtos.bin", (build_freertos(shell.machine.arch) / "freertos-test.bin").read_bytes())
    shell.do("enable --auto")
    run = "jailhouse cell run rtos.bin -c test=tick"
    result = shell.sh(f"{run} --irq direct")
    assert result.status == 1 and "which is --irq trusted" in result.stderr
    shell.sh(f"{run} --irq trusted --detach").check()
    await_text(shell, "rtos", " passed, 0 failed")


@pytest.mark.parametrize(
    ("root", "cell"),
    [
        ("--root-irq direct", "--colors 0-15 --irq trusted"),
        ("--root-local-tlbi", "--irq trusted-sgi"),
    ],
)
@pytest.mark.thorough
def test_linux_boots(shell, root, cell):
    shell.do(f"enable --auto {root}")
    shell.do(f"cell linux {LINUX} -c 'quiet {QUICKLY}' {cell} --detach")
    await_text(shell, "linux", "# ")
    assert exits(shell, "linux", "virt_irq") == 0
    assert exits(shell, "0", "tlbi" if "tlbi" in root else "deactivate") > 0


def test_apply(shell):
    def describe(root_budget, colors):
        text = f"""[system]
            auto = true
            root-budget = "{root_budget}/1ms:cpu_cycles"
            [[cell]]
            name = "noisy"
            image = "{TOOLS}/selftest-interference.bin"
            cmdline = "thrash at=0x200000 size=0x10000"
            colors = {colors}
            budget = "100k/1ms:cpu_cycles"
            local-tlbi = true"""
        shell.put("timing.toml", text.encode())

    describe("1G", '"0-3"')
    shell.do("apply timing.toml")
    shown = shell.json("cell show noisy")
    assert shown["budget"] == {"event": 0x11, "count": 100000, "period_us": 1000}
    assert "LOCAL_TLBI" in shown["flags"]
    wait_until(lambda: exits(shell, "noisy", "budget") > 0)

    describe("1000M", [0, 1, 2, 3])
    shell.do("apply -n timing.toml")
    describe("1G", '"4-7"')
    assert shell.output("apply -n timing.toml").startswith('destroy cell "noisy"\ncreate')
    describe("2G", '"0-3"')
    assert "disable the hypervisor" in shell.output("apply -n timing.toml")
