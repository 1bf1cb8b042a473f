# SPDX-License-Identifier: GPL-2.0-only
"""What `enable --learn` hands to the driver, and what `config learned` makes of the answer."""

import json
from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.descriptors import LINKED_SYSTEM, ROOT, Cell, Record, System, device
from pyjailhouse import abi
from pyjailhouse.cli import learn
from pyjailhouse.cli.bringup import linux_state, machine
from pyjailhouse.descriptor import SystemConfig

from .compiler import run_c
from .conftest import Outcome
from .fakes import Request, refuse
from .pc_samples import SERVER, as_bytes

IOMEM = """\
50000000-5fffffff : pcie
  50010000-50013fff : 0000:00:01.0
    50010000-50013fff : its driver
60000000-600001ff : evil */ #error \x1b[2J ??/
60000200-600003ff : neighbour
"""


@pytest.fixture
def learning(kernel, monkeypatch, tmp_path):
    root = replace(ROOT, regions=[device(0x50013000), device(0x70000000, 0x100)], irqs=[33])
    kernel.system = learn.with_learning(bytes(System(root=root)))
    (tmp_path / "iomem").write_text(IOMEM)
    monkeypatch.setattr(linux_state, "IOMEM", str(tmp_path / "iomem"))
    monkeypatch.setattr(machine, "RUNNING_TREE", str(tmp_path / "no tree"))
    monkeypatch.setattr(learn, "IRQS", str(tmp_path / "irq"))
    return kernel


def add_irq(directory, chip: str, hwirq: int, actions: str = "", counts: str = "0,0") -> None:
    directory = directory / "irq" / f"{chip}{hwirq}"
    directory.mkdir(parents=True)
    files = {"chip_name": chip, "hwirq": hwirq, "actions": actions, "per_cpu_count": counts}
    for name, value in files.items():
        (directory / name).write_text(f"{value}\n")


def test_enable_adds_the_flag_and_the_other_interrupts(jailhouse, kernel, tmp_path):
    root = replace(LINKED_SYSTEM.root, records=[Record(0x7777, b"data", 1)])
    system = replace(LINKED_SYSTEM, root=root)
    (tmp_path / "system.cell").write_bytes(bytes(system))
    outcome = jailhouse("enable", "--learn", "system.cell")
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (0, "", 1)
    assert "jailhouse config learned" in outcome.stderr

    before, after = SystemConfig(bytes(system)), SystemConfig(kernel.requests[0].data)
    assert after.flags == before.flags | abi.SYS_LEARN
    chips = after.root_cell.irqchips
    assert sorted(pin for chip in chips for pin in chip.pins()) == list(range(32, 1020))
    assert all(chip.pin_base % 32 == 0 and chip.pin_base <= 896 for chip in chips)
    pairs = zip(before.root_cell.arrays(), after.root_cell.arrays(), strict=True)
    assert [old == new for old, new in pairs].count(False) == 1


@pytest.mark.parametrize(
    ("board", "chip"), [("virt", "SiFive PLIC"), ("virt-aia", "APLIC-MSI-d000000.aplic")]
)
def test_the_sources_of_risc_v(jailhouse, learning, tmp_path, board, chip):
    system = rv.SYSTEMS[board]
    listed = [10, 120, 122, 125, 127]  # the last four look like a PC's mark
    root = replace(system.root, irqchips=rv.sources(listed, system.irqchip[0]))
    learning.system = learn.with_learning(bytes(replace(system, root=root)))
    after = SystemConfig(learning.system)
    granted = [irq for entry in after.root_cell.irqchips for irq in after.interrupts(entry)]
    assert sorted(granted) == list(range(1, 1024))

    for name, number in ((chip, 8), (chip, 10), (chip, 120), ("RISC-V INTC", 5)):
        add_irq(tmp_path, name, number, "its driver")
    report = json.loads(jailhouse("config", "learned", "--json").stdout)
    assert report["interrupts"] == [{"irq": 8, "name": "its driver"}]
    assert ".pin_bitmap = { 0x100, 0x0, 0x0, 0x0 }," in jailhouse("config", "learned").stdout


def test_the_driver_refuses_what_is_no_system_config(jailhouse, kernel, tmp_path):
    (tmp_path / "demo.cell").write_bytes(bytes(Cell()))
    kernel.failure = refuse("IS_CELL")
    assert "that of a cell" in jailhouse("enable", "--learn", "demo.cell").error


def test_nothing_learned_is_silence(jailhouse, learning):
    assert jailhouse("config", "learned") == jailhouse("disable") == Outcome(0)


def test_not_learning(jailhouse, kernel):
    assert "enable --learn" in jailhouse("config", "learned").error


def test_regions_are_widened_and_named(jailhouse, learning):
    learning.learned = [(0x50011000, 0x50011FFF), (0x60000000, 0x60001FFF)]
    found = json.loads(jailhouse("config", "learned", "--json").stdout)["regions"]
    assert [(each["phys_start"], each["size"], each["devices"][-1]) for each in found] == [
        (0x50010000, 0x3000, "0000:00:01.0"),
        (0x60000000, 0x2000, "neighbour"),
    ]


