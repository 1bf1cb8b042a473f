# SPDX-License-Identifier: GPL-2.0-only
"""`hardware check` on machines that the emulator cannot be. ci/system has the others."""

import json
import os
from types import SimpleNamespace

import pytest

from pyjailhouse import abi
from pyjailhouse.cli.bringup import machine
from pyjailhouse.cli.readiness import board, common

from .fakes import refuse

PATHS = ("MODULES", "FIRMWARE", "KVM", "LOCKDOWN", "SIG_ENFORCE", "RUNNING_TREE")
PATHS += ("RUNNING_CPUS", "ONLINE", "CMDLINE", "ENABLED", "ACPI")
EL2 = "EL2, without KVM or VHE"


def pretend(monkeypatch, processor: str) -> None:
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(machine=processor, release="6.x"))


@pytest.fixture
def put(jailhouse, monkeypatch, tmp_path):
    """An arm64 server with ACPI. Each path of the module becomes a file of its own name."""
    pretend(monkeypatch, "aarch64")
    for name in PATHS:
        owner = next(module for module in (common, board, machine) if hasattr(module, name))
        monkeypatch.setattr(owner, name, str(tmp_path / name))

    def put(name: str, text: str = "") -> None:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    put("ONLINE", "0-3\n")
    put("RUNNING_CPUS/cpu1/online")
    return put


def rows(jailhouse, status: int) -> dict[str, str]:
    outcome = jailhouse("hardware", "check", "--json")
    assert (outcome.status, outcome.stderr) == (status, "")
    features = json.loads(outcome.stdout)["features"]
    assert all((row["availability"] == "ok") == (row["advice"] is None) for row in features)
    return {row["feature"]: row["availability"] for row in features}


def test_another_architecture(jailhouse, monkeypatch):
    pretend(monkeypatch, "riscv32")
    outcome = jailhouse("hardware", "check")
    assert outcome.status == 2
    assert outcome.stdout == (
        "Feature                         Availability\n"
        "Architecture                    MISSING\n"
        "    this machine is riscv32; run this on arm64, x86-64 or riscv64, or in ci/vm\n"
        "\n"
        "Check FAILED!\n"
    )


def test_acpi_leaves_checks_skipped(jailhouse, kernel, put):
    found = rows(jailhouse, 1)
    assert (found["Device tree"], found["PSCI"]) == ("missing (optional)", "skipped")
    assert "Check passed!\nBut some" in jailhouse("hardware", "check").stdout


def test_the_efi_stubs_tree_does_not_count(jailhouse, kernel, put):
    put("ACPI/tables")
    put("RUNNING_TREE")
    found = rows(jailhouse, 1)
    assert (found["Device tree"], found["PSCI"]) == ("missing (optional)", "skipped")


def test_what_the_driver_finds(jailhouse, kernel, put):
    put("CMDLINE", "irqchip.gicv3_pseudo_nmi=1")
    assert rows(jailhouse, 1)["GIC without pseudo-NMIs"] == "ok"
    kernel.answers[abi.CMD_CHECK_CPUS] = abi.BOOT_PSEUDO_NMI
    assert rows(jailhouse, 1)["GIC without pseudo-NMIs"] == "skipped"
    kernel.answers[abi.CMD_CHECK_CPUS] = refuse("NO_EL2")
    assert rows(jailhouse, 2)[EL2] == "MISSING"


def test_kernel_without_hotplug(jailhouse, kernel, put, tmp_path):
    (tmp_path / "RUNNING_CPUS/cpu1/online").unlink()
    assert rows(jailhouse, 2)["CPU hotplug"] == "MISSING"


def test_without_the_driver(jailhouse, put):
    names = ("Driver", "Firmware", EL2)
    assert [rows(jailhouse, 2)[name] for name in names] == ["MISSING", "MISSING", "skipped"]
    put("MODULES/6.x/modules.dep", "updates/jailhouse.ko.xz:\n")
    put("FIRMWARE/jailhouse.bin")
    assert [rows(jailhouse, 1)[name] for name in names] == ["ok", "ok", "skipped"]
    put("KVM")
    assert rows(jailhouse, 2)[EL2] == "MISSING"


@pytest.mark.parametrize(
    ("name", "text", "module", "expected"),
    [
        ("LOCKDOWN", "[none] integrity confidentiality\n", "", "ok"),
        ("LOCKDOWN", "none [integrity] confidentiality\n", "", "MISSING"),
        ("SIG_ENFORCE", "Y\n", "", "MISSING"),
        ("SIG_ENFORCE", "Y\n", "~Module signature appended~\n", "skipped"),
    ],
)
def test_module_signing(jailhouse, put, name, text, module, expected):
    put("MODULES/6.x/modules.dep", "updates/jailhouse.ko:\n")
    put("MODULES/6.x/updates/jailhouse.ko", module)
    put(name, text)
    assert rows(jailhouse, 2)["Permission to load it"] == expected
