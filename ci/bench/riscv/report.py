# SPDX-License-Identifier: GPL-2.0-only
"""The tables, and what their counts are held against."""

from collections.abc import Iterator, Mapping

from ci.bench import manual, results
from ci.bench.measure import Counts

from .measure import (
    AIA,
    ARCH,
    BEHIND_PMP,
    KVM,
    NATIVE,
    PLIC,
    UNDER_H,
    WITHOUT_SSTC,
    Hardware,
    Measurements,
)

WRITER = "ci.bench.riscv"
SAMPLES = 200
CELLS = (UNDER_H, BEHIND_PMP)
CAVEAT = """\
Instructions, counted in an emulator, with the firmware from {compiler}. In brackets are a cell's
exits for each sample. They say nothing of caches, TLBs or what an exit costs on silicon.
"""

TITLES = {
    "timer": "Timer, deadline to vector",
    "set-timer": "Setting the timer",
    "sbi": "Asking for the SBI's version",
    "hypercall": "Hypercall",
    "ipi-self": "IPI to self, to the vector",
    "ipi-other": "IPI to another hart, to its vector",
    "device": "Device interrupt, to the vector",
    "device-served": "Device interrupt, claimed and ended",
}
ROWS = {PLIC: TITLES, AIA: TITLES, WITHOUT_SSTC: ("timer", "set-timer")}

TIMER, IPIS, DEVICES = (
    ("timer", "set-timer"),
    ("ipi-self", "ipi-other"),
    ("device", "device-served"),
)
AS_NATIVE = {
    (PLIC, UNDER_H): TIMER,
    (PLIC, BEHIND_PMP): (*TIMER, *DEVICES),
    (AIA, UNDER_H): (*TIMER, *IPIS, *DEVICES),
}
"""These must take no exit, and no instruction more than with no hypervisor."""


def _count(counts: Counts, name: str) -> int:
    """See timer() in the inmate."""
    return counts[name].min if name == "timer" else counts[name].median


def _cell(where: str, counts: Counts, name: str) -> str:
    if name not in counts:
        return ""
    exits = counts[name].exits.get("total", 0) / SAMPLES
    return f"{_count(counts, name):,}" + f" ({exits:.0f})" * (where in CELLS)


def _rows(hardware: Hardware, found: Mapping[str, Counts]) -> list[dict[str, str]]:
    columns = [where for where in (NATIVE, *CELLS, KVM) if where in found]
    return [
        {"Path": TITLES[name], **{where: _cell(where, found[where], name) for where in columns}}
        for name in ROWS[hardware]
    ]


def text(found: Measurements) -> str:
    parts = [f"### {each.heading}\n\n{results.table(_rows(each, found[each]))}" for each in found]
    return "\n".join([CAVEAT.format(compiler=manual.compiler(ARCH.name)), *parts])


def _problems(hardware: Hardware, where: str, found: Mapping[str, Counts]) -> Iterator[str]:
    is_comparable = manual.has_same_compiler(ARCH.name, WRITER)
    published = manual.published_tables(WRITER)[hardware.heading] if is_comparable else []
    limits = {row["Path"]: int(row[where].split()[0].replace(",", "")) for row in published}
    for name in ROWS[hardware]:
        count, title = _count(found[where], name), TITLES[name]
        if name in AS_NATIVE.get((hardware, where), ()):
            if exits := found[where][name].exits:
                yield f"{title}: there were exits: {dict(exits)}"
            if count > (native := _count(found[NATIVE], name)):
                yield f"{title}: {count} instructions are more than the {native} with no hypervisor"
        if count > limits.get(title, count):
            yield f"{title}: {count} instructions are more than the manual's {limits[title]}"


def problems(found: Measurements) -> Iterator[str]:
    for hardware, each in found.items():
        for where in each.keys() & CELLS:
            for problem in _problems(hardware, where, each):
                yield f"{hardware.heading}: {where}: {problem}"
