# SPDX-License-Identifier: GPL-2.0-only
"""PCI devices in cells, as a user sees them."""

import re

import pytest

from ci import descriptors as d
from ci import pci
from ci.harness import INMATES
from ci.linux_cell import QUICKLY, CellShell
from ci.system.cli_rig import Shell, wait_until
from ci.system.virtio_rig import boot_linux

DEMO = f"{INMATES}/dma-demo.bin"
PARTNER = f"{INMATES}/tests/edu-partner.bin"
ENABLE = "enable --auto --memory 256M"


@pytest.fixture
def idle(boot):
    machine = boot(**pci.OPTIONS)
    machine.run("modprobe -a nvme e1000e").check()
    with Shell(machine).restoring() as shell:
        yield shell


@pytest.fixture
def shell(idle):
    idle.do(ENABLE)
    return idle


def run(shell, program, name, options):
    shell.do(f"cell run {program} --detach --name {name} {options}")
    return shell.machine.start(f"jailhouse cell console {name} --follow").stdout


def driver_of(shell, device):
    return shell.sh(f"readlink {pci.DEVICES}/{device}/driver").stdout.strip().rpartition("/")[2]


def test_roots_disk_works_all_along_and_loses_no_interrupt(idle):
    """A lost one is made up for after 30 s, with a line in the kernel's log."""
    disk = pci.block_device(idle.machine, pci.ROOTS_DISK)
    assert idle.sh("jailhouse hardware check").status == 0
    idle.sh(f"rm -f stop sums; head -c 262144 /dev/urandom >data; cat data >{disk}; sync").check()
    reader = f"until [ -e stop ]; do dd if={disk} bs=4k count=64 iflag=direct | md5sum; done >>sums"
    readers = [idle.machine.start(f"cd /tmp/cli; {reader} 2>/dev/null") for _ in range(3)]
    hotplug = (
        "echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online"
    )

    def rounds():
        return int(idle.sh("cat sums | wc -l").stdout)

    for step in 2 * [
        f"jailhouse {ENABLE}",
        f"jailhouse cell run {DEMO} --detach --cpus 2-3 --device {pci.EDU}",
        hotplug,
        "jailhouse cell destroy dma-demo",
        "jailhouse disable",
    ]:
        idle.sh(step).check()
        goal = rounds() + 3
        wait_until(lambda goal=goal: rounds() > goal)
    idle.sh("touch stop")
    for process in readers:
        process.wait(20)
    assert idle.sh("sort -u sums").stdout == idle.sh("md5sum <data").stdout
    assert not re.search(
        r"nvme.*QID.*timeout|ITS queue|may have been lost", idle.sh("dmesg").stdout
    )


@pytest.mark.parametrize(
    ("options", "way"),
    [("", "MSI"), ("--colors 0-7", "MSI"), ("--irq direct", "INTx")],
)
def test_a_program_gets_its_dma_and_its_interrupt(shell, options, way):
    log = run(shell, DEMO, "edu", f"--device {pci.EDU} {options}")
    log.wait_for(f"by {way}(?s:.*)DMA has copied")
    shown = shell.json("cell show edu")
    assert (shown["pci_devices"], shown["dma"]["unprotected"]) == ([pci.EDU], [])
    assert driver_of(shell, pci.EDU) == "jailhouse-pci-stub"
    shell.do("cell destroy edu")
    assert driver_of(shell, pci.EDU) == ""


def test_what_cannot_be_had_is_refused_and_stays_with_its_driver(shell):
    run(shell, DEMO, "edu", f"--device {pci.EDU}").wait_for("Done")
    for devices, words in [
        (f"{pci.CARD} --device {pci.EDU}", 'cell "edu"'),
        ("00:00.0", "is a bridge, which stays with root"),
        ("0000:00:02", "no PCI address"),
        ("00:1f.0", f"no PCI device 0000:00:1f.0; there are .*{pci.EDU}"),
    ]:
        assert re.search(words, shell.error(f"cell run {DEMO} --device {devices}"))
    assert driver_of(shell, pci.CARD) == "e1000e"


def test_configs_are_written_for_one_owner_or_two_partners(idle):
    create = f"config create two.c --cell a --device {pci.CARD} %s --cell b --device {pci.CARD} %s"
    assert f'cell "a" has {pci.CARD} too' in idle.error(create % ("", ""))
    idle.sh(f"jailhouse {create % ('--partner b', '--partner a')}").check()


def test_a_device_survives_restarts_and_goes_to_the_standby(shell):
    options = f"--device {pci.EDU} --restart on-failure --partner"
    main = run(shell, PARTNER, "main", f"{options} spare")
    main.wait_for("run 0: copied")
    spare = run(shell, PARTNER, "spare", f"-c fail {options} main")
    spare.wait_for("run 0: standing by")
    shell.do("cell load main -s fail -a 0x1000")
    shell.do("cell start main")
    spare.wait_for("run 0: copied(?s:.*)run 1: standing by")
    main.wait_for("run 1: copied")
    assert shell.json("cell show main")["dma"]["blocked"] == 0


@pytest.mark.thorough
def test_linux_reboots_with_its_disk_and_root_gets_it_back(shell):
    cell = boot_linux(shell, "linux", f"--memory 160M --cpus 2-3 --device {pci.DISK}")
    appear = "until [ -e /dev/nvme0n1 ]; do sleep 0.1; done"
    cell.run(f"{appear}; echo first >/dev/nvme0n1; sync").check()
    assert cell.run("grep -c 'MSI.*nvme0q' /proc/interrupts").stdout == "3\n"
    cell.type("reboot -f")
    cell.wait_for_boot()
    assert cell.run(f"{appear}; head -n 1 /dev/nvme0n1").stdout == "first\n"
    assert shell.json("cell show linux")["dma"]["blocked"] == 0
    shell.do("disable --force")
    assert shell.sh(f"head -n 1 {pci.block_device(shell.machine, pci.DISK)}").stdout == "first\n"


def test_with_no_iommu_and_no_its_it_is_unprotected_and_has_intx(boot):
    machine = boot(qemu=pci.disk(pci.DISK, "lent"))
    shell = Shell(machine)
    shell.do(ENABLE)
    linux = f"jailhouse cell linux /boot/vmlinuz -i /boot/initrd-cell -c 'cma=0 {QUICKLY}'"
    warning = (
        shell.sh(f"{linux} --memory 160M --detach --name linux --device {pci.DISK}").check().stderr
    )
    assert f"PCI device {pci.DISK} is unprotected" in warning
    assert f"unprotected: PCI device {pci.DISK} can reach all memory" in shell.output(
        "cell show linux"
    )
    cell = CellShell.attach(machine, "linux")
    cell.wait_for_boot()
    cell.run("until [ -e /dev/nvme0n1 ]; do sleep 0.1; done; head -c 1 /dev/nvme0n1 | wc").check()
    assert re.search(r" [1-9]\d* .*Level .*nvme", cell.run("cat /proc/interrupts").stdout)
    machine.close()


def test_an_smmu_that_linux_drives_names_the_parameter(boot):
    machine = boot(machine=pci.OPTIONS["machine"])
    shell = Shell(machine)
    shell.put("smmu.cell", pci.SYSTEM)
    assert shell.error("enable smmu.cell").endswith(
        f"Linux drives the SMMUv3 at {d.SMMU:#x}; boot with {pci.FREE_SMMU}"
    )
    assert pci.FREE_SMMU in shell.sh("jailhouse hardware check").stdout
    machine.close()
