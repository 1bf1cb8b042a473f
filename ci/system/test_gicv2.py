# SPDX-License-Identifier: GPL-2.0-only
"""Boards with a GICv2. Most of test_gic.py and test_gic_isolation.py runs on one too."""

import re
from dataclasses import replace

import pytest

from ci import descriptors as d
from ci.harness import CELLS, host
from ci.linux_cell import PATIENCE, QUICKLY, CellShell

from .cli_rig import Shell
from .gic_rig import GICV2, UART_IRQ, await_verdict, created, start

CPUS = "/sys/devices/system/cpu"
SYSTEM = GICV2.system()
PARTS = {"gicd": d.GICD, "gicc": d.GICC, "gich": d.GICH, "gicv": d.GICV}


@pytest.fixture
def native(boot):
    with GICV2.shell(boot).restoring() as shell:
        yield shell


@pytest.fixture
def shell(native):
    native.do(GICV2.enable)
    return native


def test_a_wrong_address_is_named(native):
    def refusal(**fields):
        native.put("wrong.cell", replace(SYSTEM, **fields))
        result = native.sh("jailhouse enable wrong.cell")
        assert result.status == 1
        return result.stderr.splitlines()[-1]

    nothing = 0x0B000000
    wrong = {
        "gicd": [d.GICC, nothing],
        "gicc": [d.GICD, d.GICV, d.GICC + 4],
        "gich": [d.GICV, 1 << 60],
        "gicv": [d.GICC, d.GICH, nothing],
    }
    for part, addresses in wrong.items():
        for address in addresses:
            assert f" at {part}_base {address:#x}; " in refusal(**{f"{part}_base": address})
    assert "maintenance_irq is 24" in refusal(maintenance_irq=24)
    assert "gic_version is 3" in refusal(gic_version=3, gicr_base=d.GICR)
    native.do(GICV2.enable)


def test_no_part_of_it_is_a_cells_or_roots(native):
    root = replace(d.ROOT, regions=[*d.ROOT.regions, d.device(d.GICD, 0x50000)])
    native.put("covering.cell", GICV2.system(root=root))
    native.sh("jailhouse enable covering.cell").check()
    for address in (*PARTS.values(), d.GICC + d.PAGE, d.GICH + d.PAGE, d.GICV + d.PAGE):
        native.put("greedy.cell", d.Cell(regions=[d.ram(), d.device(address)]))
        assert "covers the interrupt controller" in native.error("cell create greedy.cell")
    for address in (d.GICH, d.GICV):
        assert native.sh(f"devmem {address}").status != 0
        assert native.json("cell show 0")["last_fault"]["address"] == address
    # The physical interface has its priority mask open.
    assert native.sh(f"devmem {d.GICC + 4}").check().stdout == "0x000000F0\n"


def test_nor_is_a_copy_where_the_board_repeats_each_page(boot):
    """A ZynqMP has 64 KiB of each: GICD's one page, and the two of GICC, GICH and GICV."""
    frames = [0xF9010000 + n * 0x10000 for n in range(7)]
    machine = boot(board="zcu102")
    with Shell(machine).restoring() as shell:
        shell.do(f"enable {CELLS}/zynqmp-zcu102.cell")
        for address in (frame + offset for frame in frames for offset in (0, 0xF000)):
            shell.put("greedy.cell", d.Cell(regions=[d.device(address)]))
            assert "covers the interrupt controller" in shell.error("cell create greedy.cell")
        for copy in (0, 0x7000, 0xF000):
            assert shell.sh(f"devmem {frames[1] + copy + 4}").check().stdout == "0x000000F0\n"
    machine.close()


def test_root_unplugs_its_cpus(shell):
    for cpu in (1, 0, 3):
        shell.sh(f"echo 0 >{CPUS}/cpu{cpu}/online && echo 1 >{CPUS}/cpu{cpu}/online").check()
        shell.sh(f"taskset -c {cpu} usleep 1000").check()


@pytest.mark.thorough
def test_linux_runs_in_a_cell(shell):
    boot = f"cell linux {CELLS}/qemu-arm64-linux-demo.cell /boot/vmlinuz -i /boot/initrd-cell"
    shell.machine.run(f"jailhouse {boot} -c '{QUICKLY}'", PATIENCE).check()
    cell = CellShell.attach(shell.machine, "linux-demo")
    cell.wait_for_boot()
    cell.run(f"echo 0 >{CPUS}/cpu0/online && echo 1 >{CPUS}/cpu0/online").check()
    interrupts = cell.run("taskset 1 usleep 1000 && cat /proc/interrupts").check().stdout
    assert re.search(r"( +[1-9]\d*){2} +GIC-0 +27 ", interrupts), interrupts
    assert re.search(r"( +[1-9]\d*){2} +Function call", interrupts), interrupts
    assert shell.json("cell show linux-demo")["num_faults"] == 0


def run_the_interrupt_tests(machine):
    cell = d.Cell(name="gic", cpus=[1, 2, 3], irqs=[UART_IRQ, *range(96, 160)])
    with Shell(machine).restoring() as shell:
        shell.do(GICV2.enable)
        with created(shell, cell):
            for inmate in ("gic-priority", "gic-v2"):
                start(shell, cell, inmate)
                await_verdict(shell)
    machine.run("for cpu in 0 1 2 3; do taskset -c $cpu usleep 1000 || exit; done").check()
    machine.close()


def test_with_the_security_extensions(boot):
    """Linux and the hypervisor then have Group 1, through the non-secure view of each register."""
    run_the_interrupt_tests(boot(machine="gic-version=2,secure=on"))


def test_with_cpus_numbered_unlike_their_interfaces(boot, tmp_path):
    """Linux numbers them in the device tree's order."""
    host.require({"fdtput": "device-tree-compiler"})
    tree = tmp_path / "rotated.dtb"
    tree.write_bytes(GICV2.shell(boot).machine.get("/sys/firmware/fdt"))
    for cpu in 1, 2, 3:
        host.run(["fdtput", tree, f"/cpus/cpu@{cpu}", "reg", str(cpu % 3 + 1)])
    machine = boot(machine="gic-version=2", qemu=f"-dtb {tree}")
    assert "CPU1: Booted secondary processor 0x0000000002" in machine.run("dmesg").stdout
    run_the_interrupt_tests(machine)