def test_interrupts_in_use(jailhouse, learning, tmp_path):
    add_irq(tmp_path, "GICv3", 27, "a PPI")
    add_irq(tmp_path, "GICv3", 33, "listed")
    add_irq(tmp_path, "GICv3", 34)
    add_irq(tmp_path, "gpio", 35, "not the GIC's")
    add_irq(tmp_path, "GICv3", 36, "(null)")
    add_irq(tmp_path, "GICv3", 37, counts="0,10")
    add_irq(tmp_path, "GICv3", 1019, "eth0")
    found = json.loads(jailhouse("config", "learned", "--json").stdout)["interrupts"]
    assert {each["irq"]: each["name"] for each in found} == {36: "", 37: "", 1019: "eth0"}
    lines = jailhouse("config", "learned").stdout
    assert ".pin_base = 896,\n\t\t\t.pin_bitmap = { 0x0, 0x0, 0x0, 0x8000000 }," in lines


def test_interrupts_behind_another_controller(jailhouse, learning, tmp_path):
    add_irq(tmp_path, "GPCv2", 1, "listed")
    add_irq(tmp_path, "GPCv2", 26, "30860000.serial")
    found = json.loads(jailhouse("config", "learned", "--json").stdout)["interrupts"]
    assert found == [{"irq": 58, "name": "30860000.serial"}]


def test_a_pcs_ports_and_pins(jailhouse, kernel, monkeypatch):
    monkeypatch.setattr(learn, "LinuxState", lambda: linux_state.LinuxState.of({}))
    system = d.pc_system(ioapic_id=0xFF00)
    root = replace(system.root, ports=[(0x2FF, 1)], irqchips=[d.ioapic([9], id=0xFF00)])
    kernel.system = learn.with_learning(bytes(replace(system, root=root)))
    granted = SystemConfig(kernel.system)
    assert {chip.id for chip in granted.root_cell.irqchips} == {0xFF00}
    pins = [pin for chip in granted.root_cell.irqchips for pin in granted.interrupts(chip)]
    assert sorted(pins) == list(range(120))

    kernel.learned_ports = [(0x2F9, 0x2F9), (0x500, 0x501)]
    files = {
        "/proc/ioports": b"0000-0cf7 : PCI Bus 0000:00\n  02f8-02ff : serial\n",
        "/proc/interrupts": b" CPU0\n 3: 1 IO-APIC 3-edge ttyS1\n 9: 0 IO-APIC 9-fasteoi acpi\n",
    }
    state = linux_state.LinuxState.of(files)
    monkeypatch.setattr(learn, "LinuxState", lambda: state)
    assert json.loads(jailhouse("config", "learned", "--json").stdout) == {
        "regions": [],
        "ioapics": [],
        "interrupts": [{"irq": 3, "name": "ttyS1"}],
        "ports": [
            {"base": 0x2F8, "length": 7, "devices": ["serial"]},
            {"base": 0x500, "length": 2, "devices": []},
        ],
    }
    lines = jailhouse("config", "learned").stdout
    assert "\t\t/* serial */\n\t\tPIO_RANGE(0x2f8, 0x7),\n" in lines
    assert ".id = 0xff00,\n\t\t\t.pin_bitmap = { 0x8, 0x0, 0x0, 0x0 }," in lines


@pytest.mark.parametrize("is_used", [True, False])
def test_an_ioapic_that_the_config_omits(jailhouse, kernel, monkeypatch, is_used):
    files = as_bytes(SERVER | ({} if is_used else {"proc/interrupts": ""}))
    state = linux_state.LinuxState.of({f"/{name}": data for name, data in files.items()})
    monkeypatch.setattr(learn, "LinuxState", lambda: state)
    kernel.system = learn.with_learning(bytes(d.pc_system(ioapic_id=0xA0)))
    granted = SystemConfig(kernel.system)
    pins = [pin for chip in granted.root_cell.irqchips for pin in granted.interrupts(chip)]
    assert sorted(pins) == [*range(120), *range(128, 248)]

    found = json.loads(jailhouse("config", "learned", "--json").stdout)
    assert found["ioapics"] == [{"address": 0xB3200000, "id": 0x14001}]
    assert found["interrupts"] == [{"irq": 133, "name": "mpt3sas"}] * is_used
    lines = jailhouse("config", "learned").stdout
    assert "which grows by 1:" in lines
    assert ".address = 0xb3200000,\n\t\t\t.id = 0x14001,\n" in lines
    assert (".pin_bitmap = { 0x20, " in lines) == is_used


def test_disable_prints_c_in_which_names_stay_text(jailhouse, learning, tmp_path):
    learning.learned = [(0x60000000, 0x60000FFF), (0x70000100, 0x70000FFF)]
    outcome = jailhouse("disable")
    assert learning.requests == [Request(abi.CMD_DISABLE)]
    assert "\x1b" not in outcome.stdout
    statements = [
        f"struct jailhouse_memory all[] = {{\n{outcome.stdout}}};",
        'printf("%d %llx %llx", (int)ARRAY_SIZE(all), all[0].flags, all[1].flags);',
    ]
    headers = ["jailhouse/types.h", "jailhouse/cell-config.h"]
    assert run_c(tmp_path, headers, statements) == "2 13 f0013"
