# SPDX-License-Identifier: GPL-2.0-only
"""`hardware check` and `config check` on the trees of QEMU's RISC-V boards."""

import json
import subprocess
from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.harness import toolbox
from ci.harness.arch import find_arch
from pyjailhouse import abi, driver

from .fakes import refuse
from .test_readiness import pretend, put, rows

__all__ = ["put"]
pytestmark = pytest.mark.riscv

AIA = "aia=aplic-imsic,aia-guests=1"
H, KVM, FILES = "H extension", "CPUs without KVM", "Guest interrupt files"
CONTROLLER, SSTC, DMA = "PLIC, or APLIC and IMSIC", "Sstc extension", "DMA isolation"
OPTIONAL = "missing (optional)"


@pytest.fixture
def boot_tree(put, monkeypatch, tmp_path):
    pretend(monkeypatch, "riscv64")
    monkeypatch.setattr(driver, "ARCH", "riscv")
    put("MODULES/6.x/modules.dep", "updates/jailhouse.ko:\n")
    put("FIRMWARE/jailhouse.bin")

    def boot_tree(options=f"{AIA},iommu-sys=on", cpu="rv64"):
        command = [*toolbox.emulator(find_arch("riscv")), "-nodefaults", "-display", "none"]
        command += ["-machine", f"virt,dumpdtb=RUNNING_TREE,{options}", "-bios", "none"]
        command += ["-cpu", cpu, "-smp", "4", "-m", "2G"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)

    return boot_tree


def lacks(jailhouse, status):
    found = rows(jailhouse, status)
    del found["RAM set aside"]
    return {name: availability for name, availability in found.items() if availability != "ok"}


@pytest.mark.parametrize(
    ("options", "cpu", "expected"),
    [
        (f"{AIA},iommu-sys=on", "rv64", {}),
        (AIA, "rv64,h=false,sstc=false", {H: "MISSING", SSTC: OPTIONAL, DMA: OPTIONAL}),
        ("aia=none", "rv64", {FILES: OPTIONAL, DMA: OPTIONAL}),
        ("aia=none", "rv64,h=false", {H: OPTIONAL, FILES: OPTIONAL, DMA: OPTIONAL}),
        ("aia=aplic-imsic", "rv64", {FILES: "MISSING", DMA: OPTIONAL}),
        ("aia=aplic", "rv64", {CONTROLLER: "MISSING", FILES: OPTIONAL, DMA: OPTIONAL}),
    ],
)
def test_without_the_driver_the_tree_tells(jailhouse, boot_tree, options, cpu, expected):
    boot_tree(options, cpu)
    assert lacks(jailhouse, 2 * ("MISSING" in expected.values())) == expected


def test_the_driver_knows_more_than_the_tree(jailhouse, kernel, boot_tree):
    boot_tree()
    for name, row in (
        *(("NO_MONITOR", H), ("NO_G_STAGE", H), ("KVM_LOADED", KVM)),
        *(("IRQCHIP_KIND", CONTROLLER), ("HART_UNWIRED", CONTROLLER), ("NO_GUEST_FILE", FILES)),
    ):
        kernel.answers[abi.CMD_CHECK_CPUS] = refuse(name)
        assert lacks(jailhouse, 2) == {row: "MISSING"}
    kernel.answers[abi.CMD_CHECK_CPUS] = refuse("NO_MONITOR")
    assert "make opensbi" in jailhouse("hardware", "check").stdout


def test_kvm_shows_without_the_driver(jailhouse, boot_tree, put):
    boot_tree()
    put("KVM")
    assert lacks(jailhouse, 2) == {KVM: "MISSING"}


def test_acpi_will_not_do(jailhouse, kernel, boot_tree):
    kernel.answers[abi.CMD_CHECK_CPUS] = refuse("IRQCHIP_KIND")
    assert lacks(jailhouse, 2) == {
        **dict.fromkeys(("Device tree", CONTROLLER), "MISSING"),
        **dict.fromkeys((FILES, SSTC, DMA), "skipped"),
    }


def test_configs_are_held_against_the_tree(check_files, boot_tree):
    def found(system, **cells):
        outcome = check_files("--dtb", "RUNNING_TREE", "--json", system=system, **cells)
        report = json.loads(outcome.stdout)
        return [each["rule"] for each in report["errors"] + report["warnings"]]

    plic, aia = rv.SYSTEMS["virt"], rv.SYSTEMS["virt-aia"]
    confined = replace(aia, iommus=[d.Iommu(d.RISCV_IOMMU, rv.IOMMU)])
    boot_tree("aia=none")
    assert found(plic, cell=rv.peer_cell()) == []
    assert found(plic, cell=rv.peer_cell(irq=96)) == ["NO_SOURCE"]
    assert found(confined)[:3] == ["IRQCHIP_PLACE", "IMSIC_PLACE", "RISCV_IOMMU_ABSENT"]
    boot_tree()
    assert found(confined) == []
    root = replace(aia.root, irqchips=rv.sources({*range(1, 96)} - {11}, rv.APLIC))
    assert found(replace(confined, root=root)) == ["UNLISTED_IRQ"]
